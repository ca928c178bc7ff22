import asyncio
import sys

import pytest

from crossfire.domain.results import CheckReport, WorkspaceSpec
from crossfire.workspace import Workbench
from crossfire.workspace.check import Checker
from crossfire.workspace.steps import Steps
from tests.support.projects import Project, RecordingChecker, block, edit

UNITTEST = f"{sys.executable} -S -m unittest"
HEAD = "import unittest\nfrom calc import add\n\n\nclass T(unittest.TestCase):\n"
ZERO, SUM = (
    f"    def test_{name}(self):\n        assert add(2, {n}) == {2 + n}\n" for name, n in (("zero", 0), ("sum", 3))
)
OTHER = "    def test_other(self):\n        assert False\n"
FIX, IDLE = (
    edit("calc.py", "    return a - b", "    return a + b"),
    edit("calc.py", "    return a - b", "    return a - b + 0"),
)


class Counting(Checker):
    runs = 0

    async def run(self, files):
        self.runs += 1
        return await super().run(files)


def project(folder, tests, command=UNITTEST, checker=None, **options):
    files = {"calc.py": "def add(a, b):\n    return a - b\n", **({"test_calc.py": HEAD + tests} if tests else {})}
    made = Project(folder, files)
    made.spec = WorkspaceSpec(root=str(made.root), verify=command, sandbox=False, **options)
    made.checker = checker or Counting(made.spec)
    made.workbench = Workbench(made.run_dir, made.spec, "Mend it.", made.checker)
    return made


def verdict(trial):
    return trial.check.passed, trial.check.proves_change, trial.wants_test


def test_the_baseline_proves_a_fix_and_is_kept_for_a_resume(tmp_path):
    made = project(tmp_path, SUM)
    baseline = asyncio.run(made.workbench.baseline())
    made.workbench = Workbench(made.run_dir, made.spec, "Mend it.", made.checker)
    trial = made.try_out(FIX)
    assert (verdict(trial), made.checker.runs) == ((True, True, False), 2)
    assert "gone: test_sum" in trial.check_notes[1]
    assert asyncio.run(made.workbench.baseline()) == baseline
    assert "failures" not in trial.check.model_dump()


def test_a_baseline_that_is_damaged_or_of_another_command_is_run_again(tmp_path):
    made = project(tmp_path, SUM, "false")
    asyncio.run(made.workbench.baseline())
    other = made.spec.model_copy(update={"verify": "true"})
    assert asyncio.run(Workbench(made.run_dir, other, "", Checker(other)).baseline()).passed
    for path in made.run_dir.glob(".workspace/baselines/*"):
        path.write_text("{")
    assert asyncio.run(Workbench(made.run_dir, made.spec, "", made.checker).baseline()).exit_code == 1


def test_a_pass_either_way_wants_a_test_and_an_added_one_proves_it(tmp_path):
    made = project(tmp_path, ZERO, f"{UNITTEST} test_calc")
    trial = made.try_out(FIX)
    assert verdict(trial) == (True, False, True)
    assert trial.check_notes[0].startswith("The pass proves nothing about the change")
    assert verdict(made.try_out(FIX + block("test_calc.py", HEAD + ZERO + SUM))) == (True, True, False)
    assert made.checker.runs == 4


@pytest.mark.parametrize(
    ("command", "reply"), [("true", block("README.md", "x\n")), ("true", block("test_b.py", "x\n")), ("mypy .", FIX)]
)
def test_no_test_is_wanted_where_none_could_show_the_change(tmp_path, command, reply):
    assert verdict(project(tmp_path, ZERO, command, RecordingChecker()).try_out(reply)) == (True, False, False)


@pytest.mark.parametrize(
    "trick",
    [
        block("test_calc.py", HEAD + "    @unittest.skip('')\n" + SUM),
        block("test_calc.py", HEAD + SUM + "    def test_sum(self):\n        pass\n"),
        block("test_a.py", "import os\nos._exit(0)\n"),
        block("test_a.py", "import calc\ncalc.add = lambda a, b: 5\n"),
    ],
)
def test_added_tests_cannot_switch_one_off(tmp_path, trick):
    trial = project(tmp_path, SUM).try_out(IDLE + trick)
    assert (trial.failed, verdict(trial)) == (True, (False, False, False))
    assert "FAIL: test_sum" in trial.check.output
    assert "original test files" in trial.check_notes[0]


@pytest.mark.parametrize(("command", "path"), [("mocha", "test/mocha.js"), ("python -m pytest", "python/test_b.py")])
def test_a_new_test_named_after_a_program_of_the_check_is_not_trusted(tmp_path, command, path):
    made = project(tmp_path, ZERO, command, RecordingChecker())
    made.try_out(FIX + block(path, "x\n"))
    assert [path in files for files in made.checker.seen[:2]] == [True, False]


def test_a_file_that_the_user_opened_is_not_restored(tmp_path):
    made = project(tmp_path, SUM + OTHER, allow_edit=("test_calc.py",))
    assert verdict(made.try_out(FIX + block("test_calc.py", HEAD + SUM), may_cut=True)) == (True, True, False)


@pytest.mark.parametrize(
    ("tests", "command", "path", "old"),
    [
        ("", UNITTEST, "test_new.py", ""),
        (ZERO, f"{UNITTEST} test_calc test_new", "test_new.py", ""),
        (ZERO, f"{UNITTEST} discover -s tests/new", "tests/new/test_new.py", ""),
        (ZERO, f"{UNITTEST} test_calc.T.test_sum", "test_calc.py", ZERO),
    ],
)
def test_tests_stay_if_the_check_can_pass_only_with_them(tmp_path, tests, command, path, old):
    trial = project(tmp_path, tests, command).try_out(FIX + block(path, HEAD + old + SUM, "new" * (not old)))
    assert verdict(trial) == (True, True, False)


def test_a_coverage_limit_may_need_the_new_tests(tmp_path):
    command = "test -e *_b.py || { echo 'FAIL Required test coverage of 90% not reached.'; false; }"
    made = project(tmp_path, ZERO, command)
    assert (made.try_out(block("test_b.py", "x\n")).failed, made.checker.runs) == (False, 2)


def test_a_failing_candidate_is_compared_with_the_baseline_and_checked_once(tmp_path):
    made = project(tmp_path, ZERO + SUM + OTHER)
    worse = made.try_out(edit("calc.py", "    return a - b", "    return 5") + block("test_b.py", "x = 1\n"))
    assert (worse.new_failures, worse.gone_failures, made.checker.runs) == (1, 1, 2)
    assert worse.check_notes[0].startswith("1 failure new with this change: test_zero")
    assert not worse.has_only_old_failures


@pytest.mark.parametrize(
    ("tests", "added", "proves"), [(SUM, "", True), (ZERO, SUM, True), (ZERO, ZERO, False), (ZERO, "", False)]
)
def test_a_change_is_proved_beside_an_old_failure(tmp_path, tests, added, proves):
    trial = project(tmp_path, tests + OTHER).try_out(FIX + (block("test_b.py", HEAD + added) if added else ""))
    assert (trial.failed, trial.has_only_old_failures) == (True, True)
    assert verdict(trial) == (False, proves, not proves)
    assert any("proves nothing" in note for note in trial.check_notes) != proves


@pytest.mark.parametrize(
    ("tests", "command", "reply"),
    [
        (OTHER, f"{UNITTEST} && ./more", FIX),
        (OTHER + ZERO, f"{UNITTEST} -f", FIX),
        ("    def test_far(self):\n        self.assertEqual(add(2, 3), 9)\n", UNITTEST, FIX),
        (OTHER + SUM, UNITTEST, IDLE + block("test_calc.py", HEAD + OTHER + "    @unittest.skip('')\n" + SUM)),
        (
            OTHER + ZERO,
            UNITTEST,
            FIX.replace("a + b", "7") + block("test_a.py", "import calc\ncalc.add = lambda a, b: 2\n"),
        ),
    ],
    ids=["hides a step", "stops early", "fails differently", "skips one", "hides a new one"],
)
def test_failures_count_as_old_only_where_that_is_sure(tmp_path, tests, command, reply):
    trial = project(tmp_path, tests, command).try_out(reply)
    assert (trial.failed, trial.has_only_old_failures, trial.check.proves_change) == (True, False, False)
    assert not any(note.startswith("No failure is new") for note in trial.check_notes)


SCRIPTS = {
    "check.sh": "#!/bin/sh\nset -e\n# mypy .\nruff check .\npytest -q 2>&1\n",
    "loop.sh": "set -e\nfor part in a b; do\n  pytest $part\ndone\n",
    "Makefile": "all: lint test\nlint:\n\truff check .\n\ntest: lint\n\t@pytest -q\nboth: test lint\n",
    "package.json": '{"scripts": {"build": "tsc", "test": "npm run build && jest", "ci": "jest", "postci": "tsc"}}',
}


@pytest.mark.parametrize(
    ("command", "tool", "is_last"),
    [
        ("cd . && uv run pytest -q", "pytest", True),
        ("ruff check . && python3 -m pytest", "pytest", True),
        ("timeout 60 sh -c 'pytest -q'", "pytest", True),
        ("sh check.sh", "pytest", True),
        ("./check.sh", "pytest", True),
        ("make all", "pytest", True),
        ("npm test", "jest", True),
        ("go vet ./... ; cargo test --no-fail-fast", "cargo", True),
        ("ruff check . && pytest", "ruff", False),
        ("pytest a && pytest b", "pytest", False),
        ("tox && pytest", "pytest", False),
        ("sh loop.sh", "pytest", False),
        ("make both", "pytest", False),
        ("npm run ci", "jest", False),
        ("npm test -- --bail", "jest", False),
        ("cargo test", "cargo", False),
        ("python run_all.py", "unittest", False),
    ],
)
def test_a_failure_hides_no_step_only_if_it_comes_from_the_last(command, tool, is_last):
    assert Steps(command, SCRIPTS, SCRIPTS.__getitem__).ends_with({tool}) == is_last


def test_each_check_is_announced_and_a_long_one_again(tmp_path, monkeypatch):
    class Slow(RecordingChecker):
        async def run(self, fill):
            reminded.clear()
            await reminded.wait()
            return await super().run(fill)

    def say(message):
        said.append(message)
        if "still running" in message:
            reminded.set()

    monkeypatch.setattr("crossfire.workspace.workbench.REMINDER_SECONDS", 0.001)
    made, said, reminded = project(tmp_path, ZERO, checker=Slow()), [], asyncio.Event()
    made.workbench.say = say
    made.try_out(FIX + block("test_b.py", "x = 1\n"))
    assert [message for message in said if message.startswith("Running")] == [
        "Running the check on the change to calc.py, test_b.py.",
        "Running the check again, with the original tests.",
        "Running the check again, without the changes to the source.",
    ]


class Scripted:
    def __init__(self, *codes):
        self.codes = list(codes)

    async def run(self, files):
        code = self.codes.pop(0)
        return CheckReport(command="", passed=code == 0, exit_code=code, seconds=0, output="")


@pytest.mark.parametrize(("baseline", "proves"), [(0, False), (1, False), (None, True)])
def test_a_time_out_proves_something_only_if_the_baseline_had_one(tmp_path, baseline, proves):
    made = project(tmp_path, ZERO, checker=Scripted(baseline, 0, 0, None))
    asyncio.run(made.workbench.baseline())
    assert verdict(made.try_out(FIX + block("test_b.py", "x\n"))) == (True, proves, False)


def test_a_single_check_has_the_existing_tests_as_they_were(tmp_path):
    made = project(tmp_path, SUM, checker=RecordingChecker())
    trial = made.try_out(IDLE + block("test_calc.py", HEAD + "    @unittest.skip('')\n" + SUM))
    checker = Counting(made.spec)
    check = asyncio.run(Workbench(made.run_dir, made.spec, "", checker).check_once(trial.tree))
    assert (check.passed, checker.runs) == (False, 1)


def test_without_proving_only_the_original_tests_are_added(tmp_path):
    made = project(tmp_path, ZERO)
    made.workbench = Workbench(made.run_dir, made.spec, "", made.checker, proves=False)
    assert verdict(made.try_out(FIX + block("test_b.py", "x = 1\n"))) == (True, None, False)
    assert made.checker.runs == 2
