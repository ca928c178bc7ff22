import errno
from pathlib import Path

import pytest

from crossfire.domain.errors import UsageError
from crossfire.tools.workspace import apply_tree, is_applied
from crossfire.tools.workspace.frozen import FileStore, StoredFile
from tests.support.projects import Project, block, contents, edit, write

BEFORE = {"a.sh": b"a\r\n", "gone/b.py": b"b\n", "z.py": b"z\n"}
AFTER = {"a.sh": b"x\r\n", "new/deep/c.py": b"c\n", "z.py": b"y\n"}


@pytest.fixture
def ready(tmp_path):
    project = Project(tmp_path, BEFORE)
    reply = edit("a.sh", "a", "x") + block("gone/b.py", action="delete") + block("new/deep/c.py", "c\n")
    return project.run_dir, project.root, project.try_out(reply + block("z.py", "y\n")).tree


def test_files_are_written_with_their_line_ends_and_modes(ready):
    root = ready[1]
    (root / "a.sh").chmod(0o750)
    assert not is_applied(*ready)
    assert apply_tree(*ready) == ["a.sh", "gone/b.py", "new/deep/c.py", "z.py"]
    assert (contents(root), (root / "a.sh").stat().st_mode & 0o777) == (AFTER, 0o750)
    assert (is_applied(*ready), apply_tree(*ready), (root / "gone").exists()) == (True, [], False)


def test_files_that_changed_are_named_and_nothing_is_written(ready):
    mine = {"a.sh": AFTER["a.sh"], "new/deep/c.py": b"mine", "z.py": b"mine"}
    write(ready[1], mine)
    with pytest.raises(UsageError, match=r"began: new/deep/c\.py, z\.py\.$"):
        apply_tree(*ready)
    assert contents(ready[1]) == {**BEFORE, **mine}


@pytest.mark.parametrize(
    ("failure", "raised"), [(OSError(errno.ENOSPC, "No space"), UsageError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failure_at_the_last_file_puts_everything_back(ready, monkeypatch, failure, raised):
    real = Path.replace

    def replace(source, target):
        if target.name == "z.py":
            raise failure
        return real(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(raised):
        apply_tree(*ready)
    assert (contents(ready[1]), (ready[1] / "new").exists()) == (BEFORE, False)


@pytest.mark.parametrize("path", ["../out/x", "{tmp}/out/x", ".GIT/x", "link/x"])
def test_the_paths_of_a_run_folder_are_not_trusted(ready, tmp_path, path):
    run_dir, root, _ = ready
    (root / "link").symlink_to(write(tmp_path / "out", {}))
    vault = FileStore(run_dir)
    tree = vault.save_tree({path.format(tmp=tmp_path): StoredFile(vault.put(b"x"), 0o644)})
    with pytest.raises(UsageError, match="Nothing was applied"):
        apply_tree(run_dir, root, tree)
    assert (contents(root), contents(tmp_path / "out")) == (BEFORE, {})


def test_a_damaged_run_folder_is_refused(ready):
    run_dir, root, _ = ready
    (run_dir / ".workspace/files" / FileStore(run_dir).put(b"y\n")).write_text("other")
    with pytest.raises(UsageError, match="damaged"):
        apply_tree(*ready)
    assert contents(root) == BEFORE
