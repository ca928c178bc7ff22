"""The command, with a real program in each seat."""

import json
import os

from tests.support.projects import contents, write

META = {"key_points": ["Run one boat."], "concessions": [], "stance": "neutral", "confidence": 0.5}
VERDICT = {
    "reason": "The proposer has the figures.",
    "unsupported_claims": [],
    "unresolved": ["Who pays?"],
    "proposer_score": 7,
    "challenger_score": 4,
    "stagnant": False,
    "should_continue": True,
}
PLAN = {
    "decision": "Run one night ferry for a season.",
    "rationale": "A trial is cheap.",
    "actions": [{"action": "Hire a crew.", "why": "It must sail.", "done_when": "It is hired.", "priority": "high"}],
    **{name: [] for name in ("trade_offs", "risks", "conceded", "disputed")},
}


def answer(call):
    if "Write the action plan" in call.latest:
        return json.dumps(PLAN)
    if "Judge the debate so far" in call.latest:
        return json.dumps(VERDICT)
    speech = f"This is {call.program}'s {'second' if call.said('model') else 'first'} argument about the boats."
    return f"{speech}\n{json.dumps({'debate_meta': META | {'wants_to_conclude': False}})}"


def test_three_programs_hold_a_debate(crossfire, api, server, tmp_path):
    api.answer = answer
    crossfire.env = dict(os.environ)
    project = write(tmp_path / "project", {"notes.txt": "Tides."})
    seats = ("--proposer-model", "claude:", "--challenger-model", "codex:", "--judge-model", "gemini:")
    flags = ("--template", "general", "--max-rounds", 2, "--workspace", project, "--run-dir", crossfire.run_dir)
    ended = crossfire.start("debate", "--topic", "Night ferries?", *seats, *flags, "--json").end(600)

    assert ended.code == 0, ended.err
    assert PLAN["decision"] in ended.json["result"]
    assert not ended.json["degraded"]
    for program, opponent in (("claude", "codex"), ("codex", "claude")):
        _, later = [call for call in api.calls if call.program == program and "Write your argument" in call.latest]
        assert f"This is {opponent}'s" in later.latest
        assert ("Night ferries?" in later.said("user"), "Night ferries?" in later.latest) == (True, False)
    judged = [call for call in api.calls if "Judge the debate so far" in call.latest]
    assert {call.program for call in judged} == {"gemini"}
    assert all(f"This is {program}'s second" in api.calls[-1].everything for program in ("claude", "codex"))
    assert "Write the action plan" in api.calls[-1].latest
    assert "run_shell_command" not in json.dumps(api.calls[-1].body.get("tools"))
    assert (server.calls, contents(project)) == ([], {"notes.txt": b"Tides."})
