"""The library as a program uses it: in this process, against the stand-in server."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import crossfire as library
from crossfire.store.folder import RunFolder
from crossfire.store.journal import read_journal
from tests.support.command import KEY
from tests.support.server import NEVER, Reply, error

MANUAL = Path(__file__).parents[1] / "docs/library.md"
TOAST = "Write a toast for a ferry captain."
SHORT = {"mode": "write", "num_rounds": 1, "num_reviewers_per_candidate": 1, "final_pick": False}


@pytest.fixture(autouse=True)
def project(crossfire, monkeypatch):
    monkeypatch.chdir(crossfire.folder)
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    monkeypatch.setenv("OPENROUTER_BASE_URL", crossfire.env["OPENROUTER_BASE_URL"])


def merging(server):
    return asyncio.to_thread(server.wait_for, lambda: server.calls_by("synthesizer"))


def assert_resumes_with_only_the_merge(server):
    assert not RunFolder(Path("run")).is_live
    assert library.resume("run").state == "finished"
    assert [call.role for call in server.calls] == ["enricher", "generator", "reviewer", "synthesizer", "synthesizer"]


def test_a_run_gives_its_result_and_cost_and_leaves_the_process_alone(server, capfd):
    def surroundings():
        return [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)], dict(os.environ), Path.cwd()

    before, during = surroundings(), []
    Path("notes.md").write_text("She has sailed for forty years.")
    files = {"context_files": [Path("notes.md")], "output": Path("toast.md")}
    outcome = library.run(TOAST, **SHORT, **files, on_event=lambda _: during.append(surroundings()))
    assert (outcome.state, outcome.exit_code, outcome.result) == ("finished", 0, server.calls[-1].work)
    assert outcome.cost.total_cost == pytest.approx(server.billed)
    assert "forty years" in server.calls_by("generator")[0].prompt
    assert Path("toast.md").read_text() == outcome.result + "\n"
    assert during
    assert all(seen == before for seen in [*during, surroundings()])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "flags", "keywords"),
    [
        ("run", ["--mode=write", "--rounds=1", "--instruction"], {"mode": "write", "num_rounds": 1}),
        ("debate", ["--max-rounds=2", "--no-judge", "--topic"], {"max_rounds": 2, "no_judge": True}),
        ("teams", ["--sequence=opening", "--team-size=1", "--topic"], {"sequence": ["opening"], "team_size": 1}),
        ("roundtable", ["--actors=critic,peer", "--limit=1"], {"actors": ["critic", "peer"], "limit": 1}),
    ],
)
def test_a_call_gives_the_events_and_the_outcome_of_its_command(crossfire, name, flags, keywords):
    def comparable(entries):
        timeless = [{k: v for k, v in entry.items() if k not in ("ts", "run_dir")} for entry in entries]
        return sorted(json.dumps(entry, sort_keys=True) for entry in timeless)

    events = []
    outcome = getattr(library, name)("Ferries?", dry_run=True, on_event=events.append, **keywords)
    ended = crossfire(name, *flags, "Ferries?", "--dry-run", "-v", "--json")
    assert outcome.exit_code == ended.code == 0
    assert comparable(events) == comparable(ended.log)
    assert comparable([outcome.model_dump(mode="json", include=set(ended.json))]) == comparable([ended.json])


def test_a_failure_is_an_outcome_that_can_be_resumed(server):
    server.answer(error(402, "No credit"), role="synthesizer", times=1)
    outcome = library.run(TOAST, **SHORT, run_dir="run")
    assert (outcome.state, outcome.exit_code, outcome.stop_reason) == ("stopped", 3, "no_credit")
    assert outcome.result == server.calls_by("generator")[0].work
    assert_resumes_with_only_the_merge(server)


def test_the_blocking_form_works_inside_a_running_loop():
    async def cell():
        return library.run(TOAST, **SHORT, on_event=lambda _: threads.add(threading.current_thread()))

    threads = set()
    assert asyncio.run(cell()).state == "finished"
    assert threads == {threading.current_thread()}


def test_two_runs_go_at_once(server):
    async def both():
        runs = asyncio.gather(*(library.run.aio(f"A toast to {name}.", **SHORT) for name in ("Ada", "Bo")))
        await asyncio.to_thread(server.wait_for, lambda: len(server.calls_by("synthesizer")) == 2)
        gate.set()
        return await runs

    server.answer(Reply(held=(gate := threading.Event())), role="synthesizer")
    for name, outcome in zip(("Ada", "Bo"), asyncio.run(both()), strict=True):
        assert [outcome.result] == [
            call.work for call in server.calls_by("synthesizer") if f"to {name}." in call.prompt
        ]
        assert outcome.cost.calls == 4


def test_preparing_leaves_the_callers_loop_free(server):
    async def feed_the_pipe():
        running = asyncio.create_task(library.run.aio(TOAST, **SHORT, context_files=["pipe"]))
        await asyncio.sleep(0)
        await asyncio.to_thread(Path("pipe").write_text, "Fed by the caller's loop.")
        await running

    os.mkfifo("pipe")
    asyncio.run(feed_the_pipe())
    assert "Fed by the caller" in server.calls_by("generator")[0].prompt


def test_cancelling_leaves_a_resumable_run(server):
    async def cancel():
        running = asyncio.create_task(library.run.aio(TOAST, **SHORT, run_dir="run"))
        await merging(server)
        with pytest.raises(library.UsageError, match="is live"):
            await library.resume.aio("run")
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        assert not RunFolder(Path("run")).is_live

    server.answer(Reply(held=NEVER), role="synthesizer", times=1)
    asyncio.run(cancel())
    assert_resumes_with_only_the_merge(server)


def test_cancelling_ends_the_check_of_the_untouched_workspace(server):
    async def cancel():
        def on_event(event):
            if event.get("message", "").startswith("Running the check"):
                running.cancel()

        check = {"verify": "sleep 9999", "verify_timeout": 9999, "no_sandbox": True}
        running = asyncio.create_task(library.run.aio(TOAST, mode="code", run_dir="run", on_event=on_event, **check))
        await running

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    assert (server.calls, Path("run").exists()) == ([], False)


def test_ctrl_c_twice_leaves_a_resumable_run(server, monkeypatch):
    from crossfire.service.session import Session

    def press():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def interrupt(session, grace, real=Session.interrupt):
        graces.append(grace)
        real(session, grace)
        if grace:
            threading.Timer(0.1, press).start()

    def press_at_the_merge():
        server.wait_for(lambda: server.calls_by("synthesizer"))
        press()

    graces = []
    monkeypatch.setattr(Session, "interrupt", interrupt)
    server.answer(Reply(held=NEVER), role="synthesizer", times=1)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores the signal
    threading.Thread(target=press_at_the_merge).start()
    try:
        with pytest.raises(KeyboardInterrupt) as raised:
            library.run(TOAST, **SHORT, run_dir="run")
    finally:
        signal.signal(signal.SIGINT, handler)
    assert graces == [10, 0]
    assert str(Path("run").absolute()) in raised.value.__notes__[0]
    assert_resumes_with_only_the_merge(server)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_callback_that_raises_is_a_warning(is_async):
    def broken(event):
        seen.append(event["event"])
        raise KeyError("cost")

    async def broken_later(event):
        await asyncio.sleep(0)
        broken(event)

    seen = []
    if is_async:
        outcome = asyncio.run(library.run.aio(TOAST, **SHORT, on_event=broken_later))
    else:
        outcome = library.run(TOAST, **SHORT, on_event=broken)
    assert (outcome.state, seen[-1]) == ("finished", "run_finished")
    assert outcome.warnings[-1] == "on_event raised KeyError('cost')."


def test_a_question_cannot_attach_files():
    Path("diary.md").write_text("Private thoughts.")
    outcome = library.roundtable("What is in @diary.md?", dry_run=True, limit=1)
    assert json.loads(Path(outcome.run_dir, "inputs.json").read_text()) == {"documents": []}


def test_importing_loads_nothing():
    code = "import sys; before = set(sys.modules); import crossfire; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "crossfire\n"
    assert all(getattr(library, name).__name__ == name for name in library.__all__)


def test_presets_and_programs_reach_the_seats():
    def roster(outcome):
        return read_journal(Path(outcome.run_dir, "events.jsonl"))[1].spec.setup.roster

    presets = {"preset": "plan", "proposer_preset": "research", "turn_presets": [("challenger", 2, "guarded")]}
    seats = roster(library.debate("Ferries?", model="claude", max_rounds=2, dry_run=True, **presets))
    agents = [seats[role][0].agent for role in ("proposer", "challenger")]
    assert [(agent.preset, agent.turn_presets) for agent in agents] == [("research", {}), ("plan", {2: "guarded"})]
    seats = roster(library.roundtable("Ferries?", clis=["codex", "gemini"], leader="claude", limit=1, dry_run=True))
    assert {pool[0].provider for pool in seats.values()} == {"claude", "codex", "gemini"}


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL), ids=len)
def test_the_manuals_examples_run(server, example):
    Path("crossfire.toml").unlink()
    exec(example, {})
    assert {read_journal(folder.journal)[1].outcome.state for folder in RunFolder.all()} == {"finished"}
    assert server.requests == []


def test_a_run_keeps_its_places_when_the_working_directory_changes(server, tmp_path):
    began_in, elsewhere = Path.cwd(), tmp_path / "elsewhere"
    elsewhere.mkdir()
    held = threading.Event()
    server.answer(Reply(held=held), role="generator")

    def move(event):
        if event["event"] == "phase_start":
            os.chdir(elsewhere)
            held.set()

    outcome = library.run(TOAST, **SHORT, output="toast.md", on_event=move)
    assert (outcome.state, outcome.degraded, list(elsewhere.iterdir())) == ("finished", (), [])
    assert Path(outcome.run_dir).parent == began_in / "runs"
    assert outcome.result in Path(outcome.run_dir, "final.md").read_text()
    assert outcome.result in (began_in / "toast.md").read_text()
