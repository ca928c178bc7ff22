"""`run --verify` as a user meets it, on a src-layout project with an editable install."""

import pytest

from tests.support.checks import RIGHT, SOURCES, WRONG, contents, environment, require_sandbox, write
from tests.support.server import Reply


@pytest.fixture(params=[(), ("--no-sandbox",)], ids=["sandboxed", "unsandboxed"])
def sandbox_flags(request):
    if not request.param:
        require_sandbox()
    return request.param


@pytest.fixture
def project(crossfire):
    root = write(crossfire.folder / "project", SOURCES)
    environment(root / ".venv", editable=root)
    return root


@pytest.fixture
def verify(crossfire, server, project, sandbox_flags):
    def run(command, code, *flags):
        for role in ("generator", "synthesizer"):
            server.answer(Reply(f"```python path=src/calc/__init__.py\n{code}```"), role=role)
        task = ("--mode", "code", "--instruction", "Mend add.", "--workspace", project, "--run-dir", crossfire.run_dir)
        return crossfire("run", *task, "--rounds", 1, "--verify", command, *sandbox_flags, *flags)

    return run


def test_the_candidate_is_tested_and_the_project_is_left_alone(verify, project, sandbox_flags):
    before = contents(project)
    ended = verify("runner", RIGHT)
    assert ended.code == 0, ended.err
    assert "+    return a + b\n" in ended.out
    assert "The check fails on the untouched workspace" in ended.err
    assert ended.err.count("runs unsandboxed") == len(sandbox_flags)
    assert contents(project) == before


def test_a_failing_candidate_is_not_saved_by_a_passing_original(verify, project, server):
    write(project, {"src/calc/__init__.py": RIGHT})
    ended = verify("runner", WRONG)
    assert ended.code == 4, ended.err
    assert "the sum is -1" in ended.err
    assert 'File "tests/check.py"' in server.calls_by("generator")[1].prompt


def test_a_command_that_cannot_start_costs_nothing(verify, server):
    ended = verify("no-such-program", RIGHT)
    assert (ended.code, server.calls) == (2, [])
    assert "no-such-program: " in ended.err


@pytest.mark.parametrize("sandbox_flags", [("--no-sandbox",)])
@pytest.mark.parametrize(
    ("command", "advice"),
    [("sleep 600", "raise --verify-timeout"), ("python -m pytest", "No module named pytest")],
)
def test_a_check_that_no_candidate_could_pass_costs_nothing(verify, server, command, advice):
    ended = verify(command, RIGHT, "--verify-timeout", "1" if "sleep" in command else "60")
    assert (ended.code, server.calls) == (2, []), ended.err
    assert advice in ended.err


def test_a_candidate_that_hangs_is_stopped(verify):
    ended = verify("if grep -q '#' src/calc/__init__.py; then sleep 600; fi", f"{RIGHT}#\n", "--verify-timeout", "3")
    assert ended.code == 4, ended.err
    assert "ran out of time" in ended.err


@pytest.mark.parametrize("sandbox_flags", [("--no-sandbox",)])
def test_a_hang_can_be_fixed_under_a_limit_of_the_checks_own(verify, project):
    write(project, {"src/calc/__init__.py": "def add(a, b):\n    while True:\n        pass\n"})
    ended = verify("grep -q while src/calc/__init__.py && limit=0.1; timeout ${limit-60} runner", RIGHT)
    assert ended.code == 0, ended.err
    assert "The pass depends on the change" in ended.err


def test_keys_stay_out_and_passed_values_reach_no_model_or_file(verify, crossfire, server):
    crossfire.env["DATABASE"] = "made-up-address"
    ended = verify("echo $DATABASE ${OPENROUTER_API_KEY-none}; false", RIGHT, "--verify-env", "DATABASE")
    assert "[$DATABASE] none" in server.calls_by("generator")[1].prompt
    assert "made-up-address" not in str([ended, crossfire.journal(), [call.prompt for call in server.calls]])


@pytest.mark.parametrize("sandbox_flags", [("--no-sandbox",)])
@pytest.mark.parametrize(
    ("other", "start", "code", "said"),
    [
        ("False", WRONG, 4, "No failure is new: all that the check still names failed before the change too."),
        ("True", f"{RIGHT}# right\n", 0, "The pass proves nothing about the change"),
    ],
)
def test_summary_status_and_report_say_what_the_check_means(crossfire, verify, project, other, start, code, said):
    tests = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_sum(self): assert calc.add(2, 3) == 5\n"
    write(project, {"src/calc/__init__.py": start, "test_a.py": f"{tests}    def test_other(self): assert {other}\n"})
    ended = verify("python -m unittest", RIGHT)
    assert ended.code == code, ended.err
    assert said in ended.err
    assert said in crossfire("status", crossfire.run_dir).out
    assert said in (crossfire.run_dir / "report.html").read_text("utf-8")
