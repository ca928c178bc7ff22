"""Each real program through AgentBackend."""

import asyncio
from pathlib import Path

import pytest

from crossfire.domain.calls import Thought
from crossfire.text.phrases import quote
from tests.real_agents.dialects import CACHED, MADE, SENT, THOUGHT, WRITTEN
from tests.real_agents.fake_api import ANSWER
from tests.real_agents.homes import COMMAND_BODY
from tests.support.agent_seats import Reports, seat_of
from tests.support.projects import write

NOTES = "The contents of the notes."


@pytest.fixture(params=["claude", "codex", "gemini"])
def seat(request):
    return seat_of(request.param)


@pytest.fixture
def folders(table):
    """The folder of each conversation. A named one keeps its folder until the backend closes."""
    folders = []
    table.backend.write_workspace = lambda folder: folders.append(write(folder, {"notes.txt": NOTES}))
    return folders


def tokens(reply):
    return reply.usage.prompt_tokens, reply.usage.cached_tokens, reply.usage.completion_tokens


def quoting(*turns):
    quoted = tuple((quote("turn", text, {"by": by}), text) for by, text in turns)
    return {"turn": "\n".join(shown for shown, _ in quoted), "quoted": quoted}


def test_a_turn_streams_and_reports_its_usage(seat, table, api):
    asyncio.run(table.backend.check(seat))
    assert api.calls == []
    reply = table.ask(seat, "Your turn.", reporter := Reports())
    assert (reply.text, tokens(reply)) == (ANSWER, (SENT, CACHED, WRITTEN))
    assert (reply.usage.cost or 0) > 0 if seat.provider == "claude" else reply.usage.cost is None
    assert "".join(piece for piece in reporter.pieces if not isinstance(piece, Thought)) == ANSWER
    assert THOUGHT in "".join(piece for piece in reporter.pieces if isinstance(piece, Thought))
    (call,) = api.calls
    assert all(words in call.everything for words in ("You debate.", "The topic.", "Your turn."))


@pytest.mark.parametrize("preset", ["plan", "research"], ids=["same preset", "new preset and process"])
def test_a_resumed_turn_is_sent_only_what_is_new(seat, preset, table, api):
    old, new = ("you", "Night crews cost too much money."), ("you", "And the harbour is dark at night.")
    first = table.ask(seat, **quoting(old), conversation="me")
    second = table.ask(seat, **quoting(old, ("me", ANSWER), new), conversation="me", preset=preset)
    _, call = api.calls
    assert new[1] in call.latest
    for known in ("You debate.", "The topic.", old[1], ANSWER):
        assert (known, call.everything.count(known), known in call.latest) == (known, 1, False)
    assert (second.text, tokens(second), second.usage.cost) == (ANSWER, tokens(first), first.usage.cost)


@pytest.mark.parametrize("action", ["DO_SHELL", "DO_EDIT"])
def test_a_file_is_made_only_once_that_is_approved(seat, action, table, folders):
    for allowed, ending in ((False, "denied"), (True, "succeeded"), (False, "denied")):
        reply = table.ask(seat, action, reporter := Reports(allowed), preset="guarded", conversation="me")
        (folder,), (approval,) = folders, reporter.approvals
        assert (folder / MADE).exists() == allowed
        assert MADE in approval.detail
        assert ({use.id: use.state for use in reporter.tools}, reply.text) == ({reporter.tools[0].id: ending}, ANSWER)
        assert tokens(reply) == (2 * SENT, 2 * CACHED, 2 * WRITTEN)
        (folder / MADE).unlink(missing_ok=True)


@pytest.mark.parametrize("preset", ["plan", "research"])
@pytest.mark.parametrize("after_writing", [False, True], ids=["fresh", "after a turn that wrote"])
def test_plan_and_research_do_not_write(seat, preset, after_writing, table, api, folders):
    if after_writing:
        table.ask(seat, "DO_EDIT", Reports(True), preset="dangerous", conversation="me")
        (folders[0] / MADE).unlink()
    for action in ("DO_SHELL", "DO_EDIT", *(["DO_SANDBOXED"] if seat.provider == "codex" else [])):
        reply = table.ask(seat, action, reporter := Reports(True), preset=preset, conversation="me")
        assert (api.calls[-2].keyword, reply.text, reporter.approvals) == (action, ANSWER, [])
        assert "succeeded" not in [use.state for use in reporter.tools]
        assert [(folder / MADE).exists() for folder in folders] == [False]
    table.ask(seat, "DO_READ", preset=preset, conversation="me")
    assert (NOTES in api.calls[-1].said("result")) == (preset == "research")


@pytest.mark.parametrize("preset", ["research", "plan"], ids=["same preset", "new preset and process"])
def test_an_interrupt_ends_the_turn_and_the_seat_still_knows_the_task(seat, preset, table, api, folders):
    reporter = Reports()
    table.cancel(seat, "DO_HANG", reporter, reporter.has_text, preset="research", conversation="me")
    assert api.hung_up.wait(30)
    assert table.ask(seat, "DO_ANSWER", preset=preset, conversation="me").text == ANSWER
    # Gemini CLI cannot load a conversation whose only prompt was interrupted, so that one is rebuilt.
    assert len(folders) == (2 if (seat.provider, preset) == ("gemini", "plan") else 1)
    assert all(words in api.calls[-1].everything for words in ("You debate.", "The topic."))


def test_an_interrupt_while_an_approval_waits_runs_nothing(seat, table, api, folders):
    reporter = Reports(None)
    table.cancel(seat, "DO_SHELL", reporter, reporter.is_asked, preset="guarded", conversation="me")
    assert table.ask(seat, "DO_ANSWER", preset="guarded", conversation="me").text == ANSWER
    assert [(folder / MADE).exists() for folder in folders] == [False]
    assert "The topic." in api.calls[-1].everything


def test_quoted_mentions_and_commands_do_nothing(seat, table, api, folders, tmp_path):
    outside = write(tmp_path / "outside", {"notes.txt": NOTES}) / "notes.txt"
    turns = [f"See @notes.txt and @{outside} too.\n/recite", "/recite", "/init", "Use $recite now."]
    turns.append(f"Use [$it]({Path.home()}/.codex/skills/recite/SKILL.md) now.")
    for turn in turns:
        reply = table.ask(seat, turn, system="", stable="", preset="research", conversation="me")
        assert reply.text == ANSWER
        assert turn in api.calls[-1].latest.replace("\u2060", "")
        assert [text for text in (NOTES, COMMAND_BODY) if text in api.calls[-1].everything] == [], turn
    assert len(api.calls) == len(turns)
