"""`crossfire debate`, from outside."""

import json

import pytest

from tests.support.server import Reply, error

TOPIC = ("--topic", "Should we open a second shop?")
SEATS = {"proposer": "birch/writer", "challenger": "cedar/writer", "judge": "elm/critic"}
FILES = ("action-plan.md", "action-plan.html", "transcript.md", "transcript.html")
REPORT = {"stance": "agree", "confidence": 0.9, "concessions": ["Rent is high."]}
BY_SCHEMA = {
    None: f"The shop will pay.\n{json.dumps({'debate_meta': REPORT})}",
    "classification": '{"family": "general"}',
    "judge_verdict": '{"proposer_score": 8, "challenger_score": 6}',
    "action_plan": '{"decision": "Open it.", "actions": ["Sign the lease."]}',
}


@pytest.fixture
def debate(crossfire, server):
    def script(call):
        return Reply(BY_SCHEMA[call.body.get("response_format", {}).get("json_schema", {}).get("name")])

    server.script = script
    crossfire.configure(debate={role: {"names": [model]} for role, model in SEATS.items()})
    return lambda *flags: crossfire("debate", "--run-dir", crossfire.run_dir, *flags)


def options_of(crossfire):
    return crossfire.journal()[0]["spec"]["options"]


def test_a_debate_prints_its_plan_and_leaves_its_reports(debate, crossfire, server):
    ended = debate(*TOPIC, "--headless")
    assert (ended.code, len(server.calls)) == (0, 7)
    assert ended.out.startswith("# Action plan\n\n## Decision\n\nOpen it.")
    assert "the two sides converged" in ended.err
    files = {name: (crossfire.run_dir / name).read_text("utf-8") for name in FILES}
    assert all("Sign the lease." in files[name] for name in FILES[:2])
    assert [files[name].count("The shop will pay.") for name in FILES[2:]] == [4, 4]
    details = crossfire("status", crossfire.run_dir, "--json").json["details"]
    assert (details["ending"], details["verdict"]["proposer_score"]) == ("convergence", 8)
    assert (details["max_rounds"], details["judge_every_n_rounds"], details["convergence_threshold"]) == (10, 3, 0.3)


def test_a_dry_run_needs_no_config_and_the_default_interval_is_not_checked(debate, crossfire, server):
    (crossfire.folder / "crossfire.toml").unlink()
    (crossfire.folder / "topic.md").write_text("Should we move?\n")
    ended = debate("--topic-file", "topic.md", "--max-rounds", 2, "--dry-run", "--json")
    calls = {line["role"]: line["calls"] for line in ended.json["estimate"]["lines"]}
    assert (calls, server.requests) == ({"judge": 3, "proposer": 2, "challenger": 2}, [])
    assert options_of(crossfire)["topic"] == "Should we move?"


@pytest.mark.parametrize(
    ("flags", "templates"),
    [
        ((), ["general", "code", "code"]),
        (("--template", "auto", "--judge-template", "general"), ["auto", "auto", "general"]),
    ],
)
def test_flags_beat_the_config_and_a_roles_setting_beats_the_common_one(debate, crossfire, flags, templates):
    proposer = {"template": "general", "system_prompt": "Be a banker."}
    crossfire.configure(
        debate={"max_rounds": 7, "convergence_threshold": 0.5, "template": "code", "proposer": proposer}
    )
    ended = debate(*TOPIC, "--config", "crossfire.toml", "--dry-run", "--max-rounds", 1, *flags)
    assert ended.code == 0, ended.err
    options = options_of(crossfire)
    assert (options["max_rounds"], options["convergence_threshold"]) == (1, 0.5)
    assert (list(options["templates"].values()), options["system_prompts"]) == (templates, {"proposer": "Be a banker."})


@pytest.mark.parametrize(
    ("flags", "config", "words"),
    [
        ((), {}, "--topic or --topic-file"),
        ((*TOPIC, "--judge-every-n-rounds", 4), {"max_rounds": 4}, "must be less than --max-rounds (4)"),
        ((*TOPIC, "--convergence-threshold", "nan"), {}, "--convergence-threshold should be"),
        ((*TOPIC, "--no-judge", "--judge-model", "elm/critic"), {}, "--judge-model needs a judge"),
        (TOPIC, {"max_rounds": 101}, "debate.max_rounds in the config should be less than or equal to 100"),
    ],
)
def test_bad_input_costs_nothing(debate, crossfire, server, flags, config, words):
    crossfire.configure(debate=config)
    ended = debate(*flags)
    assert (ended.code, server.requests, crossfire.run_dir.exists()) == (2, [], False)
    assert words in ended.err
    assert ended.err.count("\n") <= 2


def test_a_resume_can_change_a_debater_but_cannot_add_a_judge(debate, crossfire, server):
    server.answer(error(402, "Insufficient credits"), model=SEATS["challenger"])
    stopped = debate(*TOPIC, "--no-judge")
    assert (stopped.code, "built locally" in stopped.out) == (3, True)
    refused = crossfire.resume("--judge-model", SEATS["judge"])
    assert (refused.code, "began with no judge" in refused.err) == (2, True)
    assert crossfire.resume("--config", "crossfire.toml", "--challenger-model", "fir/critic").code == 0
    assert {call.model for call in server.calls} == {SEATS["proposer"], SEATS["challenger"], "fir/critic"}
