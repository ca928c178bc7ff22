"""Follows the check's command through its scripts, to the programs that it runs one after the other."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from crossfire.workspace.command import INTERPRETERS, SHELLS, TASK_FILES, simple_commands, unwrapped, value_of

_DEEPEST = 5  # scripts that run scripts
_MOST_STEPS = 500
# The tools that `context.failures` knows by these names.
_TOOLS = {name: name for name in ("pytest", "unittest", "jest", "vitest", "mocha", "tsc", "mypy", "flake8", "eslint")}
_TOOLS |= {"py.test": "pytest", "ruff": "ruff", "node": "node", "go": "go", "cargo": "cargo"}
_TOOLS |= {"mvn": "surefire", "mvnw": "surefire"}
# Without one of these flags, the tool stops at the first module or target that fails.
_GOES_ON_WITH = {"cargo": ("--no-fail-fast",), "surefire": ("-fae", "--fail-at-end")}
_STOPS_EARLY = re.compile(r"--?fail-?fast|--bail(?:=.*)?")
_SHORT_STOPS = {"unittest": "-f", "mocha": "-b", "jest": "-b"}
_RUN_OTHERS = ("tox", "nox", "just", "task", "rake", "xargs", "find", "turbo", "nx", "lerna", "poe", "invoke", "eval")
_NO_STEPS = ("set", "export", "mkdir", "echo", "}", "unset")


class Step(NamedTuple):
    tool: str  # empty for another program
    may_be_any: bool = False  # it runs programs that are not known here
    may_stop_early: bool = False


_UNKNOWN = Step("", may_be_any=True)


class Steps:
    def __init__(self, command: str, files: Collection[str], read: Callable[[str], str]) -> None:
        self._files, self._read, self._folder = files, read, ""
        self._left = _MOST_STEPS
        self.all = list(self._of_line(command, 0))

    def ends_with(self, tools: Collection[str]) -> bool:
        """Whether a failure that one of these tools names shows that no step was left out, as `b` is in `a && b`."""
        if not self.all:
            return False
        *earlier, last = self.all
        is_named = last.tool in tools or (last.tool == "node" and "tap" in tools)
        is_alone = not any(step.may_be_any or step.tool == last.tool for step in earlier)
        return is_named and is_alone and not last.may_stop_early

    def _of_line(self, line: str, depth: int) -> Iterator[Step]:
        for words in simple_commands(line):
            yield from self._of_command(unwrapped(words), depth)

    def _of_command(self, words: list[str], depth: int) -> Iterator[Step]:
        self._left -= 1
        if depth > _DEEPEST or self._left < 0:
            yield _UNKNOWN
            return
        if not words or words[0] in _NO_STEPS or words[0].isdigit():  # the last is left of `2>&1`
            return
        program, arguments = posixpath.basename(words[0]), words[1:]
        inner = value_of(r"-[a-z]*c", arguments)
        if program == "cd":
            self._folder = self._path(arguments[0]) if arguments else ""
        elif SHELLS.fullmatch(program):
            script = next(iter(unwrapped(arguments)), "")
            if not script.endswith("/activate"):
                yield from self._of_line(inner, depth + 1) if inner else self._of_script(script, depth)
        elif INTERPRETERS.fullmatch(program) and value_of("-m", arguments):
            yield from self._of_command(arguments[arguments.index("-m") + 1 :], depth)
        elif program in _TOOLS:
            yield _step(_TOOLS[program], arguments)
        elif program in ("npm", "yarn", "pnpm"):
            yield from self._of_package_script(arguments, depth)
        elif program == "make":
            yield from self._of_make(arguments, depth)
        elif program.startswith(("python", "pypy")):
            yield self._of_python(arguments)
        elif self._path(words[0]) in self._files:
            yield from self._of_script(words[0], depth)
        else:
            yield _UNKNOWN if program in _RUN_OTHERS or "$" in words[0] else Step("")

    def _of_python(self, arguments: list[str]) -> Step:
        script = self._path(next(iter(unwrapped(arguments)), ""))
        text = self._read(script) if script in self._files else ""
        is_django = posixpath.basename(script) == "manage.py" and "test" in arguments
        if is_django or ("unittest.main(" in text and "failfast" not in text):
            return _step("unittest", arguments)
        return _UNKNOWN

    def _of_script(self, word: str, depth: int) -> Iterator[Step]:
        text = self._read(self._path(word)) if self._path(word) in self._files else ""
        first = text.partition("\n")[0]
        if not text or (first.startswith("#!") and not first.rstrip(" -eux").endswith("sh")):
            yield _UNKNOWN
            return
        yield from self._of_line(re.sub(r"(?m)^\s*#.*", "", text), depth + 1)

    def _of_package_script(self, arguments: list[str], depth: int) -> Iterator[Step]:
        name = next(iter(unwrapped(arguments)), "")
        lines = []
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            scripts = json.loads(self._read(self._path("package.json")))["scripts"]
            passed_on = " ".join(arguments[arguments.index(name) + 1 :])
            lines = [scripts.get(f"pre{name}", ""), f"{scripts[name]} {passed_on}", scripts.get(f"post{name}", "")]
        has_members = any(word in ("-r", "--recursive", "--workspaces", "-ws") for word in arguments)
        if has_members or not lines:
            yield _UNKNOWN
            return
        yield from self._of_line("\n".join(map(str, lines)), depth + 1)

    def _of_make(self, arguments: list[str], depth: int) -> Iterator[Step]:
        files = [path for path in map(self._path, TASK_FILES["make"]) if path in self._files]
        targets = [word for word in arguments if word not in ("-s", "--silent")]
        if not files or not targets or any(word.startswith("-") or "=" in word for word in targets):
            yield _UNKNOWN
            return
        text = self._read(files[0]).replace("\r\n", "\n").replace("\\\n", " ")
        for target in targets:
            rules = re.findall(rf"(?m)^{re.escape(target)} *:(?![:=])([^#\n]*).*\n((?:(?:\t.*|#.*|)(?:\n|\Z))*)", text)
            if len(rules) != 1:
                yield _UNKNOWN
                continue
            needed, recipe = rules[0]
            if needed.strip():
                yield from self._of_command(["make", *needed.split()], depth + 1)
            yield from self._of_line(re.sub(r"(?m)^\t[@+-]*|^\t?#.*", "", recipe), depth + 1)

    def _path(self, word: str) -> str:
        path = posixpath.normpath(posixpath.join(self._folder, word))
        return "" if path == "." else path


def _step(tool: str, arguments: list[str]) -> Step:
    stops = any(_STOPS_EARLY.fullmatch(word) or word == _SHORT_STOPS.get(tool) for word in arguments)
    needs_flag = tool in _GOES_ON_WITH and not any(flag in arguments for flag in _GOES_ON_WITH[tool])
    return Step(tool, may_stop_early=stops or needs_flag)
