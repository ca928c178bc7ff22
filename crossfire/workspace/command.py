"""Reads the check's command line for the files that it runs."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterator
from itertools import groupby, pairwise

_WRAPPERS = re.compile(r"env|time|timeout|nice|exec|command|xvfb-run|npx|uvx|uv|poetry|pdm|pipenv|hatch|bundle|run")
_SHELL_WORDS = frozenset({"if", "then", "else", "do", "!", "{"})
SHELLS = re.compile(r"(?:ba|da|z|k)?sh|source|\.")
INTERPRETERS = re.compile(r"(?:python|pypy)[\d.]*|py|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|Rscript|coverage")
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
TASK_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
}


class CheckCommand:
    def __init__(self, command: str, files: Collection[str], read: Callable[[str], str]) -> None:
        self.scripts: set[str] = set()  # with the settings that it names; a task file need not exist
        self.tests: set[str] = set()  # those of them that it hands to a test runner
        self.modules: set[str] = set()  # that it runs with `python -m`
        self.import_roots = {"", "src"}
        self.only_lints = True
        self._files, self._read, self._folder = files, read, ""
        self._take_line(command)

    def _take_line(self, line: str) -> None:
        for words in simple_commands(line):
            self._take_command(unwrapped(words))

    def _take_command(self, words: list[str]) -> None:
        if not words or _SYNTAX_ONLY.fullmatch(" ".join(words[:2])):
            return
        program, arguments = posixpath.basename(words[0]), words[1:]
        inner = value_of(r"-[a-z]*c", arguments)
        module = value_of("-m", arguments)
        if program == "cd" and arguments:
            self._folder = self._path(arguments[0])
            self.import_roots |= {self._folder, self._path("src")}
        elif SHELLS.fullmatch(program) and inner:
            self._take_line(inner)
        elif INTERPRETERS.fullmatch(program) and module:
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
        is_known = program in TASK_FILES or _RUNNERS.fullmatch(program) or _LINTERS.fullmatch(program)
        for flag, value in pairwise(split):
            if flag in _CONFIG_FLAGS or (is_known and flag in _SHORT_CONFIG_FLAGS):
                self._take_script(value)
        if SHELLS.fullmatch(program) or INTERPRETERS.fullmatch(program):
            operands = unwrapped(arguments)
            self._take_script(next((word for word in operands[:2] if self._path(word) in self._files), ""))
        elif _RUNNERS.fullmatch(program) and "--doctest-modules" not in arguments:
            for word in arguments:
                named = [word.partition("::")[0], *(_files_of(word) if program == "unittest" else ())]
                for name in named:
                    self._take_script(name)
                if program not in ("diff", "cmp"):
                    self.tests.update(map(self._path, named))
        elif program in ("npm", "yarn", "pnpm") and self._path("package.json") in self._files:
            self._follow(self._path("package.json"))
        for name in TASK_FILES.get(program, ()):
            name = posixpath.join(value_of("-C", arguments) or "", name)
            self._take_script(name)
            self.scripts.add(self._path(name))

    def _take_module(self, module: str) -> None:
        for name in _files_of(module):
            self._take_script(name)

    def _take_script(self, word: str) -> None:
        path = self._path(word)
        if path in self._files and path not in self.scripts:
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


def _files_of(module: str) -> list[str]:
    return [root + module.replace(".", "/") + ending for root in ("", "src/") for ending in (".py", "/__main__.py")]


def simple_commands(line: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(line.replace("\\\n", " "), posix=True, punctuation_chars="();|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r<", True, ""
    try:
        words = list(lexer)
    except ValueError:
        words = line.split()
    for is_separator, group in groupby(words, lambda word: bool(word) and not word.strip("();|&\n")):
        if not is_separator:
            yield list(group)


def unwrapped(words: list[str]) -> list[str]:
    """Without what comes before the program: variables, wrappers such as `uv run`, and their flags."""
    for at, word in enumerate(words):
        is_lead = word in _SHELL_WORDS or _WRAPPERS.fullmatch(word) or re.match(r"-|\w+=|[\d.]*\d[smh]?$", word)
        if not is_lead and not (at and words[at - 1] in _VALUED_FLAGS):
            return words[at:]
    return []


def value_of(flag: str, arguments: list[str]) -> str | None:
    """Of a flag that belongs to the program itself, and not to a script that it runs."""
    for word, following in pairwise(arguments):
        if re.fullmatch(flag, word):
            return following
        if re.search(r"\.(?:py|sh|js)$", word):
            break
    return None
