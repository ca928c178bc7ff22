import json

import pytest

from tests.support.server import Reply

TOPIC = ("--topic", "The town should build a tidal barrage.")
CARD = json.dumps({"team_a": {"reason": "Sound.", "score": "8"}, "team_b": {"reason": "Thin.", "score": "5"}})


def result(crossfire):
    return json.loads((crossfire.run_dir / "result.json").read_text("utf-8"))


def test_a_dry_run_needs_no_config_and_gives_both_teams_the_same_models(crossfire, server):
    (crossfire.folder / "crossfire.toml").unlink()
    ended = crossfire("teams", *TOPIC, "--dry-run", "--json", "--run-dir", "run")
    assert (ended.code, server.requests) == (0, [])
    assert sum(line["calls"] for line in ended.json["estimate"]["lines"]) == 70
    ours, theirs = ([agent["model"] for agent in team["agents"]] for team in result(crossfire)["teams"].values())
    assert (ours, len(set(ours))) == (theirs, 3)


def test_the_config_sets_up_the_debate_and_flags_beat_it(crossfire, server):
    agents = [{"id": "ann", "role": "harbour pilot", "model": "dogwood/writer"}, {"id": "al", "role": "poet"}]
    teams = {
        "topic": "Ferries beat bridges.",
        "cycles": 3,
        "sequence": ["fact_check"],
        "claims": ["Bridges rust."],
        "team_a": {"name": "Sailors", "agents": agents},
        "agent": {"names": ["birch/writer"]},
        "judge": {"names": ["elm/critic"]},
    }
    crossfire.configure(teams=teams)
    server.answer(Reply(CARD), model="elm/critic")
    flags = ("--cycles", 1, "--judges", "Logic", "--team-size", 1, "--claim", "Ferries sink.")
    ended = crossfire("teams", *flags, "--run-dir", "run")

    assert (ended.code, ended.out.split("\n")[0]) == (0, "# Winner: Sailors, 8.00 to 5.00")
    assert [call.model for call in server.calls] == ["dogwood/writer", "birch/writer", "elm/critic"]
    assert all("Ferries beat" in call.prompt and "Ferries sink." in call.prompt for call in server.calls)
    assert result(crossfire)["claims"] == ["Ferries sink."]
    assert "round 1 fact-check: Sailors 8.00, Opponents 5.00" in ended.err
    assert "Opponents  5.00  5.00" in crossfire("status", "run").out


@pytest.mark.parametrize(
    ("flags", "teams", "message"),
    [
        ((), {}, "--topic or --topic-file"),
        ((*TOPIC, "--sequence", "opening,rebutal"), {}, "Did you mean 'rebuttal'?"),
        ((*TOPIC, "--sequence", "opening", "--claim", "Tides are free."), {}, "--claim needs a fact_check round"),
        (TOPIC, {"judges": ["style"]}, "teams.judges must be 'logic'"),
        (TOPIC, {"team_b": {"side": "for"}}, "Both teams have the side 'for'"),
    ],
)
def test_bad_input_is_refused_before_any_request(crossfire, server, flags, teams, message):
    crossfire.configure(teams=teams)
    ended = crossfire("teams", *flags)
    assert (ended.code, server.requests) == (2, [])
    assert message in ended.err
    assert len(ended.err.strip().split("\n")) <= 2
