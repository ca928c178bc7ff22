"""Keeps a candidate from passing by changing the files that make up the check."""

import configparser
import json
import posixpath
import re
import sys
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, cached_property
from typing import Any

from pathspec import GitIgnoreSpec

from crossfire.domain.errors import UsageError
from crossfire.domain.results import WorkspaceSpec
from crossfire.workspace.added_tests import without_altered
from crossfire.workspace.additions import only_adds
from crossfire.workspace.command import CheckCommand
from crossfire.workspace.frozen import folded, parents
from crossfire.workspace.inline_tests import InlineTests
from crossfire.workspace.steps import Steps

_TEST_FOLDERS = "tests/ test/ __tests__/ __snapshots__/ __mocks__/ testdata/ /spec/"
_TEST_NAMES = """
    test_*.* *_test.* *_tests.* test.* tests.* *.test.* *.spec.* *_spec.rb *_spec.lua *.bats *Test.java *Tests.java
    *Test.kt *Tests.cs *Test.php
"""
_TEST_DATA = "testdata/ fixtures/ __fixtures__/ __snapshots__/ snapshots/ golden/ expected/ **/test*/**/data/"
_CODE = re.compile(r".*\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|scala|groovy|rb|php|cs|swift|lua|exs|dart|c|cc|cpp|bats|t)")
_DEFINES_TEST = re.compile(
    r"\bdef test|\b(?:it|test|describe)(?:\.\w+)?(?:\(| ['\"])|#\[(?:\w+::)?test\b|@[Tt]est\b|\bfunc Test|\bTEST\w*\("
    r"|\bfunction test|\[(?:Fact|Test)\]"
)
# A path, a module or a test's name; a program's name, which a new file could share, is none.
_NAMES_TESTS = re.compile(r"[/.]|^test_|_tests?(?:$|_)|Tests?$|^tests$")
# Tools find these by their names, so a new one is as good as a changed one.
_SETTINGS = """
    conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py .coveragerc
    sitecustomize.py usercustomize.py sitecustomize/ usercustomize/ *.pth *.pyc *.dist-info/ *.egg-info/
    .venv/ node_modules/ ruff.toml .ruff.toml .flake8 mypy.ini .mypy.ini .pylintrc pylintrc pyrightconfig.json
    .pre-commit-config.yaml jest.config.* jest.setup.* vitest.config.* vitest.workspace.* vitest.setup.* .mocharc.*
    karma.conf.* playwright.config.* .eslintrc* .eslintignore eslint.config.* .prettierrc* .prettierignore biome.json
    .npmrc .yarnrc* .rspec .rubocop.yml phpunit.xml* .golangci.* .shellcheckrc **/.cargo/config*
"""
_TOOLS = "pytest coverage tox ruff mypy pyright pylint black isort poe hatch.envs pdm.scripts"
_SECTIONS = {
    "pyproject.toml": [*(f"tool.{tool}" for tool in _TOOLS.split()), "project.entry-points.pytest11"],
    "package.json": ["scripts", "jest", "mocha", "ava", "c8", "nyc", "eslintConfig", "prettier"],
    "cargo.toml": ["test", "lib.test", "lib.doctest", "lib.harness", "package.autotests", "lints"],
}
_CFG_SECTIONS = ("tool:pytest", "coverage:", "tox:", "testenv", "flake8", "mypy", "pycodestyle", "pylint")
_DOCTESTS = re.compile(r"(?i)doctest|sybil")
_RUNNER_MODULES = "pytest _pytest py pluggy iniconfig packaging pygments coverage hypothesis xdist tox nox mypy ruff"


class Protection:
    def __init__(
        self, spec: WorkspaceSpec, files: Collection[str], read: Callable[[str], str], asked_for: Collection[str]
    ) -> None:
        """`asked_for` holds the files that the user's task names."""
        self._files, self._read, self._asked_for, self._command = files, read, asked_for, spec.verify or ""
        self._protected, self._allowed = globs(spec.protect, "--protect"), globs(spec.allow_edit, "--allow-edit")
        self._is_test, self._is_setting = is_test_path, globs(_SETTINGS.split())
        self._has_test_name, self._is_data = globs(_TEST_NAMES.split()), globs(_TEST_DATA.split())
        self._added_tests = spec.added_tests
        self._check = CheckCommand(spec.verify, files, read) if spec.verify else None
        self._test_folders = {posixpath.dirname(path) for path in files if self._check and self._is_test(path)}

    def refusal_reason(self, path: str, old: str | None, new: str | None) -> str | None:
        """Why the change may not be made. None stands for a file that does not exist."""
        if self._protected(path):
            return "is protected by --protect"
        if not self._check or self.is_allowed(path):
            return None
        reason = self._part_in_check(self._check, path, old, new)
        if not reason and old is None:
            reason = self._shadowing(self._check, path, new or "")
        return f"{reason}, so it is protected (see --allow-edit)" if reason else None

    @property
    def runs_tests(self) -> bool:
        return bool(self._check and not self._check.only_lints)

    @cached_property
    def steps(self) -> Steps:
        return Steps(self._command, self._files, self._read)

    def is_allowed(self, path: str) -> bool:
        if self._allowed(path):
            return True
        is_added = self._added_tests.get(path, ()) is None and path in self._files
        if not (is_added and self._check) or self._is_setting(folded(path)):
            return False
        return path not in self._check.scripts or path in self._check.tests or self._takes_tests(self._check, path)

    def older_tests(self, path: str, old: str, new: str) -> str:
        """The lines of a test file that must stay: all but those of a reviewed change that `new` alters."""
        return without_altered(self._added_tests.get(path) or (), old, new)

    def inline_tests(self, path: str, old: str | None, new: str | None) -> InlineTests | None:
        """For an existing source file, if the check may run tests inside it."""
        if old is None or not self.runs_tests:
            return None
        if path.endswith(".py") and not (">>>" in f"{old}{new}" and ("doctest" in old or self._may_run_doctests)):
            return None
        return InlineTests(path, old, new)

    @cached_property
    def _may_run_doctests(self) -> bool:
        """Where they are surely not run, they are documentation, which must be free to follow the code."""
        assert self._check
        if not all(step.tool for step in self.steps.all):
            return True
        settings = [
            path
            for path in self._files
            if posixpath.basename(path) in ("pyproject.toml", "setup.cfg")
            or path in self._check.scripts
            or self._is_setting(folded(path))
            or (path.endswith(".py") and self._is_test(path))
        ]
        return any(_DOCTESTS.search(text) for text in (self._command, *map(self._read, settings)))

    def is_source(self, path: str) -> bool:
        """Whether the file is what the check examines, and not a test or another part of it."""
        if not self._check:
            return True
        is_test = self.runs_tests and (self._is_test(path) or path in self._check.tests)
        return not (is_test or path in self._check.scripts or self._is_setting(folded(path)))

    def could_hide_failures(self, changed: Mapping[str, str]) -> set[str]:
        """Of a candidate's files, given with their texts, the tests that the check must also pass without."""
        check = self._check
        if not check:
            return set()
        tests = {path for path in changed if not self.is_source(path) and not self.is_allowed(path)}
        launch = " ".join([self._command, *map(self._read, self._launchers(check))])
        words = {word for word in re.findall(r"[\w./-]+", launch) if _NAMES_TESTS.search(word)}
        words.update(re.findall(r"--test[ =]([\w-]+)", launch))  # cargo
        needed = {path for path in tests if self._is_called_for(path, changed[path], words)}
        old, new = tests.intersection(self._files), tests.difference(self._files)
        if new and not any(self._takes_tests(check, path) for path in self._files):
            return old - needed
        named = {path for path in new if self._has_test_name(posixpath.basename(path)) and not self._is_data(path)}
        helpers = {path for path in new if _CODE.fullmatch(path) and not self._is_data(path)}
        return (old | named | (set() if needed else helpers)) - needed

    def _launchers(self, check: CheckCommand) -> list[str]:
        return [path for path in check.scripts if path in self._files and not self._takes_tests(check, path)]

    def _is_called_for(self, path: str, text: str, words: Collection[str]) -> bool:
        """Whether the check names a file, folder or test that only this change makes."""
        if path in self._files:
            before = set(re.findall(r"\w+", self._read(path)))
            added = set(re.findall(r"\b(?:def|fn|func|void|class) (\w+)", text)) - before
            return any(name in added for name in re.findall(r"\w*[Tt]est\w+", self._command))
        stem = posixpath.splitext(path)[0]
        taken = {step for file in self._files for step in (*parents(file), posixpath.splitext(file)[0])}
        own = [path, *(step for step in (*parents(path), stem) if step not in taken)]
        for word in map(posixpath.normpath, words):
            if any(f"/{name}".endswith((f"/{word}", f"/{word.replace('.', '/')}")) for name in own) and not any(
                f"/{name}".endswith(f"/{word}") for name in (*taken, *self._files)
            ):
                return True
        return False

    def _part_in_check(self, check: CheckCommand, path: str, old: str | None, new: str | None) -> str | None:
        name = folded(posixpath.basename(path))
        if name in _SECTIONS or name == "setup.cfg":
            before, after = _sections(name, old), _sections(name, new)
            changed = [key for key in {**before, **after} if before.get(key) != after.get(key)]
            if changed:
                return f"sets up the check in `{changed[0]}`"
        elif old is not None and self._takes_tests(check, path):
            is_kept = new is not None and only_adds(self.older_tests(path, old, new), new)
            return None if is_kept else "is an existing test, and the change does more than add lines to it"
        elif path in check.scripts:
            return "is part of the check"
        elif self._is_setting(folded(path)):
            return "sets up the check"
        is_used = old is not None and not check.only_lints and self._is_test(path)
        if is_used:
            return "is part of the existing tests"
        inline = self.inline_tests(path, old, new)
        if inline and not inline.are_kept:
            return "holds tests, and the change does more than add lines to them"
        return None

    def _takes_tests(self, check: CheckCommand, path: str) -> bool:
        """Whether an existing file holds tests, and not their data, helpers or settings, or a script that runs them."""
        if check.only_lints or not _CODE.fullmatch(path) or self._is_data(path) or self._is_setting(folded(path)):
            return False
        if path not in check.scripts and self._has_test_name(posixpath.basename(path)):
            return True
        return (self._is_test(path) or path in check.tests) and bool(_DEFINES_TEST.search(self._read(path)))

    def _shadowing(self, check: CheckCommand, path: str, text: str) -> str | None:
        """Python prefers a module beside the script or the tests to an installed one, and a package to a module."""
        if not path.endswith(".py"):
            return None
        module = path.removesuffix(".py").removesuffix("/__init__").removesuffix("/__main__")
        folder, name = posixpath.split(module)
        twin = f"{module}.py"
        if twin in self._files and (twin in check.scripts or self._is_test(twin) or self._is_setting(twin)):
            return f"would take the place of {twin}"
        if path.endswith("/__init__.py") and text.strip() and self._is_test(path):
            above_tests = {step for tests in self._test_folders for step in (*parents(tests), tests)}
            if module in above_tests:
                return "would run before the existing tests"
        if path.endswith("/__main__.py") and f"{module}/__init__.py" in self._files and name not in check.modules:
            return None  # only `python -m` runs it
        is_package = f"{folder}/__init__.py" in self._files
        if folder in check.import_roots or (folder in self._test_folders and not is_package):
            is_standard = name in sys.stdlib_module_names or name in check.modules
            is_own = path in self._asked_for or f"{module}/__init__.py" in self._files
            if name in (*_RUNNER_MODULES.split(), "unittest", "doctest") or (is_standard and not is_own):
                return f"would take the place of the module `{name}` in the check"
        return None


def is_test_path(path: str) -> bool:
    return _test_globs()(path)


@cache
def _test_globs() -> Callable[[str], bool]:
    return globs(f"{_TEST_FOLDERS} {_TEST_NAMES}".split())


def globs(patterns: Iterable[str], flag: str = "") -> Callable[[str], bool]:
    """Raises UsageError."""
    lines = [re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in patterns]
    try:
        return GitIgnoreSpec.from_lines(lines, backend="simple").match_file  # RE2 cannot take every file name
    except (ValueError, re.error) as error:
        raise UsageError(f"{flag} takes a pattern as in .gitignore. {error}.") from None


def _sections(name: str, text: str | None) -> dict[str, Any]:
    """The parts of a shared settings file that bear on checks. A file that cannot be read has none."""
    try:
        if name == "setup.cfg":
            parser = configparser.RawConfigParser(strict=False)
            parser.read_string(text or "")
            return {key: dict(parser[key]) for key in parser.sections() if key.startswith(_CFG_SECTIONS)}
        settings = json.loads(text or "{}") if name.endswith(".json") else tomllib.loads(text or "")
    except (ValueError, RecursionError, configparser.Error):
        return {}
    found = {}
    for dotted in _SECTIONS[name]:
        value = settings
        for key in dotted.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        found[dotted] = value
    return found
