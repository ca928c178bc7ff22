"""A chunk, the file that it is part of, and where a text that is too long is best cut."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from crossfire.context.outline import Definition
from crossfire.text.sentences import SENTENCE_END

Span = tuple[int, int]  # offsets of characters

SHORTEST = 250  # characters; shorter neighbours are joined
LONGEST = 800  # longer prose is cut


@dataclass(frozen=True, eq=False)
class File:
    """Lines count from 1, and only "\\n" ends one."""

    path: str
    text: str

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def lines(self, first: int, last: int) -> Span:
        """Without the end of the last line."""
        if last < len(self._line_starts):
            return self._line_starts[first - 1], self._line_starts[last] - 1
        return self._line_starts[first - 1], len(self.text)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(line_end.end() for line_end in re.finditer("\n", self.text))]


@dataclass(frozen=True, eq=False, slots=True)
class Chunk:
    file: File
    start: int
    end: int
    context_lines: tuple[Span, ...] = ()  # lines to show with it: a heading, a table's header, the enclosing class
    title: str = ""  # the heading that it stands under
    defines: tuple[str, ...] = ()
    within: tuple[Definition, ...] = ()  # what it is or is part of, from the outside in
    is_code: bool = False  # or rows of data: cut between lines, not sentences

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    @property
    def first(self) -> int:
        return self.file.line_at(self.start)

    @property
    def last(self) -> int:
        return self.file.line_at(self.end - 1)

    @property
    def owner(self) -> str:
        return self.within[-1].owner if self.within else ""


def _last_of_each(*breaks: str) -> tuple[re.Pattern[str], ...]:
    return tuple(re.compile(rf"(?s:.*)(?:{pattern})") for pattern in breaks)


# Each list has the best kind of break first.
_BEFORE_AN_ITEM = r"\n(?=[ \t]*(?:[-*+•|]|\d+[.)]) )"
_BETWEEN_RECORDS = r"[}\]][,;]?\r?\n|\n(?=[ \t]*- )"
_LESSER_BREAKS = (r"\n", r"[}\]],\s*", r"[;,:]\s+|[，、；]", r"\s+", r"[,;>}]")
PROSE_BREAKS = _last_of_each(_BEFORE_AN_ITEM, SENTENCE_END, *_LESSER_BREAKS)
LINE_BREAKS = _last_of_each(r"\n\r?\n", _BETWEEN_RECORDS, *_LESSER_BREAKS)


def cut(text: str, span: Span, breaks: tuple[re.Pattern[str], ...], longest: int = LONGEST) -> Iterator[Span]:
    """Pieces that cover the span, each ending at the best kind of break that is in reach."""
    start, end = span
    while end - start > longest:
        stop = _best_break(text, start + longest // 4, start + longest, breaks)
        yield start, stop
        start = stop
    if start < end:
        yield start, end


def _best_break(text: str, earliest: int, latest: int, breaks: tuple[re.Pattern[str], ...]) -> int:
    for pattern in breaks:
        match = pattern.match(text, earliest, latest)
        if match and match.end() < latest:  # a match at the window's edge has not seen what follows it
            return match.end()
    return latest


def trim(text: str, span: Span) -> Span:
    """The span without the blank space around it; a first line keeps its indentation."""
    start, end = span
    piece = text[start:end].rstrip()
    blank = len(piece) - len(piece.lstrip())
    return start + piece.rfind("\n", 0, blank) + 1, start + len(piece)
