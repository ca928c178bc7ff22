"""Whether the feedback of `revise` is a question is a model's call."""

import asyncio
from pathlib import Path

import pytest

import crossfire as library
from crossfire.domain.events import Notice
from crossfire.formats.refine.request import RevisionRequest
from crossfire.service.caller import Caller
from crossfire.service.service import Service
from crossfire.store.journal import read_journal
from tests.support.command import KEY
from tests.support.server import Reply, error

SHORT = {"mode": "write", "num_rounds": 1, "num_reviewers_per_candidate": 0, "final_pick": False}
QUESTION = Reply('{"kind": "question"}')


@pytest.fixture(autouse=True)
def earlier(crossfire, server, monkeypatch):
    monkeypatch.chdir(crossfire.folder)
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    monkeypatch.setenv("OPENROUTER_BASE_URL", crossfire.env["OPENROUTER_BASE_URL"])
    library.run("A toast.", **SHORT, run_dir="old")
    server.calls.clear()


def revise(run="old", **options):
    async def main():
        async with Service() as service:
            request = RevisionRequest(run, feedback="Dlaczego o świcie?", run_dir="new", **options)
            return await service.wait(await service.revise(request, Caller()))

    return asyncio.run(main()), read_journal(Path("new", "events.jsonl"))[1]


def told(state, words):
    return any(words in notice.message for notice in state.every(Notice))


def models(server):
    return [call.model for call in server.calls_by("classifier")]


@pytest.mark.parametrize(("kind", "mode"), [("question", "research"), ("change", "write")])
def test_one_call_to_the_enricher_decides_and_is_part_of_the_new_run(server, kind, mode):
    server.answer(Reply(f'{{"kind": "{kind}"}}'), role="classifier")
    outcome, state = revise(max_cost=1.0)
    assert (models(server), state.spec.options["mode"], outcome.exit_code) == (["ash/brief"], mode, 0)
    assert "Dlaczego o świcie?" in server.calls[0].prompt
    assert "1970" not in server.calls[0].prompt
    assert server.calls[0].body["response_format"]["json_schema"]["name"] == "feedback"
    assert (outcome.cost.calls, outcome.cost.total_cost) == (len(server.calls), pytest.approx(server.billed, abs=1e-6))
    assert state.committed == pytest.approx(server.billed)
    assert told(state, "read as a question") == (kind == "question")


@pytest.mark.parametrize("reply", [Reply("Perhaps."), Reply('{"kind": "ques', finish="length"), error(503, "Down")])
def test_an_unreadable_or_failed_reply_means_a_change(server, reply):
    server.answer(reply, role="classifier")
    outcome, state = revise()
    assert (len(models(server)), state.spec.options["mode"], outcome.degraded) == (1, "write", ())
    assert told(state, "No model could say")


@pytest.mark.parametrize("options", [{"follow_up": True}, {"follow_up": False}, {"dry_run": True}])
def test_a_flag_or_a_dry_run_saves_the_call(server, options):
    _, state = revise(**options)
    assert (models(server), state.spec.options["mode"]) == ([], "research" if options.get("follow_up") else "write")


def test_the_estimate_makes_no_call(server):
    state = asyncio.run(Service().estimate(RevisionRequest("old", feedback="Why?"), Caller()))
    assert (server.calls, state.spec.options["mode"]) == ([], "write")


@pytest.mark.parametrize(
    "mistake",
    [{"max_cost": 0.0001}, {"output": "a.pdf"}, {"context_files": ["absent.md"]}, {"verify": "no-such-program"}],
)
def test_a_mistake_is_found_before_the_call(server, mistake):
    with pytest.raises(library.UsageError):
        revise(**mistake)
    assert (server.calls, Path("new").exists()) == ([], False)


def test_a_question_replaces_the_run_that_was_opened_for_the_check(server):
    server.answer(QUESTION, role="classifier")
    _, state = revise(verify="true")
    assert (len(models(server)), state.spec.options["mode"]) == (1, "research")


def test_without_an_enricher_a_seat_of_the_run_is_asked_and_privately(server):
    library.run("A toast.", **SHORT, enrich=False, private=True, run_dir="private")
    revise("private")
    assert models(server) == ["birch/writer"]
    assert server.calls_by("classifier")[0].body["provider"]["zdr"]


def test_a_revision_that_leaves_a_server_sends_it_no_feedback(crossfire, server, monkeypatch):
    crossfire.configure(endpoints={"own": {"base_url": f"{server.url}/v1"}})
    monkeypatch.setenv("CROSSFIRE_CONFIG", "crossfire.toml")
    revise(model="own:small")
    assert models(server) == ["small"]
