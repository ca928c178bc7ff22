"""Outside text as rows of a given width. It is never markup, and its control characters are replaced."""

import io
from functools import cache, lru_cache

from rich.console import Console
from rich.text import Text

from crossfire.text.phrases import one_line
from crossfire.views.result import render_result
from crossfire.views.words import harmless

LONGEST_MARKDOWN = 40_000  # characters; a longer text would hold up the run while it is laid out
LONGEST_LINE = 4000  # a line is wrapped in pieces of this size, so that only its last one is wrapped anew as it grows
COLOURS = ("cyan", "magenta", "yellow", "green", "blue", "bright_red")
BAR = "▎ "


def row(*parts: str | tuple[str, str] | Text) -> Text:
    """One row, from texts and pairs of a text and its style."""
    made = Text(no_wrap=True, end="")
    for part in parts:
        if isinstance(part, Text):
            made.append_text(part)
        else:
            text, style = (part, "") if isinstance(part, str) else part
            made.append(harmless(text).replace("\n", " ").replace("\t", " "), style)
    return made


def cut(text: Text, width: int) -> Text:
    shorter = text.copy()
    shorter.truncate(max(1, width), overflow="ellipsis")
    return shorter


def spread(left: Text, right: Text, width: int, filler: str = " ") -> Text:
    """The left side gives way."""
    left = cut(left, width - right.cell_len - 1)
    return row(left, (filler * max(1, width - left.cell_len - right.cell_len), "dim"), right)


def label(text: str, length: int = 40) -> str:
    return harmless(one_line(text, length))


def wrapped(text: str, width: int, style: str = "", margin: tuple[str, str] = ("", "")) -> list[Text]:
    """`margin` opens every row, in its own style."""
    rows: list[Text] = []
    for line in harmless(text).split("\n"):
        for start in range(0, len(line) or 1, LONGEST_LINE):
            rows += _wrapped_line(line[start : start + LONGEST_LINE], width, style, margin)
    return rows


def markdown(text: str, width: int, margin: tuple[str, str]) -> list[Text]:
    if len(text) > LONGEST_MARKDOWN:
        return wrapped(text, width, "", margin)
    page = io.StringIO()
    room = max(8, width - len(margin[0]))
    render_result(text, Console(file=page, width=room, height=25, color_system="256", legacy_windows=False))
    return [row(margin, line) for line in Text.from_ansi(page.getvalue().strip("\n")).split(allow_blank=True)]


@lru_cache(maxsize=4096)
def _wrapped_line(line: str, width: int, style: str, margin: tuple[str, str]) -> tuple[Text, ...]:
    pieces = Text(line).wrap(_console(), max(8, width - len(margin[0])), overflow="fold", tab_size=4)
    return tuple(row(margin, (piece.plain, style)) for piece in pieces)


@cache
def _console() -> Console:
    return Console(file=io.StringIO())
