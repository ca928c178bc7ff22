"""Tells a change that only adds to a file of tests from one that alters them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_IMPORTS = (
    r"[ \t]*from [\w.]+ import (?P<names>\([^()]*\)|[\w ,]+)",
    r"import (?:type )?(?P<names>(?:[\w$]+, )?\{[^{}]*\}|[\w$]+) from .+",
    r"(?:const|let|var) (?P<names>\{[^{}]*\}) ?= ?require\(.+",
    r"[ \t]*use (?:\w+::)+(?P<names>\{[^;]*\}|\w+);",
    r'import (?P<names>\([^()]*\)|"[^"\n]+"|[\w., ]+)',  # Go, Python
)
_IMPORT = [re.compile(rf"{pattern}[ \t]*(?:#.*)?$", re.MULTILINE) for pattern in _IMPORTS]


class _Statement(NamedTuple):
    text: str
    names: frozenset[str] = frozenset()


def only_adds(old: str, new: str) -> bool:
    """Whether all lines are still there, in order. An import may gain names, and blank lines do not count."""
    lines = iter(map(str.rstrip, new.split("\n")))
    if all(line in lines for line in map(str.rstrip, old.split("\n")) if line):
        return True
    rest = _statements(new)
    return all(any(was.text == now.text and was.names <= now.names for now in rest) for was in _statements(old))


def _import_at(text: str, at: int) -> re.Match[str] | None:
    for pattern in _IMPORT:
        found = pattern.match(text, at)
        if found:
            return found
    return None


def _statements(text: str) -> Iterator[_Statement]:
    """Lines, but an import is one however it is wrapped."""
    text, at = f"{text}\n", 0
    while at < len(text):
        found = _import_at(text, at)
        if found:
            listed = re.sub(r"(?:#|//).*", "", found["names"])
            names = frozenset(name.strip() for name in re.split(r"[,(){}\n]", listed) if name.strip())
            yield _Statement(text[at : found.start("names")] + text[found.end("names") : found.end()].rstrip(), names)
            at = found.end() + 1
        else:
            end = text.index("\n", at)
            line = text[at:end].rstrip()
            if line:
                yield _Statement(line)
            at = end + 1
