"""Markdown code fences: where they are, and which one holds a given piece of text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_FENCE_LINE = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)([^`\n]*+)$", re.MULTILINE)
_OPENER = re.compile(r"(?:`{3,}+|~{3,}+)[ \t]*+(?:json[c5]?|javascript|js|text)?|`", re.IGNORECASE)
_CLOSER = re.compile(r"\s*+(?:`++|~{3,}+)[ \t\r]*+(?=\n|\Z)")
_QUOTE = re.compile(
    r"""^\s*+(`{3,}+|~{3,}+)|(\"{3}|'{3})|(?<!<)<<[-~]?['"]?([A-Z_]{3,}+)['"]?(?=$| [>|])|[=(,:] ?(`)[^`]*+$"""
)


@dataclass(frozen=True)
class Fence:
    start: int
    end: int
    body: str
    closed: bool


def fences(text: str) -> Iterator[Fence]:
    """The outermost fenced blocks, in order."""
    opener = None
    for line in _FENCE_LINE.finditer(text):
        if opener is None:
            opener = line
        elif line[1].startswith(opener[1]) and not line[2].strip():
            yield Fence(opener.start(), line.end(), text[opener.end() + 1 : line.start()], closed=True)
            opener = None
    if opener:
        yield Fence(opener.start(), len(text), text[opener.end() + 1 :], closed=False)


def in_fence(text: str, position: int) -> bool:
    return any(not fence.closed for fence in fences(text[:position]))


def quoted_lines(lines: Sequence[str]) -> set[int]:
    """The indexes of those in a fence, a string of several lines or a here-document, with its first and last."""
    quoted, closer = set(), ""
    for at, line in enumerate(lines):
        if closer:
            quoted.add(at)
            if closer in line:
                closer = ""
            continue
        opening = _QUOTE.search(line)
        if not opening:
            continue
        mark = opening[opening.lastindex or 0]
        if mark not in line[opening.end() :]:
            quoted.add(at)
            closer = mark
    return quoted


def with_fence(text: str, start: int, end: int) -> tuple[int, int]:
    """The span, widened to a fence or to backticks that hold nothing else."""
    before = text[:start].rstrip()
    line_start = before.rfind("\n") + 1
    if _OPENER.fullmatch(before[line_start:].strip()) and not in_fence(text, line_start):
        closer = _CLOSER.match(text, end)
        if closer:
            return line_start, closer.end()
        if not text[end:].strip():
            return line_start, end
    return start, end


def fence_for(text: str) -> str:
    """Backticks that nothing in the text can close."""
    longest = max((len(ticks) for ticks in re.findall("`+", text)), default=0)
    return "`" * max(3, longest + 1)


def trim(text: str) -> str:
    """Drops the blank lines around a text, but not the indentation of its first line."""
    first = len(text) - len(text.lstrip())
    return text[text.rfind("\n", 0, first) + 1 :].rstrip()


def cut_out(text: str, start: int, end: int) -> str:
    return "\n\n".join(side for side in (trim(text[:start]), trim(text[end:].lstrip(" \t"))) if side)
