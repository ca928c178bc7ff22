import asyncio
import shutil

import pytest

from crossfire.domain.errors import UsageError
from crossfire.domain.results import WorkspaceSpec
from crossfire.workspace import Workbench
from tests.support.projects import Project, RecordingChecker, block, contents, edit, write


def test_each_reply_applies_to_the_frozen_files_even_after_the_workspace_is_gone(tmp_path):
    project = Project(tmp_path, {"a.py": "a\n", "b.py": "b\n"}, verify="true")
    shutil.rmtree(project.root)
    first = project.try_out(edit("a.py", "a", "x") + edit("./a.py", "x", "y") + block("b.py", action="delete"))
    project.try_out(block("new/c.py", "c\n"))
    asyncio.run(project.workbench.baseline())
    assert (first.files, first.failed) == (("a.py", "b.py"), False)
    untouched = {"a.py": b"a\n", "b.py": b"b\n"}
    assert project.checker.seen == [{"a.py": b"y\n"}, untouched, {**untouched, "new/c.py": b"c\n"}]
    assert not list(project.run_dir.rglob("*.py"))


def test_a_trial_has_its_changes_as_a_diff_for_reviewers(tmp_path):
    project = Project(tmp_path, {"a.py": "a\r\n", "b.bin": b"\0\1\2"})
    trial = project.try_out(edit("a.py", "a", "x") + block("b.bin", action="delete") + block("c.py", "c\n"))
    assert trial.diff.split("\n") == [
        *("--- a.py", "+++ a.py", "@@ -1,1 +1,1 @@", "-a", "+x"),
        *("--- b.bin", "+++ /dev/null"),
        *("--- /dev/null", "+++ c.py", "@@ -0,0 +1,1 @@", "+c"),
    ]


def test_identical_files_are_checked_once(tmp_path):
    project = Project(tmp_path, {"a.py": "a\n"}, verify="true")

    async def together():
        replies = (edit("a.py", "a", "x"), block("a.py", "x\n"))
        return await asyncio.gather(*(project.workbench.try_out(reply, None) for reply in replies))

    first, second = asyncio.run(together())
    assert (first, project.checker.seen) == (second, [{"a.py": b"x\n"}, {"a.py": b"a\n"}])


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("It looks fine.", "no file was given."),
        (block("seen.py", "a\n"), "no file was given that changes"),
        (block("cut.py", "x\n"), "cut.py: you were not shown all"),
        (block("cut.py", action="delete"), "cut.py: you were not shown all"),
        (edit("cut.py", "zzz", "x") + block("new.py", "x\n"), "cut.py: the SEARCH lines are not"),
        (edit("none.py", "a", "x"), "none.py: there is no such file"),
        (block("none.py", action="delete"), "none.py: there is no such file"),
        ("```path=new.py\nx = 1", "new.py: its block is never closed"),
        (block("src", "x\n"), "src: this is a folder"),
        (block("seen.py/x", "x\n"), "seen.py/x: this clashes"),
        (block("Seen.py", "x\n"), "Seen.py: this clashes"),
        (block("n", "x\n") + block("n/a", "x\n"), "n/a: this clashes"),
    ],
)
def test_nothing_is_checked_while_a_change_does_not_apply(tmp_path, reply, message):
    project = Project(tmp_path, {"seen.py": "a\n", "cut.py": "b\n", "src/c.py": ""}, verify="true")
    trial = project.try_out(reply, ["seen.py"])
    assert trial.unapplied[0].startswith(message)
    assert (trial.failed, project.checker.seen) == (True, [])


@pytest.mark.parametrize(
    "path", ["../out/x", "{tmp}/out/x", "..\\x", ".git/x", "a/.GiT/x", ".g\u200cit/x", "out/x", "in", "", "x" * 300]
)
def test_a_path_that_leaves_the_workspace_is_rejected_and_the_rest_is_tried(tmp_path, path):
    root = write(tmp_path / "project", {"a.py": "a\n"})
    (root / "out").symlink_to(write(tmp_path / "out", {}))
    (root / "in").symlink_to("a.py")
    (root / "loop").symlink_to("loop")
    project = Project(tmp_path, {}, verify="true")
    trial = project.try_out(block(path.format(tmp=tmp_path), "x\n") + block("a.py", "b\n"))
    assert (len(trial.rejected), trial.files) == (1, ("a.py",))
    assert project.checker.seen[0] == {"a.py": b"b\n", "in": b"b\n"}
    assert contents(tmp_path / "out") == {}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_changed_file_keeps_its_encoding_and_line_ends(tmp_path, encoding):
    project = Project(tmp_path, {"a.txt": "Le café est fermé.\r\nold\r\n".encode(encoding)}, verify="true")
    project.try_out(edit("a.txt", "old", "déjà\nvu"))
    assert project.checker.seen[0] == {"a.txt": "Le café est fermé.\r\ndéjà\r\nvu\r\n".encode(encoding)}


def test_a_character_that_the_encoding_lacks_goes_back_to_its_author(tmp_path):
    project = Project(tmp_path, {"a.txt": "Le café est fermé.\nold\n".encode("cp1252")})
    assert "has no '→'" in project.try_out(edit("a.txt", "old", "→")).unapplied[0]


def test_without_a_check_a_syntax_error_fails(tmp_path):
    trial = Project(tmp_path, {"a.py": "a\n"}).try_out(edit("a.py", "a", "a = = 1"))
    assert (trial.syntax_errors, trial.check, trial.failed) == (("a.py, line 1: invalid syntax",), None, True)


def test_without_a_workspace_the_check_gets_the_files_alone(tmp_path):
    checker = RecordingChecker()
    workbench = Workbench(tmp_path, WorkspaceSpec(verify="python calc.py"), "Write calc.py.", checker)
    trial = asyncio.run(workbench.try_out("```python\nx = 1\n```", None))
    assert (trial.patch, checker.seen) == ("", [{"calc.py": b"x = 1\n"}])


def test_with_neither_only_the_syntax_is_checked(tmp_path):
    workbench = Workbench(tmp_path, WorkspaceSpec(), "Mend it.", None)
    trial = asyncio.run(workbench.try_out(edit("a.py", "a", "b") + block("b.json", "{\n"), None))
    assert (trial.unapplied, len(trial.syntax_errors), trial.tree) == ((), 1, "")


def test_a_malformed_pattern_is_refused_at_once(tmp_path):
    with pytest.raises(UsageError, match="--protect"):
        Workbench(tmp_path, WorkspaceSpec(protect=("a\\",)), "", None)


@pytest.mark.parametrize(
    ("reply", "files"),
    [
        ("import math\r\n\r\ndef area(r):\r\n    return math.pi * r * r", ("calc.py",)),
        ('def area(r):\n    """As in:\n    ```\n    area(2)\n    ```\n    """\n', ("calc.py",)),
        ("Done", ()),
        ("Here it is:\ndef area(r):\n    return r", ()),
    ],
)
def test_a_reply_that_is_python_from_start_to_end_needs_no_fence(tmp_path, reply, files):
    project = Project(tmp_path, {}, task="Write calc.py.", verify="true")
    assert project.try_out(reply).files == files
    whole = reply.replace("\r", "").rstrip().encode() + b"\n"
    assert project.checker.seen[:1] == [{name: whole} for name in files]


PROGRAM = "import sys\n\n\ndef total(rows):\n    return sum(rows)\n\n\nprint(total(sys.argv))\n"
BROKEN = PROGRAM.replace("(rows):", "(rows)")


def code(language, body):
    return f"```{language}\n{body}```\n"


@pytest.mark.parametrize(
    ("reply", "is_unfit"),
    [
        (code("python", PROGRAM), False),
        (code("python", BROKEN), True),
        (code("python", BROKEN) + code("sh", "python total.py\n") + code("python", "total([1])\n"), True),
        (code("python", PROGRAM) + code("python", "def test_it(:\n    pass\n"), True),
        (block("a.py", BROKEN), True),
        (code("json", '{"a": }\n') + code("sh", "ls\n"), True),
        (code("python", PROGRAM) + code("python", "total(<your list>)\n"), False),
        (code("python", PROGRAM) + code("json", '{"rows": [1, ...]}\n'), False),
        (code("python", BROKEN) + "lacks a colon:\n" + code("python", PROGRAM), False),
        (code("python", f"%matplotlib inline\n{PROGRAM}"), False),
    ],
)
def test_with_no_workspace_a_broken_program_is_unfit_and_a_broken_example_is_not(tmp_path, reply, is_unfit):
    trial = asyncio.run(Workbench(tmp_path, WorkspaceSpec(), "Add them up.", None).try_out(reply, None))
    assert trial.is_unfit(None) is is_unfit


@pytest.mark.parametrize(
    ("reply", "spec", "is_unfit"),
    [
        (edit("a.py", "a", "b"), {}, False),
        ("Nothing needs to change.", {}, False),
        (edit("a.py", "a", "a = = 1"), {}, True),
        (edit("a.py", "a", "a = = 1"), {"verify": "true"}, False),
        (edit("a.py", "z", "b"), {}, True),
        (edit("a.py", "a", "b"), {"protect": ("a.py",)}, True),
    ],
)
def test_a_patch_that_is_known_to_be_wrong_is_unfit(tmp_path, reply, spec, is_unfit):
    assert Project(tmp_path, {"a.py": "a\n"}, **spec).try_out(reply).is_unfit(WorkspaceSpec(**spec)) is is_unfit


def test_an_answer_about_the_project_may_show_broken_code(tmp_path):
    project = Project(tmp_path, {"a.py": "a\n"})
    spec = WorkspaceSpec(root=str(project.root))
    workbench = Workbench(project.run_dir, spec, "What does it do?", None, for_code=False)
    trial = asyncio.run(workbench.try_out(code("python", BROKEN), None))
    assert (len(trial.syntax_errors), trial.is_unfit(spec)) == (1, False)
