"""Keeps a candidate from passing by changing the files that make up the check."""

import configparser
import json
import posixpath
import re
import shlex
import sys
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby, pairwise
from typing import Any

from crossfire.domain.errors import UsageError
from crossfire.domain.results import WorkspaceSpec
from crossfire.tools.workspace.frozen import folded, parents

_WRAPPERS = re.compile(r"env|time|timeout|nice|exec|command|xvfb-run|npx|uvx|uv|poetry|pdm|pipenv|hatch|bundle|run")
_SHELL_WORDS = frozenset({"if", "then", "else", "do", "!", "{"})
_SHELLS = re.compile(r"(?:ba|da|z|k)?sh|source|\.")
_INTERPRETERS = re.compile(r"(?:python|pypy)[\d.]*|py|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|Rscript|coverage")
_RUNNERS = re.compile(r"py\.?test|unittest|nose2|jest|vitest|mocha|rspec|bats|phpunit|prove|diff|cmp")
_LINTERS = re.compile(
    r"ruff|flake8|pylint|pyflakes|pycodestyle|mypy|pyright|black|isort|bandit|py_compile|compileall|codespell|eslint"
    r"|prettier|biome|tsc|shellcheck|yamllint|markdownlint|rubocop|gofmt|rustfmt|golangci-lint"
)
_VALUED_FLAGS = frozenset({"-W", "-X", "-o", "--with", "--extra", "--group", "--python", "--project"})
_CONFIG_FLAGS = frozenset({"--config", "--config-file", "--rcfile", "--require", "--import"})
_SHORT_CONFIG_FLAGS = frozenset({"-c", "-f", "--file"})  # to a compiler, these name sources
_SYNTAX_ONLY = re.compile(r"(?:ba|da|z|k)?sh -n|node (?:-c|--check)|(?:ruby|perl) -w?c|php -l")
_CHECK_LIKE = re.compile(r"(?i)(?:^|[/_.-])(?:test|check|verify|lint|ci|expected)s?(?:[_.-][^/]*)?$")
_TASK_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
}

_TESTS = """
    tests/ test/ __tests__/ __snapshots__/ __mocks__/ testdata/ /spec/ test_*.* *_test.* *_tests.* test.* tests.*
    *.test.* *.spec.* *_spec.rb *_spec.lua *.bats *Test.java *Tests.java *Test.kt *Tests.cs *Test.php
"""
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
_RUNNER_MODULES = "pytest _pytest py pluggy iniconfig packaging pygments coverage hypothesis xdist tox nox mypy ruff"


class CheckCommand:
    def __init__(self, command: str, files: Collection[str], read: Callable[[str], str]) -> None:
        self.scripts: set[str] = set()  # with the settings that it names; a task file need not exist
        self.modules: set[str] = set()  # that it runs with `python -m`
        self.import_roots = {"", "src"}
        self.only_lints = True
        self._files, self._read, self._folder = files, read, ""
        self._take_line(command)

    def _take_line(self, line: str) -> None:
        for words in _simple_commands(line):
            self._take_command(_unwrapped(words))

    def _take_command(self, words: list[str]) -> None:
        if not words or _SYNTAX_ONLY.fullmatch(" ".join(words[:2])):
            return
        program, arguments = posixpath.basename(words[0]), words[1:]
        if program == "cd" and arguments:
            self._folder = self._path(arguments[0])
            self.import_roots |= {self._folder, self._path("src")}
        elif _SHELLS.fullmatch(program) and (inner := _value_of(r"-[a-z]*c", arguments)):
            self._take_line(inner)
        elif _INTERPRETERS.fullmatch(program) and (module := _value_of("-m", arguments)):
            self.modules.add(module.partition(".")[0])
            self._take_module(module)
            self._take_command(arguments[arguments.index("-m") + 1 :])
        else:
            self.only_lints &= bool(_LINTERS.fullmatch(program))
            if "/" in words[0]:
                self._take_script(words[0])
            self._take_arguments(program, arguments)

    def _take_arguments(self, program: str, arguments: list[str]) -> None:
        split = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
        is_known = program in _TASK_FILES or _RUNNERS.fullmatch(program) or _LINTERS.fullmatch(program)
        for flag, value in pairwise(split):
            if flag in _CONFIG_FLAGS or (is_known and flag in _SHORT_CONFIG_FLAGS):
                self._take_script(value)
        if _SHELLS.fullmatch(program) or _INTERPRETERS.fullmatch(program):
            operands = _unwrapped(arguments)
            self._take_script(next((word for word in operands[:2] if self._path(word) in self._files), ""))
        elif _RUNNERS.fullmatch(program) and "--doctest-modules" not in arguments:
            for word in arguments:
                self._take_script(word.partition("::")[0])
                if program == "unittest":
                    self._take_module(word)
        elif program in ("npm", "yarn", "pnpm") and (manifest := self._path("package.json")) in self._files:
            self._follow(manifest)
        for name in _TASK_FILES.get(program, ()):
            name = posixpath.join(_value_of("-C", arguments) or "", name)
            self._take_script(name)
            self.scripts.add(self._path(name))

    def _take_module(self, module: str) -> None:
        for root in ("", "src/"):
            for ending in (".py", "/__main__.py"):
                self._take_script(root + module.replace(".", "/") + ending)

    def _take_script(self, word: str) -> None:
        if (path := self._path(word)) in self._files and path not in self.scripts:
            self.scripts.add(path)
            self.import_roots.add(posixpath.dirname(path))
            self._follow(path)

    def _follow(self, path: str) -> None:
        """A script also names the code under test, so only what is named like a check counts as part of it."""
        for word in set(re.findall(r"[\w./-]+", self._read(path))):
            if _CHECK_LIKE.search(word):
                self._take_script(word)

    def _path(self, word: str) -> str:
        path = posixpath.normpath(posixpath.join(self._folder, word))
        if path.startswith("/"):  # it may be the workspace's own file, by its full name
            return max((file for file in self._files if path.endswith(f"/{file}")), key=len, default=path)
        return "" if path == "." else path


def _simple_commands(line: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(line.replace("\\\n", " "), posix=True, punctuation_chars="();|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r<", True, ""
    try:
        words = list(lexer)
    except ValueError:
        words = line.split()
    for is_separator, group in groupby(words, lambda word: bool(word) and not word.strip("();|&\n")):
        if not is_separator:
            yield list(group)


def _unwrapped(words: list[str]) -> list[str]:
    """Without what comes before the program: variables, wrappers such as `uv run`, and their flags."""
    for at, word in enumerate(words):
        is_lead = word in _SHELL_WORDS or _WRAPPERS.fullmatch(word) or re.match(r"-|\w+=|[\d.]*\d[smh]?$", word)
        if not is_lead and not (at and words[at - 1] in _VALUED_FLAGS):
            return words[at:]
    return []


def _value_of(flag: str, arguments: list[str]) -> str | None:
    """Of a flag that belongs to the program itself, and not to a script that it runs."""
    for word, following in pairwise(arguments):
        if re.fullmatch(flag, word):
            return following
        if re.search(r"\.(?:py|sh|js)$", word):
            break
    return None


class Protection:
    def __init__(
        self, spec: WorkspaceSpec, files: Collection[str], read: Callable[[str], str], asked_for: Collection[str]
    ) -> None:
        """`asked_for` holds the files that the user's task names."""
        self._files, self._asked_for = files, asked_for
        self._protected, self._allowed = globs(spec.protect, "--protect"), globs(spec.allow_edit, "--allow-edit")
        self._is_test, self._is_setting = globs(_TESTS.split()), globs(_SETTINGS.split())
        self._check = CheckCommand(spec.verify, files, read) if spec.verify else None
        self._test_folders = {posixpath.dirname(path) for path in files if self._check and self._is_test(path)}

    def refusal_reason(self, path: str, old: str | None, new: str | None) -> str | None:
        """Why the change may not be made. None stands for a file that does not exist."""
        if self._protected(path):
            return "is protected by --protect"
        if not self._check or self._allowed(path):
            return None
        reason = self._part_in_check(self._check, path, old, new)
        if not reason and old is None:
            reason = self._shadowing(self._check, path, new or "")
        return reason and f"{reason}, so it is protected (see --allow-edit)"

    def _part_in_check(self, check: CheckCommand, path: str, old: str | None, new: str | None) -> str | None:
        name = folded(posixpath.basename(path))
        if name in _SECTIONS or name == "setup.cfg":
            before, after = _sections(name, old), _sections(name, new)
            if changed := [key for key in {**before, **after} if before.get(key) != after.get(key)]:
                return f"sets up the check in `{changed[0]}`"
        elif path in check.scripts:
            return "is part of the check"
        elif self._is_setting(folded(path)):
            return "sets up the check"
        return "is an existing test" if old is not None and not check.only_lints and self._is_test(path) else None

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
        is_package = f"{folder}/__init__.py" in self._files
        if folder in check.import_roots or (folder in self._test_folders and not is_package):
            is_standard = name in sys.stdlib_module_names or name in check.modules
            is_own = path in self._asked_for or f"{module}/__init__.py" in self._files
            if name in (*_RUNNER_MODULES.split(), "unittest", "doctest") or (is_standard and not is_own):
                return f"would take the place of the module `{name}` in the check"
        return None


def globs(patterns: Iterable[str], flag: str = "") -> Callable[[str], bool]:
    """Raises UsageError."""
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in patterns).match_file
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
