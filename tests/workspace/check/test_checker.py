import asyncio
import fcntl
import os
import re
import sys
import threading
from pathlib import Path

import pytest

from crossfire.domain.results import WorkspaceSpec
from crossfire.workspace.check import Checker, File, Files, NoSandbox
from crossfire.workspace.frozen import StoredFile
from tests.support.checks import candidate, write

# Holds a lock for as long as it lives, which shows from outside any process namespace.
HOLDER = """import fcntl, pathlib, sys, time
lock = open(sys.argv[1])
fcntl.flock(lock, fcntl.LOCK_EX)
pathlib.Path("held").touch()
time.sleep(600)
"""


@pytest.fixture
def lock(tmp_path):
    return write(tmp_path, {"lock": ""}) / "lock"


def with_child(lock, then):
    return f"{sys.executable} holder.py {lock} & until [ -e held ]; do sleep 0.02; done; echo started; {then}"


def is_released(lock):
    def take():
        with lock.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX)

    taker = threading.Thread(target=take, daemon=True)
    taker.start()
    taker.join(30)
    return not taker.is_alive()


@pytest.mark.parametrize(
    ("command", "code"), [("true", 0), ("exit 3", 3), ("./plain", 126), ("no-such-program", 127), ("kill -9 $$", 137)]
)
def test_exit_codes_come_back(check, sandbox, temp, command, code):
    run = check(command, {"plain": ""})
    assert (run.command, run.exit_code, run.passed, run.sandboxed) == (command, code, code == 0, sandbox)
    assert not list(temp.iterdir())


def test_both_streams_are_kept_in_order_and_stdin_is_empty(check):
    assert check("echo one; cat; echo two >&2; echo three").output == "one\ntwo\nthree"


def test_paths_are_relative_to_the_workspace(check):
    assert check('echo "$PWD/src/a.py" "$PWD" "$HOME/x"').output == "src/a.py . ~/x"


def test_a_flood_of_output_keeps_its_end(check):
    output = check("seq 500000").output
    assert re.match(r"\[499,\d+ lines left out\]\n499", output)
    assert output.endswith("\n499999\n500000")
    assert len(output) <= 8000


def test_a_failure_is_found_megabytes_before_the_end(check):
    run = check("echo '--- FAIL: TestNoon (0.00s)'; echo '    t_test.go:3: got 9'; seq -f '%0300.0f' 10000; false")
    assert run.output.startswith("--- FAIL: TestNoon (0.00s)\n    t_test.go:3: got 9\n")
    assert run.failures.names == (("go", "TestNoon", 1),)


def test_endless_output_ends_at_the_time_limit(check):
    run = check("yes 'error: again'", verify_timeout=0.5)
    assert (run.exit_code, len(run.output) <= 8000) == (None, True)


def test_only_named_variables_are_passed_and_their_values_are_masked(check, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "made-up-key")
    monkeypatch.setenv("DATABASE", "made-up-address")
    command = 'test "$DATABASE" = made-up-address && echo "$DATABASE ${OPENROUTER_API_KEY-none}"'
    assert check(command, verify_env=("DATABASE",)).output == "[$DATABASE] none"


def test_home_and_temp_are_writable_and_private(check):
    command = 'for d in "$HOME" "$TMPDIR" "$XDG_CACHE_HOME"; do test ! -e "$d/x" && touch "$d/x" || exit 1; done'
    assert [check(command).passed for _ in range(2)] == [True, True]
    assert not (Path.home() / "x").exists()


def test_toolchains_and_named_files_in_the_home_are_found(check):
    write(Path.home(), {".cargo/config.toml": "cargo\n", "bin/check.sh": "cat $HOME/.cargo/config.toml"})
    assert check("sh ~/bin/check.sh").output == "cargo"


def test_no_child_outlives_a_normal_end(check, lock):
    assert check(with_child(lock, "true"), {"holder.py": HOLDER}).passed
    assert is_released(lock)


@pytest.mark.parametrize("sandbox", [True], indirect=True)
def test_in_the_sandbox_not_even_a_daemon_does(check, lock):
    assert check(with_child(lock, "true"), {"holder.py": "import os; os.setsid()\n" + HOLDER}).passed
    assert is_released(lock)


def test_the_time_limit_ends_the_whole_group(check, lock):
    run = check(with_child(lock, "trap '' TERM; wait"), {"holder.py": HOLDER}, verify_timeout=2)
    assert (run.passed, run.exit_code) == (False, None)
    assert is_released(lock)


def test_cancelling_ends_the_whole_group_and_starts_no_waiting_check(checker, lock, temp):
    one = checker(with_child(lock, "wait"))

    async def cancel():
        tasks = [asyncio.create_task(one.run(candidate({"holder.py": HOLDER, name: ""}))) for name in "ab"]
        async with asyncio.timeout(60):
            while not list(temp.glob("*/*/project/held")):  # noqa: ASYNC110 - another process makes it
                await asyncio.sleep(0.02)
        for task in reversed(tasks):
            task.cancel()
        await asyncio.wait(tasks)
        return [task.cancelled() for task in tasks]

    assert asyncio.run(cancel()) == [True, True]
    assert is_released(lock)
    assert not list(temp.glob("*/*/project/b"))


def test_checks_share_the_slots_in_one_event_loop_after_another(checker, temp):
    two, meeting = checker("true", verify_jobs=2), threading.Barrier(2)

    def read(stored):
        meeting.wait(30)
        return b""

    async def four(name):
        candidates = [Files(changes={"a": File(StoredFile(f"{name}{n}", 0o644))}, read=read) for n in range(4)]
        return [run.passed for run in await asyncio.gather(*map(two.run, candidates))]

    assert asyncio.run(four("first")) == asyncio.run(four("second")) == [True] * 4
    assert len(list(temp.glob("*/*/project"))) == 2


def test_a_copy_that_could_not_be_filled_is_not_used(checker):
    one = checker("ls")
    with pytest.raises(LookupError):
        asyncio.run(one.run(Files(changes={"a": File(b""), "b": File(StoredFile("missing", 0o644))})))
    assert asyncio.run(one.run(candidate({"c": ""}))).output == "c"


def test_closed_folders_are_cleaned_up(check, temp):
    assert check("mkdir -p a/b && touch a/b/c && chmod 0 a/b a").passed
    assert not list(temp.iterdir())


def test_the_workspace_may_be_absent_or_gone(check, checker, root):
    root.rmdir()
    assert check("cat a", {"a": "one"}, root=None).output == check("cat a", {"a": "one"}).output == "one"
    assert checker("true").notices()[-1].startswith(f"{root} is gone")


def test_without_a_sandbox_nothing_runs_unless_the_spec_says_so(tmp_path, monkeypatch):
    def run(**options):
        checker = Checker(WorkspaceSpec(verify=f": > {tmp_path}/ran", **options))
        asyncio.run(checker.run(Files()))
        return " ".join(checker.notices())

    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    with pytest.raises(NoSandbox):
        run()
    assert not (tmp_path / "ran").exists()
    notices = run(sandbox=False, verify_env=("NOT_SET_HERE",))
    assert (tmp_path / "ran").exists()
    assert "runs unsandboxed" in notices
    assert "--verify-env NOT_SET_HERE is not set" in notices
