"""Plain tables, which Rich aligns. In a pipe a row is always one line.

Rich would fit a narrow terminal by cutting cells or breaking them in mid-word, and then a model's id could not be
copied. So a table that is too wide is laid out anew here, and loses nothing.
"""

import io
import os
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import TextIO

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from crossfire.views.words import harmless

Rows = Sequence[Sequence[str]]
ENDLESS = 1_000_000
GAP = 2
INDENT = "  "
LEAST_PROSE = 30  # columns; with fewer, the prose goes under its row


def width_of(stream: TextIO) -> int:
    """Rich's own answer would be 80 for a pipe, or the width of another stream's terminal."""
    from_environment = os.environ.get("COLUMNS", "")
    if from_environment.isdecimal() and int(from_environment) > 0:
        return int(from_environment)
    with suppress(OSError, ValueError, AttributeError):
        return os.get_terminal_size(stream.fileno()).columns or ENDLESS
    return ENDLESS


def columns(rows: Rows, left: int, width: int = ENDLESS) -> list[str]:
    """The first row is the heading. The first `left` columns go to the left, and the rest, figures, to the right."""
    rows = _cleaned(rows)
    for lines in _layouts(rows, left, width):
        if _widest(lines) <= width:
            return lines
    return _as_records(rows, left, width)


def with_prose(rows: Rows, width: int) -> list[str]:
    """A table whose last column is words, of which the start will do."""
    rows = _cleaned(rows)
    fields = [row[:-1] for row in rows]
    fields_width = sum(_column_widths(fields)) + GAP * (len(fields[0]) - 1)
    prose_width = width - fields_width - GAP
    if prose_width >= LEAST_PROSE:
        return _aligned([[*row[:-1], _cut(row[-1], prose_width)] for row in rows], len(rows[0]))

    heading, *body = _aligned(fields, len(fields[0]))
    fields_fit = _widest([heading, *body]) <= width
    lines = [heading] if fields_fit else []
    for (name, *details, prose), line in zip(rows[1:], body, strict=True):
        if fields_fit:
            lines.append(line)
        else:
            lines += _record(name, [detail for detail in details if detail], width)
        if prose:
            lines.append(INDENT + _cut(prose, width - len(INDENT)))
    return lines


def _cleaned(rows: Rows) -> Rows:
    """A cell is one line, with no control characters."""
    return [[harmless(cell).replace("\n", " ").replace("\t", " ") for cell in row] for row in rows]


def _aligned(rows: Rows, left: int, gap: int = GAP) -> list[str]:
    """One line for each row, however long."""
    table = Table.grid()
    for index, width in enumerate(_column_widths(rows)):
        if index < left:
            table.add_column(justify="left", width=width + gap, no_wrap=True)
        else:  # a left column before it has brought the gap already
            table.add_column(justify="right", width=width + gap if index > left else width, no_wrap=True)
    for row in rows:
        table.add_row(*(Text(cell) for cell in row))  # Rich would read a `str` as markup
    page = io.StringIO()
    Console(file=page, width=ENDLESS, color_system=None, force_terminal=False, force_jupyter=False).print(table)
    return [line.rstrip() for line in page.getvalue().removesuffix("\n").split("\n")]


def _layouts(rows: Rows, left: int, width: int) -> Iterator[list[str]]:
    """Ever narrower ways to show the table."""
    yield _aligned(rows, left)
    if left > 1 and len(rows[0]) > 2:
        titles = [row[0] for row in rows]
        rest = [row[1:] for row in rows]
        for gap in (GAP, 1):
            yield _grouped(titles, [[line] for line in _aligned(rest, left - 1, gap)])
        if left == 2:
            yield _grouped(titles, _with_long_names_above(rest, width - len(INDENT)))
    elif left == 1 and len(rows[0]) > 1:
        yield [line for block in _with_long_names_above(rows, width) for line in block]


def _grouped(titles: Sequence[str], blocks: Sequence[list[str]]) -> list[str]:
    """Puts each row's lines under its title. Rows with the same title share it, and the heading has none."""
    lines = [INDENT + line for line in blocks[0]]
    for title, group in groupby(zip(titles[1:], blocks[1:], strict=True), key=lambda pair: pair[0]):
        lines.append(title)
        for _, block in group:
            lines += [INDENT + line for line in block]
    return lines


def _with_long_names_above(rows: Rows, width: int) -> list[list[str]]:
    """The lines of each row. A name that is too long for the first column gets a line to itself."""
    figures = _aligned([row[1:] for row in rows], 0)
    name_width = max(2, width - _widest(figures))
    blocks = []
    for row, line in zip(rows, figures, strict=True):
        name = row[0]
        if cell_len(name) < name_width:
            blocks.append([name + " " * (name_width - cell_len(name)) + line])
        else:
            blocks.append([name, " " * name_width + line])
    return blocks


def _as_records(rows: Rows, left: int, width: int) -> list[str]:
    """The last resort: each row is a name, with its other cells in a list below. A figure is named by its heading."""
    labels = rows[0][left:]
    body = rows[1:] if labels else rows
    lines = []
    for row in body:
        figures = [f"{label} {cell}" for label, cell in zip(labels, row[left:], strict=True)]
        lines += _record(row[0], [*row[1:left], *figures], width)
    return lines


def _record(name: str, details: Sequence[str], width: int) -> list[str]:
    wrapped = textwrap.wrap(
        ", ".join(details), max(width, 10), initial_indent=INDENT, subsequent_indent=INDENT, break_on_hyphens=False
    )
    return [name, *wrapped]


def _column_widths(rows: Rows) -> list[int]:
    return [_widest(column) for column in zip(*rows, strict=True)]


def _widest(texts: Sequence[str]) -> int:
    return max((cell_len(text) for text in texts), default=0)


def _cut(text: str, width: int) -> str:
    if cell_len(text) <= max(1, width):
        return text
    return set_cell_size(text, max(0, width - 1)).rstrip() + "…"
