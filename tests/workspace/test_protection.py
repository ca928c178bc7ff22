import pytest

from crossfire.domain.results import WorkspaceSpec
from crossfire.workspace.additions import only_adds
from crossfire.workspace.protection import Protection
from tests.support.projects import Project, block, edit

NAMES = "calc.py check.py calc.c run.sh tests/test_a.py tests/data.txt sub/go.py bin/run_tests.sh strict.cfg src/p/a.py"
FILES = {**dict.fromkeys(NAMES.split(), ""), "Makefile": "test:\n\tsh bin/run_tests.sh calc.py\n"}


def refusal_reason(command, path, new="changed", old=None, asked_for=(), **spec):
    protection = Protection(WorkspaceSpec(verify=command, **spec), FILES, FILES.get, asked_for)
    return protection.refusal_reason(path, old or FILES.get(path), new)


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("/usr/bin/python3.11 -u check.py calc.py", "check.py"),
        ("A=1 timeout 5 uv run --with x python -W error ./check.py", "check.py"),
        ("python /home/me/project/check.py", "check.py"),
        ("python -m check", "check.py"),
        ("python -m check", "check/__init__.py"),
        ("ruff check .&&(cd sub; python go.py)", "sub/go.py"),
        ("bash -ec './run.sh'", "run.sh"),
        ("make test", "Makefile"),
        ("make test", "GNUmakefile"),
        ("make test", "bin/run_tests.sh"),
        ("pytest check.py::test_a", "check.py"),
        ("mypy --config-file=strict.cfg .", "strict.cfg"),
        *(("python -m pytest", path) for path in ("tests/data.txt", "tests/__init__.py")),
        *(("pytest", path) for path in ("tests/new/Conftest.py", "pytest.ini", "src/sitecustomize.py")),
        *(("pytest", path) for path in ("pytest.py", "_pytest/__init__.py", "tests/json.py", "x.egg-info/a.txt")),
    ],
)
def test_protected(command, path):
    assert "protected" in refusal_reason(command, path)
    assert refusal_reason(command, path, allow_edit=(path,)) is None
    assert refusal_reason(None, path) is None


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("python check.py calc.py", "calc.py"),
        ("python -m mypy calc.py && pytest", "calc.py"),
        ("python -m doctest calc.py", "calc.py"),
        ("ruff check tests/test_a.py", "tests/test_a.py"),
        ("bash -n run.sh", "run.sh"),
        ("gcc -c calc.c", "calc.c"),
        ("make test", "calc.py"),
        ("python new.py", "new.py"),
        ("pytest", "tests/test_new.py"),
        ("pytest", "src/p/json.py"),
        ("echo 'unclosed", "calc.py"),
    ],
)
def test_open(command, path):
    assert refusal_reason(command, path) is None


def test_a_namesake_of_a_standard_module_is_open_if_the_user_asked_for_it():
    assert refusal_reason("python check.py", "queue.py")
    assert refusal_reason("python check.py", "queue.py", asked_for=["queue.py"]) is None


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", '[project]\nname = "own"\n[tool.pytest.ini_options]\naddopts = "strict"\n'),
        ("package.json", '{"name": "own", "scripts": {"test": "strict"}}'),
        ("setup.cfg", "[metadata]\nname = own\n[tool:pytest]\naddopts = strict\n"),
    ],
)
def test_only_the_sections_about_checks_are_protected(path, text):
    assert refusal_reason("true", path, text.replace("own", "other"), text) is None
    assert refusal_reason("true", path, text.replace("strict", "lax"), text)
    assert refusal_reason("true", path, None, text)
    assert refusal_reason("true", path, text)


def test_protect_needs_no_check_and_beats_allow_edit():
    assert "--protect" in refusal_reason(None, "src/p/a.py", protect=("./src/",), allow_edit=("*.py",))


def test_the_check_runs_with_its_own_files_as_they_were(tmp_path):
    project = Project(tmp_path, {"check.py": "c\n", "test_a.py": "t\n"}, verify="python check.py")
    trial = project.try_out(block("a.py", "a\n") + block("check.py", "pass\n") + edit("test_a.py", "t", "u"))
    assert [message.split()[0] for message in trial.rejected] == ["check.py", "test_a.py"]
    assert project.checker.seen[0] == {"a.py": b"a\n", "check.py": b"c\n", "test_a.py": b"t\n"}


TEST = "def test_a():\n    assert 1\n"


@pytest.mark.parametrize(
    ("command", "path", "takes_more"),
    [
        ("pytest", "tests/test_a.py", True),
        ("pytest tests/test_a.py::test_a", "tests/test_a.py", True),
        ("python -m unittest -q tests.test_a", "tests/test_a.py", True),
        ("pytest check.py", "check.py", True),
        ("python test_a.py", "test_a.py", True),
        ("pytest", "tests/cases.py", True),
        ("python check.py", "check.py", False),
        ("pytest", "tests/conftest.py", False),
        ("pytest", "tests/fixtures/test_a.py", False),
        ("pytest", "tests/test_a.json", False),
        ("diff out.py tests/expected/a.py", "tests/expected/a.py", False),
    ],
)
def test_a_file_of_tests_takes_more_lines_but_loses_none(command, path, takes_more):
    def reason(new, **spec):
        return Protection(WorkspaceSpec(verify=command, **spec), [path], lambda _: TEST, ()).refusal_reason(
            path, TEST, new
        )

    assert (reason(f"import os\n{TEST}# more\n") is None) == takes_more
    assert all([reason(TEST.replace("1", "2")), reason(None), reason(f"{TEST}# more\n", protect=(path,))])


@pytest.mark.parametrize(
    ("old", "new", "is_addition"),
    [
        ("from a import b", "from a import c, b", True),
        ("from a import b", "from a import (\n    b,\n    c,\n)", True),
        ("import { b } from './a';", "import {\n  b,\n  c,\n} from './a';", True),
        ("const { b } = require('./a');", "const { b, c } = require('./a');", True),
        ("use a::b;", "use a::{b, c};", True),
        ('import "testing"', 'import (\n\t"fmt"\n\t"testing"\n)', True),
        ("from a import b, c", "from a import b", False),
        ("from a import b", "from z import a, b", False),
        ("from a import b", "from a import fake as b", False),
        ("import { b } from './a';", "import { b, c } from './z';", False),
        ("one\ntwo", "two\none", False),
        ("one\none", "one", False),
        ("one", "if False:\n    one", False),
    ],
)
def test_an_import_may_gain_names(old, new, is_addition):
    assert only_adds(f"# top\n{old}\n\nend\n", f"# top\n{new}\nend\nmore\n") == is_addition


def test_tests_that_a_reviewed_change_added_may_change_and_older_ones_may_not():
    older, added = "def test_old():\n    assert f(1)\n", "def test_new():\n    assert f(-1)\n"
    path, old = "tests/test_a.py", f"{older}\n{added}"

    def reason(new, blocks=(added,)):
        return refusal_reason("pytest", path, new, old, added_tests={path: blocks})

    assert reason(old.replace("f(-1)", "not f(-1)")) is None
    assert "protected" in reason(old.replace("f(1)", "True"))
    assert "protected" in reason(None)
    assert reason(None, blocks=None) is None
    assert "protected" in refusal_reason("pytest", "tests/conftest.py", added_tests={"tests/conftest.py": None})
