"""Reads a check's output, or a task, for the files, lines and tests that it names."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crossfire.context.chunks import Chunk
from crossfire.context.code.project import Project, Role

_PASSED = re.compile(r"^\s*(?:[✔✓√]|ok\b|PASS\b|--- PASS|=== RUN)|(?:\.\.\. ok|\bPASSED\b.*)$|\|\s+[\d.]+ \||\d%$")
_LINE_NUMBER = r'(?:", line |:\[?|\(| line )(?P<line>\d{1,7})'
_PATH = re.compile(rf"(?<![\w.@~/\\+-])(?P<path>[\w.@~/\\+-]{{1,300}}\.[A-Za-z]\w{{0,9}})\b(?:{_LINE_NUMBER})?")
_QUOTED_PATH = re.compile(rf'File "(?P<path>[^"\n]+){_LINE_NUMBER}')
_JAVA_FRAME = re.compile(r"\bat (?:\S+/)?((?:\w+\.)*)[\w$]+\.[\w$<>]+\((\w+\.\w+:\d+)\)")
_WORD = re.compile(r"\w+")
_TEST_NAME = re.compile(r"\b([Tt]est\w+)|(\w+) (?:stdout ----|\.\.\. FAILED)|\b\w+(?:Tests?|IT)[.#](\w+)")
_MOST_NAMESAKES = 3
_MOST_TESTS = 30


class Place(NamedTuple):
    path: str
    line: int  # 0 for a file as a whole


def without_passes(output: str) -> str:
    """Nor tables of coverage, which name every file."""
    return "\n".join(line for line in output.split("\n") if not _PASSED.search(line[:400]))


def places(project: Project, text: str) -> list[Place]:
    """In the order of the text."""
    text = _JAVA_FRAME.sub(lambda frame: f"at {frame[1].replace('.', '/')}{frame[2]}", text)
    words, found = set(_WORD.findall(text)), []
    for line in text.split("\n"):
        for match in list(_QUOTED_PATH.finditer(line)) or _PATH.finditer(line):
            paths = project.find(match["path"]) or _modules(project, match["path"])
            found += [Place(path, int(match["line"] or 0)) for path in _likeliest(project, paths, words)]
    return list(dict.fromkeys(found))


def failing_tests(project: Project, output: str, files: Sequence[str]) -> list[Chunk]:
    """The tests that the output names, sought first in the files that it names."""
    names = list(dict.fromkeys("".join(groups) for groups in _TEST_NAME.findall(output)))[:_MOST_TESTS]
    words, found = set(_WORD.findall(output)), []
    for name in names:
        holders = project.holders.get(name, ())
        paths = [path for path in files if path in holders] or _likeliest(project, holders, words)
        tests = [chunk for path in paths for chunk in project.chunks(path) if name in chunk.defines]
        found += [test for test in tests if test.owner in words] or tests
    return list(dict.fromkeys([*found, *_by_title(project, output, files)]))[:_MOST_TESTS]


def _by_title(project: Project, output: str, files: Sequence[str]) -> Iterator[Chunk]:
    for path in files:
        if project.roles[path] is not Role.TEST:
            continue
        tests = [chunk for chunk in project.chunks(path) if chunk.within and chunk.within[-1].kind == "test"]
        titled = [test for test in tests if _is_reported(test.within[-1].name, output)]
        yield from [test for test in titled if test.owner in output] or titled


def _is_reported(title: str, output: str) -> bool:
    if title not in output:
        return False
    return bool(re.search(rf"(?m)[●✕✖×›>)-] {re.escape(title)}(?: \(?[\d.]+ ?ms\)?)?:?$", output))


def _modules(project: Project, dotted: str) -> list[str]:
    """For `tests.test_tides.Tides.test_noon`, or Surefire's `DockTest.fills`."""
    parts = dotted.split(".")
    if "/" in dotted or len(parts) > 12:
        return []
    for end in range(len(parts), 0, -1):
        suffixes = []
        if end > 1:
            suffixes.append("py")
        if parts[end - 1][:1].isupper():
            suffixes.append("java")
        for suffix in suffixes:
            found = project.find(f"{'/'.join(parts[:end])}.{suffix}")
            if found:
                return found
    return []


def _likeliest(project: Project, paths: Sequence[str], words: set[str]) -> list[str]:
    """Of files with one name, those whose folders and tests the text names too."""
    if len(paths) < 2:
        return list(paths)
    tests = [set(project.holders.get(word, ())) for word in words if word.lower().startswith("test")]
    merits = [sum(part in words for part in _WORD.findall(path)) + sum(path in of for of in tests) for path in paths]
    most = max(merits)
    best = [path for path, merit in zip(paths, merits, strict=True) if merit == most]
    return best if len(best) <= _MOST_NAMESAKES else []
