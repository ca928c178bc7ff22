import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from crossfire.domain.errors import UsageError
from crossfire.domain.spec import Document
from crossfire.store.folder import RunFolder, check_output, check_run_dir


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def begun(name, at, dry_run=False):
    folder = RunFolder.create(Path(name))
    folder.journal.write_text(json.dumps({"event": "run_started", "at": at, "spec": {"dry_run": dry_run}}) + "\n")
    return folder


def test_runs_that_start_together_get_their_own_folders():
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(RunFolder.create, [None] * 24))) == 24


def test_a_named_folder_is_made_private_and_is_claimed_once():
    Path("mine").mkdir(0o755)
    RunFolder.create(Path("mine"))
    assert Path("mine").stat().st_mode & 0o777 == 0o700
    with pytest.raises(UsageError, match="new or empty"):
        RunFolder.create(Path("mine"))


def test_last_is_the_newest_run_that_was_no_dry_run():
    with pytest.raises(UsageError, match="no run under"):
        RunFolder.find("last")
    older, newer, dry = begun("runs/z", 1), begun("runs/a", 2), begun("runs/m", 3, dry_run=True)
    assert RunFolder.all() == [older, newer, dry]
    assert (RunFolder.find("last"), RunFolder.find("z")) == (newer, older)


def test_a_run_is_live_while_its_lock_is_held():
    folder = begun("run", 1)
    assert not folder.is_live
    with folder.lock():
        assert folder.is_live
        with pytest.raises(UsageError, match="live in another process"):
            folder.lock()
        assert folder.is_live
    assert not folder.is_live


def test_readers_do_not_take_each_other_for_a_live_run():
    folder = begun("run", 1)
    folder.lock().close()
    (folder.path / ".lock").touch()  # as a killed process leaves it
    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(lambda _: folder.is_live, range(400)))


def test_inputs_come_back_as_they_were_frozen():
    folder, documents = begun("run", 1), [Document(name="ü.md", text="a\r\nb\u2028🚢", pinned=True)]
    folder.freeze_inputs(documents)
    assert folder.inputs() == (documents, None)
    (folder.path / "inputs.json").write_text("{")
    with pytest.raises(UsageError, match="missing or damaged"):
        folder.inputs()


@pytest.mark.parametrize(
    ("output", "words"),
    [
        (".", "is a folder"),
        ("new", "is a folder"),
        ("essay.md", "one of the inputs"),
        ("link.md", "one of the inputs"),
        ("essay.md/result.md", "Cannot write"),
        ("loop.md", "Cannot write"),
        ("x" * 300, "Cannot write"),
        ("result.pdf", "cannot be written"),
        ("new/run/events.jsonl", "a run needs"),
        ("old/events.jsonl", "a run needs"),
    ],
)
def test_an_output_that_would_fail_or_do_harm_is_refused(output, words):
    begun("old", 1)
    Path("essay.md").touch()
    Path("link.md").symlink_to("essay.md")
    Path("loop.md").symlink_to("loop.md")
    with pytest.raises(UsageError, match=words):
        check_output(Path(output), [Path("essay.md")], Path("new/run"))


def test_checking_a_destination_leaves_nothing_behind():
    check_output(Path("a/b/result.md"), [], None)
    check_output(Path(os.devnull), [], None)
    check_run_dir(Path("c/d"))
    assert not list(Path().iterdir())
