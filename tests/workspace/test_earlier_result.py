"""A revision starts from the earlier result, in the workspace as it is now."""

import asyncio

import pytest

from crossfire.workspace.earlier_result import carry_over
from crossfire.workspace.frozen import FileStore
from tests.support.projects import Project, block, edit

OLD = "one\ntwo\nthree\nfour\nfive\n"
RESULT = OLD.replace("two", "2")
REPLY = edit("a.txt", "two", "2") + block("new.txt", "new\n") + block("gone.txt", action="delete")
FILES = {"a.txt": OLD, "gone.txt": "gone\n"}
APPLIED = {"a.txt": RESULT, "new.txt": "new\n"}
OTHERS = {"new.txt": "new\n", "gone.txt": None}


@pytest.mark.parametrize(
    ("now", "changes", "conflicts"),
    [
        (FILES, {"a.txt": RESULT, **OTHERS}, ()),
        (APPLIED, {}, ()),
        (FILES | {"a.txt": RESULT}, OTHERS, ()),
        (FILES | {"a.txt": f"{OLD}six\n"}, {"a.txt": f"{RESULT}six\n", **OTHERS}, ()),
        (APPLIED | {"a.txt": f"{RESULT}six\n"}, {}, ()),
        (FILES | {"a.txt": OLD.replace("two", "zwei")}, OTHERS, ("a.txt",)),
        ({"gone.txt": "needed\n", "new.txt": "mine\n"}, {}, ("a.txt", "gone.txt", "new.txt")),
    ],
)
def test_the_users_later_changes_are_kept(tmp_path, now, changes, conflicts):
    earlier, later = Project(tmp_path / "earlier", FILES), Project(tmp_path / "later", now)
    name = earlier.try_out(REPLY).tree
    carried = carry_over(name, FileStore(earlier.run_dir), FileStore(later.run_dir), has_workspace=True)
    assert (later.workbench.copies.texts(carried.tree), carried.conflicts) == (changes, conflicts)
    assert set(asyncio.run(later.workbench.try_out("", None, tree=carried.tree)).files) == set(changes)


@pytest.mark.parametrize(
    ("now", "command", "is_known"),
    [(FILES, "true", True), (APPLIED, "true", True), (FILES, "false", False), (FILES | {"b": ""}, "true", False)],
)
def test_a_check_of_the_same_files_is_not_run_again(tmp_path, now, command, is_known):
    earlier, later = (
        Project(tmp_path / "earlier", FILES, verify="true"),
        Project(tmp_path / "later", now, verify=command),
    )
    earlier.try_out(REPLY)
    assert later.workbench.adopt_baseline(FileStore(earlier.run_dir)) == is_known
    asyncio.run(later.workbench.baseline())
    assert len(later.checker.seen) == (0 if is_known else 1)
