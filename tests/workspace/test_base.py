"""The project before a change, as a tree in the run folder."""

import pytest

from crossfire.workspace.base import freeze_base
from crossfire.workspace.change import from_diff, from_git
from crossfire.workspace.frozen import FileStore
from crossfire.workspace.snapshot import Snapshot
from tests.support.projects import branched, commit, git, write

MOVED = "".join(f"line {number}\n" for number in range(20))
BEFORE = {"a.py": "a = 1\n", "gone.py": "gone = 1\n", "old.py": MOVED, "package-lock.json": "{}\n"}
AFTER = {"a.py": "a = 2\n", "added.py": "added = 1\n", "package-lock.json": "[]\n"}


@pytest.fixture
def root(tmp_path):
    root = branched(tmp_path / "p", BEFORE, AFTER).resolve()
    git(root, "mv", "old.py", "new.py")
    git(root, "rm", "gone.py")
    return commit(root, {}, "Move")


def base_of(root, read):
    run_dir = root.parent / "run"
    Snapshot.take(root, warn=print, say=print, overlay=read.overlay).freeze(run_dir)
    store = FileStore(run_dir)
    tree, is_exact = freeze_base(store, read.read_base())
    files = {**store.manifest().files, **store.tree(tree)}
    return {path: store.get(stored).decode() for path, stored in files.items() if stored}, is_exact


def test_it_undoes_a_branch_with_its_skipped_files_renames_and_deletions(root):
    write(root, {"a.py": "a = 'later'\n"})
    assert base_of(root, from_git(root, "main", staged=False, warn=print)) == (BEFORE, True)


@pytest.mark.parametrize("staged", [True, False])
def test_it_undoes_what_is_not_committed(root, staged):
    git(root, "reset", "--soft" if staged else "--mixed", "main")
    assert base_of(root, from_git(root, None, staged=staged, warn=print)) == (BEFORE, True)


@pytest.mark.parametrize("checked_out", ["main", "work"])
def test_it_undoes_a_diff(root, checked_out):
    text = git(root, "diff", "main")
    git(root, "switch", checked_out)
    assert base_of(root, from_diff(root, "x.diff", text, print)) == (BEFORE, True)


def test_it_holds_no_secret_file_and_says_that_it_is_not_exact(tmp_path):
    root = branched(tmp_path / "p", {".env": "A=1\n", "a.py": "a = 1\n"}, {"a.py": "a = 2\n"}).resolve()
    git(root, "rm", ".env")
    commit(root, {}, "Remove")
    assert base_of(root, from_git(root, "main", staged=False, warn=print)) == ({"a.py": "a = 1\n"}, False)
