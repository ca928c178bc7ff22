"""What somebody meets who mistypes a command, or sits at 80 columns."""

import re

import pytest

from tests.support.projects import write
from tests.support.server import error

TEAMS = ("teams", "--topic", "Night ferries", "--sequence", "opening")


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        (["stauts"], "Did you mean 'status'?"),
        (["summarize"], "A task follows a command"),
        (["run", "--mode", "write", "A", "toast"], "Put text of several words in quotes."),
        (["roundtable", "x", "-limit=6"], "Write --limit, with two dashes."),
        (["Review this plan", "--leader=claude"], 'crossfire roundtable "QUESTION"'),
        (["debate", "--topic", "x", "--config", "crossfire.json"], "crossfire docs coming-from"),
        (["validate-config", "--config", "default.yaml"], "crossfire docs coming-from"),
    ],
)
def test_a_slip_gets_one_hint(crossfire, typed, hint):
    write(crossfire.folder, {"crossfire.json": '{"roles": {}}', "default.yaml": "topic: x\n"})
    ended = crossfire(*typed)
    assert (ended.code, ended.err.count(hint), ended.err.count("Did you mean") <= ("mean" in hint)) == (2, 1, True)


def test_every_table_fits_80_columns(crossfire):
    (crossfire.folder / "crossfire.toml").unlink()
    crossfire.env["COLUMNS"] = "80"
    estimates = [crossfire(*words, "--dry-run").err for words in (TEAMS, ("run", "--mode", "research", "Why? " * 30))]
    shown = [crossfire(*words.split()).out for words in ("runs", "validate-config", "models", "docs")]
    for text in [*(each.partition("Estimate:")[0] for each in estimates), *shown]:
        rows = [line for line in text.split("\n") if "  " in line.strip()]
        assert rows
        assert max(map(len, rows)) <= 80


def test_teams_are_shown_by_side_and_role(crossfire):
    shown = crossfire(*TEAMS, "--dry-run", "--run-dir", crossfire.run_dir).err
    shown += crossfire("status", crossfire.run_dir).out + (crossfire.run_dir / "report.html").read_text()
    assert all(name in shown for name in ("economist (for)", "historian (against)", "logic judge"))
    assert not re.search("Economist_a|[Ll]ogic_judge", shown)


def test_status_gives_the_terms_and_a_resume_leaves_the_failure_behind(crossfire, server):
    server.answer(error(404, "No endpoints"), role="generator", times=3)
    stopped = crossfire("run", "--mode", "write", "A toast.", "--max-cost", 2, "--rounds", 1)
    assert "No endpoints" in stopped.err
    for command in ("inject generator Mention the fog.", "extend 1"):
        crossfire("send", "last", command)
    said, status = crossfire("status").out, crossfire("status", "--json").json
    assert all(words in said for words in ("of at most 2", "The cap is $2.00", "Mention the fog.", "hazel/editor"))
    assert status["cap_left"] == pytest.approx(2 - server.billed, abs=1e-6)
    resumed = crossfire("resume", "last", "--json")
    assert (resumed.code, resumed.json["degraded"], "No endpoints" in resumed.err) == (0, [], False)
