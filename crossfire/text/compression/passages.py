"""Passages, and the cutting of text that has no structure left to follow."""

import re
from collections.abc import Iterator
from typing import NamedTuple

Span = tuple[int, int]

SHORTEST = 250  # characters; shorter neighbours are joined
LONGEST = 800  # longer prose is cut
LONGEST_DEFINITION = 4000  # code up to this size stays in one piece


class Passage(NamedTuple):
    """A stretch of a document that is ranked as one."""

    start: int
    end: int
    context_lines: tuple[Span, ...] = ()  # lines to show with it: a heading, a table's header, the enclosing class
    title: str = ""  # the heading that it stands under
    defines: tuple[str, ...] = ()  # names of the definitions that it is, or is part of
    is_code: bool = False  # or rows of data: cut between lines, not sentences


_STOP = r"""(?<!\b[A-Z])(?<!\b[DM]r)(?<!\bMrs)(?<!\b[ei]\.[ge])(?<!\bvs)(?<!\bFig)[.!?]["'”’)\]]*"""
SENTENCE_END = rf"(?:(?=[.!?]){_STOP}\s+(?![\sa-z])|[。！？।؟][」』”]?\s*)"
_LINE_END = r"\n"
_LESSER_BREAKS = (r"[}\]],\s*", r"[;,:]\s+|[，、；]", r"\s+", r"[,;>}]")


def _last(*breaks: str) -> tuple[re.Pattern[str], ...]:
    return tuple(re.compile(rf"(?s:.*)(?:{pattern})") for pattern in breaks)


PROSE_BREAKS = _last(r"\n(?=[ \t]*(?:[-*+•|]|\d+[.)]) )", SENTENCE_END, _LINE_END, *_LESSER_BREAKS)
LINE_BREAKS = _last(r"\n\n", _LINE_END, *_LESSER_BREAKS)


def cut(text: str, span: Span, breaks: tuple[re.Pattern[str], ...], longest: int = LONGEST) -> Iterator[Span]:
    """Pieces that cover the span, each ending at the best kind of break that is in reach."""
    start, end = span
    while end - start > longest:
        found = (pattern.match(text, start + longest // 4, start + longest) for pattern in breaks)
        # A match at the window's edge has not seen what follows it.
        stop = next((match.end() for match in found if match and match.end() < start + longest), start + longest)
        yield start, stop
        start = stop
    if start < end:
        yield start, end


def trim(text: str, span: Span) -> Span:
    """The span without the blank space around it; a first line keeps its indentation."""
    start, end = span
    piece = text[start:end].rstrip()
    blank = len(piece) - len(piece.lstrip())
    return start + piece.rfind("\n", 0, blank) + 1, start + len(piece)
