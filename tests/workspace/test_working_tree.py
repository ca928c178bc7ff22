"""What counts as a change among the files on disk."""

import os
import subprocess

import pytest

from crossfire.domain.errors import UsageError
from crossfire.workspace import collector
from crossfire.workspace.change import from_git
from crossfire.workspace.frozen import FileStore
from crossfire.workspace.snapshot import Snapshot
from tests.support.projects import branched, commit, git, write

TEXT = "".join(f"toll_{number} = {number}\n" for number in range(20))


def read(root, base=None, **options):
    return from_git(root.resolve(), base, **{"staged": False, "warn": print, **options})


def fates(root, **options):
    return {file.path: (file.fate, file.size) for file in read(root, **options).change.files}


def test_touched_files_are_no_change_and_the_index_is_left_alone(tmp_path, monkeypatch):
    files = {f"lib/{number}.txt": f"{number}\r\n" for number in range(5)} | {".gitattributes": "*.txt text\n"}
    root = branched(tmp_path, files, {"toll.py": TEXT})
    for name in files:
        os.utime(root / name, (1e9, 1e9))
    index = (root / ".git/index").read_bytes()
    monkeypatch.setattr(collector, "MAX_FILES", 1)
    change, overlay, _ = read(root, warn=pytest.fail)
    assert (change.name, change.skipped, overlay) == ("work against main", {}, {})
    assert (root / ".git/index").read_bytes() == index


@pytest.mark.parametrize("folder", ["", "app/"])
def test_unstaged_renames_and_changes_of_mode_are_read_as_such(tmp_path, folder):
    before = {"a.py": TEXT, "b.sh": TEXT.upper(), "run.sh": "go\n", "gone.py": "y = 2\n", "kept.py": "z = 3\n"}
    root = branched(tmp_path, {folder + name: text for name, text in before.items()}, {}) / folder
    for name in ("a.py", "b.sh", "gone.py"):
        (root / name).unlink()
    write(root, {"lib/é a.py": TEXT.replace("= 7", "= 8"), "c.sh": TEXT.upper(), "other.py": "w = 4\n"})
    for name in ("c.sh", "run.sh"):
        (root / name).chmod(0o755)
    git(root, "rm", "--cached", "kept.py")
    assert fates(root) == {
        "lib/é a.py": ("renamed from a.py", 2),
        "c.sh": ("renamed from b.sh, made executable", 0),
        "run.sh": ("made executable", 0),
        "gone.py": ("deleted", 1),
        "other.py": ("new", 1),
    }
    git(root, "config", "core.fileMode", "false")
    assert (fates(root)["c.sh"][0], "run.sh" in fates(root)) == ("renamed from b.sh", False)


def test_staged_and_later_edits_are_one_change(tmp_path):
    root = branched(tmp_path, {"a.py": TEXT, "b.py": "b = 1\n"}, {})
    git(root, "mv", "a.py", "moved.py")
    git(write(root, {"b.py": "b = 2\n", "brief.py": "c\n"}), "add", ".")
    (root / "brief.py").unlink()
    write(root, {"moved.py": TEXT + "more = 1\n", "b.py": "b = 1\n", "meant.py": "m = 1\n"})
    git(root, "add", "-N", "meant.py")
    assert fates(root) == {"moved.py": ("renamed from a.py", 1), "meant.py": ("new", 1)}
    change, overlay, _ = read(root, staged=True)
    assert (change.skipped, overlay["meant.py"]) == ({}, None)


def test_an_untracked_file_is_read_with_the_branch_and_an_edit_without_it(tmp_path):
    root = write(branched(tmp_path, {"a.py": "a = 1\n"}, {"toll.py": TEXT}, "Add tolls"), {"note.txt": "Ask Kim.\n"})
    change, overlay, _ = read(root)
    assert (change.name, change.messages) == ("work and the untracked files against main", ("Add tolls",))
    assert (list(fates(root)), change.head, overlay) == (["toll.py", "note.txt"], "", {})
    assert list(fates(write(root, {"a.py": "a = 2\n"}))) == ["a.py", "note.txt"]
    git(root, "switch", "--discard-changes", "main")
    assert (read(root).change.name, list(fates(root))) == ("the uncommitted changes", ["note.txt"])


def test_a_conflict_stops_only_a_review_of_what_is_uncommitted(tmp_path):
    root = branched(tmp_path, {"a.py": "a = 1\n"}, {"a.py": "a = 2\n"})
    git(root, "switch", "main")
    commit(root, {"a.py": "a = 3\n"})
    with pytest.raises(subprocess.CalledProcessError):
        git(root, "merge", "work")
    for staged in (False, True):
        with pytest.raises(UsageError, match=r"a\.py has a conflict"):
            read(root, staged=staged)
    assert read(root, head="work").overlay == {"a.py": (b"a = 2\n", 0o644)}


def test_the_copy_has_the_commits_modes(tmp_path):
    root = branched(tmp_path, {"run.sh": "go\n"}, {"a.py": "a = 1\n"})
    (root / "run.sh").chmod(0o755)
    assert read(root, "main").overlay == {"run.sh": (b"go\n", 0o644)}


def test_the_copy_has_changed_files_that_git_does_not_compare_with_the_disk(tmp_path):
    root = branched(tmp_path, {"near/a.py": "a = 1\n"}, {"near/a.py": "a = 2\n", "far/b.py": "b = 1\n"})
    git(root, "sparse-checkout", "set", "near")
    git(root, "update-index", "--assume-unchanged", "near/a.py")
    change, overlay, _ = read(write(root, {"near/a.py": "a = 'local'\n"}))
    assert change.name == "work against main"
    assert overlay == {"near/a.py": (b"a = 2\n", 0o644), "far/b.py": (b"b = 1\n", 0o644)}


def test_the_users_settings_for_diffs_change_nothing(tmp_path):
    root = branched(tmp_path, {"app/a.py": TEXT}, {})
    (write(root, {"order": "*.py\n", "app/b.py": TEXT}) / "app/a.py").unlink()
    settings = "diff.relative=true diff.noprefix=true diff.renames=copies diff.orderFile=order color.ui=always"
    for setting in [*settings.split(), "status.showUntrackedFiles=no", "status.branch=true", "status.showStash=true"]:
        git(root, "config", *setting.split("="))
    assert fates(root / "app") == {"b.py": ("renamed from a.py", 0)}


def test_a_snapshot_of_another_commit_has_its_filtered_files_and_only_its_safe_links(tmp_path):
    root = branched(tmp_path / "p", {"rows.txt": "old\n", ".gitattributes": "*.txt filter=own\n"}, {})
    git(root, "config", "filter.own.clean", "cat")
    links = {"in": "rows.txt", "on": "in", "top": ".", "up": "../x", "far": "/etc", "own": ".git", "a": "b", "b": "a"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    git(commit(root, {"rows.txt": "new\n"}), "switch", "main")
    snapshot = Snapshot.take(root.resolve(), warn=print, say=print, overlay=read(root, head="work").overlay)
    assert {document.name: document.text for document in snapshot.documents([])}["rows.txt"] == "new\n"
    snapshot.freeze(tmp_path / "run")
    assert FileStore(tmp_path / "run").manifest().links == {"in": "rows.txt", "on": "rows.txt", "top": ""}
