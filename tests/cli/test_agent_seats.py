"""Agent programs in real runs of the command, through stand-ins."""

import signal
import sys

import pytest

from tests.support.command import KEY
from tests.support.projects import contents, write
from tests.support.stand_ins import StandIns, wait_until


@pytest.fixture
def programs(crossfire, tmp_path):
    programs = StandIns(tmp_path)
    (tmp_path / "scratch").mkdir()
    crossfire.env |= {"PATH": programs.path, "TMPDIR": str(tmp_path / "scratch")}
    return programs


def start_debate(crossfire, topic, *flags, rounds=1):
    fixed = ("--template", "general", "--no-judge", "--run-dir", crossfire.run_dir)
    return crossfire.start("debate", "--topic", topic, "--max-rounds", rounds, *fixed, *flags)


def test_two_programs_debate_and_are_sent_only_what_is_new(crossfire, programs, server, tmp_path):
    seats = ("--proposer-model", "claude:", "--challenger-model", "codex:")
    ended = start_debate(crossfire, "Night ferries?", *seats, "--max-cost", 1, "--private", rounds=2).end()
    assert ended.code == 0, ended.err
    assert ended.err.count("outside the cap and outside --private") == 1
    for program in ("claude", "codex"):
        turns = [turn for turn in programs.entries("prompt") if turn["program"] == program]
        opening = next(turn for turn in turns if "Write your argument now" in turn["prompt"])
        later = next(turn for turn in turns if "in round 2" in turn["prompt"])
        assert later["session"] == opening["session"]
        assert ("Night ferries?" in opening["prompt"], "Night ferries?" in later["prompt"]) == (True, False)
        assert "(your earlier reply)" in later["prompt"]
    assert (server.calls, programs.survivors(), list((tmp_path / "scratch").iterdir())) == ([], [], [])


def test_a_program_works_on_a_copy_beside_hosted_models_and_without_our_keys(crossfire, programs, tmp_path):
    project = write(tmp_path / "project", {"notes.txt": "Tides."})
    crossfire.configure(endpoints={"unused": {"base_url": "http://127.0.0.1:1/v1", "api_key_env": "UNUSED_KEY"}})
    crossfire.env["UNUSED_KEY"] = "made-up-secret"
    flags = ("--proposer-model", "codex:", "--challenger-model", "birch/writer", "--preset", "dangerous")
    ended = start_debate(crossfire, "DO_TOOL", *flags, "--workspace", project, "--config", "crossfire.toml").end()
    assert ended.code == 0, ended.err
    assert programs.all("files")[0] == ["notes.txt"]
    assert contents(project) == {"notes.txt": b"Tides."}
    assert "succeeded" in [event["use"]["state"] for event in crossfire.journal() if "use" in event]
    assert not {KEY, "made-up-secret"} & {value for env in programs.all("env") for value in env.values()}


def test_with_nobody_to_ask_the_answer_is_deny(crossfire, programs):
    ended = start_debate(crossfire, "DO_TOOL", "--model", "gemini:", "--preset", "guarded").end()
    assert ended.code == 0, ended.err
    journal = crossfire.journal()
    assert {(event["allowed"], event["by"]) for event in journal if "allowed" in event} == {(False, "nobody")}
    uses = [event for event in journal if "use" in event]
    assert {event["use"]["state"] for event in uses if event["phase"] == "argument"} == {"requested", "denied"}
    assert set({event["call"]: event["use"]["state"] for event in uses}.values()) == {"denied"}


def test_a_program_that_is_logged_out_or_missing_is_exit_2_before_any_call(crossfire, programs, server):
    programs.log_out()
    logged_out = crossfire.run("--generator-model", "codex:")
    (programs.bin / "codex").unlink()
    missing = crossfire.run("--generator-model", "codex:")
    assert (logged_out.code, missing.code) == (2, 2)
    assert "Codex is not logged in. Run `codex login`." in logged_out.err
    assert "`codex` was not found. Install it" in missing.err
    assert (server.calls, programs.all("prompt"), crossfire.run_dir.exists()) == ([], [], False)


def test_in_the_loop_every_call_is_a_fresh_conversation(crossfire, programs):
    ended = crossfire.run("--generator-model", "cursor:", "--reviewer-model", "cursor:", reviewers=1)
    assert ended.code == 0, ended.err
    assert len(programs.all("prompt")) == len(set(programs.all("session"))) == len(set(programs.all("cwd"))) > 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows a process that left its group")
def test_no_child_outlives_kill_9(crossfire, programs):
    running = start_debate(crossfire, "DO_DEAF", "--model", "claude:")
    wait_until(lambda: programs.all("grandchild"))
    assert len(programs.survivors()) == 2
    running.send_signal(signal.SIGKILL)
    running.end()
    wait_until(lambda: not programs.survivors())


def test_a_resume_rebuilds_the_conversation_and_asks_before_it_starts_a_strangers_program(crossfire, programs):
    assert start_debate(crossfire, "Night ferries?", "--model", "codex:", rounds=2).end().code == 0
    lines = (crossfire.run_dir / "events.jsonl").read_bytes().split(b"\n")
    cut = next(number for number, event in enumerate(crossfire.journal()) if "if_lost" in event and event["round"] == 2)
    (crossfire.run_dir / "events.jsonl").write_bytes(b"\n".join([*lines[:cut], b""]))
    started, before = len(programs.all("arguments")), len(programs.all("prompt"))

    elsewhere = crossfire.resume(env=crossfire.env | {"HOME": str(crossfire.folder)})
    assert (elsewhere.code, len(programs.all("arguments"))) == (2, started)
    assert "codex" in elsewhere.err

    assert crossfire.resume().code == 0
    rebuilt = programs.all("prompt")[before]
    assert all(words in rebuilt for words in ("Night ferries?", "Hello from the fake", "in round 2"))
