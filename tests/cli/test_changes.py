"""What the exit code says of a run that changes files, and of a result that was not delivered."""

import os
from pathlib import Path

import pytest

from tests.support.projects import block, contents, edit, write
from tests.support.server import Reply

FILES = {"a.py": b"a = 1\n", "b.py": b"b = 1\n"}


@pytest.fixture
def change(crossfire, server):
    def run(replies, *flags):
        for reply in replies[:-1]:
            server.answer(Reply(reply), role="generator", times=1)
        for role in ("generator", "synthesizer"):
            server.answer(Reply(replies[-1]), role=role)
        root = write(crossfire.folder / "project", FILES)
        ended = crossfire("run", "--mode", "code", "Mend it.", "--workspace", root, "--rounds", 1, *flags)
        return ended, contents(root)

    return run


def test_half_a_patch_is_exit_4(change):
    ended, _ = change([block("a.py", action="delete") + edit("b.py", "c = 1", "c = 2")])
    assert ended.code == 4
    assert "The patch is incomplete" in ended.err
    assert "To apply" not in ended.err


def test_no_change_is_exit_4_only_where_one_was_to_be_applied(change):
    ended, files = change(["All is well."], "--apply")
    assert (ended.code, files) == (4, FILES)
    assert "changes no file of the workspace. Nothing was applied" in ended.err
    assert change(["All is well."])[0].code == 0
    assert change(["All is well."], "--apply", "--dry-run")[0].code == 0


def test_an_author_is_told_the_reason_and_can_mend_it(change, server):
    ended, files = change(
        [block("a.py", "# ... existing code ...\nc = 1\n"), block("a.py", "a = 1\nc = 1\n")], "--apply"
    )
    assert (ended.code, files["a.py"]) == (0, b"a = 1\nc = 1\n")
    assert "stands for lines that are left out" in server.calls_by("generator")[1].prompt


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
def test_a_result_that_stdout_cannot_take_is_exit_1_and_is_kept(crossfire):
    with Path("/dev/full").open("wb") as full:
        ended = crossfire.run(stdout=full)
        assert (ended.code, "Cannot write to stdout" in ended.err) == (1, True)
        assert crossfire.resume("--json", stdout=full).code == 1
        assert crossfire.resume("-v", stdout=full, stderr=full).code != 0
    assert crossfire.resume(preexec_fn=lambda: os.close(1)).code == 1
    again = crossfire.resume()
    assert (again.code, again.out) == (0, (crossfire.run_dir / "final.md").read_text())


def test_a_reader_that_has_gone_is_exit_141_with_no_complaint(crossfire):
    outlet, inlet = os.pipe()
    os.close(outlet)
    ended = crossfire.run(stdout=inlet)
    os.close(inlet)
    assert (ended.code, "stdout" in ended.err, "Traceback" in ended.err) == (141, False, False)
