"""Plain tables. On a narrow terminal they are laid out anew, and lose nothing; in a pipe a row is always one line."""

import os
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import TextIO
from unicodedata import east_asian_width

Rows = Sequence[Sequence[str]]
ENDLESS = 1_000_000
LEAST_PROSE = 30  # columns; with fewer, it goes under its row


def width_of(stream: TextIO) -> int:
    if (told := os.environ.get("COLUMNS", "")).isdecimal() and int(told):
        return int(told)
    with suppress(OSError, ValueError, AttributeError):
        return os.get_terminal_size(stream.fileno()).columns or ENDLESS
    return ENDLESS


def columns(rows: Rows, left: int, width: int = ENDLESS) -> list[str]:
    """The first row is the heading. The first `left` columns go to the left, and the rest, figures, to the right."""
    fitting = (lines for lines in _layouts(rows, left, width) if _widest(lines) <= width)
    return next(fitting, None) or _records(rows, left, width)


def with_prose(rows: Rows, width: int) -> list[str]:
    """The last column is words, of which the start will do."""
    heads = [row[:-1] for row in rows]
    lines = columns(heads, len(heads[0]))
    if (room := width - (start := _widest(lines) + 2)) >= LEAST_PROSE:
        return [(_padded(line, start) + _cut(row[-1], room)).rstrip() for line, row in zip(lines, rows, strict=True)]
    if _widest(lines) <= width:
        blocks = [[line] for line in lines]
    else:
        blocks = [[], *([row[0], *_wrapped(", ".join(filter(None, row[1:])), width)] for row in heads[1:])]
    under = [[], *([f"  {_cut(row[-1], width - 2)}"] * bool(row[-1]) for row in rows[1:])]
    return [line for block, words in zip(blocks, under, strict=True) for line in block + words]


def _layouts(rows: Rows, left: int, width: int) -> Iterator[list[str]]:
    yield _aligned(rows, left, "  ")
    if left > 1 and len(rows[0]) > 2:  # the first column becomes headings
        rest = [row[1:] for row in rows]
        for gap in ("  ", " "):
            head, *lines = _aligned(rest, left - 1, gap)
            yield [f"  {head}", *_grouped(rows[1:], [[line] for line in lines])]
        if left == 2:
            head_lines, *blocks = _folded(rest, width - 2)
            yield [*(f"  {line}" for line in head_lines), *_grouped(rows[1:], blocks)]
    elif left == 1 and len(rows[0]) > 1:
        yield [line for block in _folded(rows, width) for line in block]


def _aligned(rows: Rows, left: int, gap: str) -> list[str]:
    widths = list(map(_widest, zip(*rows, strict=True)))
    cells = [[_padded(cell, widths[at], is_left=at < left) for at, cell in enumerate(row)] for row in rows]
    return [gap.join(row).rstrip() for row in cells]


def _grouped(rows: Rows, blocks: Sequence[list[str]]) -> Iterator[str]:
    for heading, group in groupby(zip(rows, blocks, strict=True), lambda pair: pair[0][0]):
        yield heading
        yield from (f"  {line}" for _, block in group for line in block)


def _folded(rows: Rows, width: int) -> list[list[str]]:
    """A name that is too long for its column has a line to itself."""
    figures = _aligned([row[1:] for row in rows], 0, "  ")
    room = max(2, width - _widest(figures))
    return [
        [_padded(row[0], room) + line] if _size(row[0]) < room else [row[0], " " * room + line]
        for row, line in zip(rows, figures, strict=True)
    ]


def _records(rows: Rows, left: int, width: int) -> list[str]:
    lines = []
    for name, *rest in rows[1:] if left < len(rows[0]) else rows:
        figures = [f"{label} {cell}" for label, cell in zip(rows[0][left:], rest[left - 1 :], strict=True)]
        lines += [name, *_wrapped(", ".join([*rest[: left - 1], *figures]), width)]
    return lines


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, max(width, 10), initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)


def _size(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(char) in "WF") for char in text)


def _widest(texts: Sequence[str]) -> int:
    return max(map(_size, texts), default=0)


def _padded(text: str, width: int, *, is_left: bool = True) -> str:
    space = " " * (width - _size(text))
    return text + space if is_left else space + text


def _cut(text: str, width: int) -> str:
    while _size(text) > max(1, width):
        text = text[:-2] + "…"
    return text
