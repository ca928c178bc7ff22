import asyncio

import pytest

from crossfire.domain.agents import Agent, Approval, Policy, ToolUse
from crossfire.domain.calls import Completion, Usage
from crossfire.domain.errors import UsageError
from crossfire.domain.seats import Seat
from tests.support.stage import After

AGENT = Agent(driver="claude", preset="guarded", turn_presets={2: "research"})
PROGRAM = (Seat(id="claude:", provider="claude", model="", window=99_000, max_output=4000, agent=AGENT),)
ROSTER = dict.fromkeys(("generator", "synthesizer"), PROGRAM)


def asking(stage, commands, answers, attended=True):
    """The generator asks to run each command; the user answers each after an hour."""
    granted, answers, complete = [], list(answers), stage.complete

    async def with_tools(request, on_delta):
        stage.control.attended = attended
        for command in commands if request.role == "generator" else ():
            request.reporter.tool(ToolUse(id=command, name="Bash", detail=command, state="requested"))
            if answers:
                asyncio.get_running_loop().call_later(3600, stage.tell, answers.pop(0))
            granted.append(await request.reporter.approve(Approval(tool="Bash", detail=command, scope=command)))
        return await complete(request, on_delta)

    stage.complete = with_tools
    return granted


def test_an_approval_waits_without_timing_out_and_for_this_run_covers_only_its_scope(stage):
    granted = asking(stage, ["ls", "rm", "ls"], ["approve 1 2", "deny all"])
    assert stage.refine("1x0x1", ROSTER, {"http_timeout": 5}).degraded == ()
    assert granted == [True, False, True]
    assert [event.by for event in stage.heard("approval_settled")] == ["user", "user", "standing"]
    assert [event.use.state for event in stage.heard("tool_used")][-2:] == ["unknown", "unknown"]


def test_with_nobody_to_ask_the_answer_is_deny(stage):
    granted = asking(stage, ["ls"], [], attended=False)
    stage.refine("1x0x1", ROSTER)
    assert (granted, stage.heard("approval_settled")[0].by) == ([False], "nobody")
    with pytest.raises(UsageError, match="No such approval"):
        stage.tell("approve")


def test_presets_follow_the_round_and_the_merge_is_tool_free(stage):
    stage.refine("1x0x2", ROSTER)
    assert [call.request.preset for call in stage.sent] == ["guarded", "plan", "research", "plan"]
    assert {call.request.conversation for call in stage.sent} == {None}


def test_an_interrupt_ends_the_turn_and_asks_for_an_answer_without_tools(stage):
    def script(request):
        if len(stage.sent) == 1:
            asyncio.get_running_loop().call_later(2, stage.tell, "interrupt synthesizer")
            asyncio.get_running_loop().call_later(3, stage.tell, "interrupt generator")
            return After(100)
        return None

    stage.script = script
    assert stage.refine("1x0x1", ROSTER).degraded == ()
    again = stage.sent[1]
    assert (again.began, again.request.preset, "has interrupted" in again.text) == (3, "plan", True)


def test_a_programs_cost_is_outside_the_cap_and_a_downgrade_is_said_once(stage):
    def script(request):
        request.reporter.policy(Policy(asked="guarded", applied="research", caveat="It cannot ask."))
        return Completion(text="Words.", usage=Usage(prompt_tokens=5, cost=9.0, basis="per turn"))

    stage.script = script
    outcome = stage.refine("1x0x1", ROSTER, {"max_cost": 0.5})
    assert (outcome.exit_code, outcome.cost.total_cost, outcome.cost.estimated_calls) == (0, 18.0, 2)
    assert outcome.degraded == ("claude: runs as research, not guarded. It cannot ask.",)
