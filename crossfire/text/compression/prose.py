"""Splits prose at its headings, pages, paragraphs and sentences, and tables at their rows."""

import re
from collections.abc import Iterator

from crossfire.text.compression.code import split_code
from crossfire.text.compression.passages import LINE_BREAKS, LONGEST, PROSE_BREAKS, SHORTEST, Passage, Span, cut

PAGE = re.compile(r"^\[page \d+\]\r?$", re.MULTILINE)

_LANDMARK = re.compile(
    r"^(?:(?P<fence>(?P<ticks>`{3,}+|~{3,4}+)[^`~\n]*+\n(?:.*+\n)*?(?:(?P=ticks)[`~]*+[ \t\r]*+$|.*+\Z))"
    r"|(?P<page>\[page \d+\]\r?$)"
    r"|(?P<heading>(?:#{2,6}|(?<![^\n\]]\n)#) .{1,160}+$"  # a single # straight after text is more often a comment
    r"|\d{1,2}(?:\.\d{1,2})+\.? [A-Z][^.\n]{2,70}+$"
    r"|(?:[=*#-]{3,}+\n)?[\w\"].{0,120}+\n(?:={3,}+|-{3,}+|~{3,}+|\^{3,}+|\*{3,}+)\r?$)"
    r"|(?P<blank>[ \t\r]*+\n\s*(?<=\n)|\r?\n))",
    re.MULTILINE,
)
_TABLE_HEADER = re.compile(r"\|.{1,400}\n\|[ :|-]+$", re.MULTILINE)
_SHORTEST_SECTION = 60  # characters; less than this runs on into the next section


def split_prose(text: str) -> Iterator[Passage]:
    held: Passage | None = None
    for passage, opens in _blocks(text):
        if held is None:
            held = passage
            continue
        size = held.end - held.start
        if size < _SHORTEST_SECTION or (not opens and size < SHORTEST and passage.end - held.start <= LONGEST):
            held = passage._replace(start=held.start, context_lines=(*held.context_lines[:1], *passage.context_lines))
        else:
            yield held
            held = passage
    if held:
        yield held


def split_rows(text: str) -> Iterator[Passage]:
    """Rows of CSV and the like, which mean little without the first."""
    first = text.find("\n", 0, LONGEST)
    header = ((0, first),) if first > 0 else ()
    return (Passage(*span, header, is_code=True) for span in cut(text, (0, len(text)), LINE_BREAKS))


def _blocks(text: str) -> Iterator[tuple[Passage, bool]]:
    """Pieces that cover the text, each with whether it opens a section or a page."""
    heading: tuple[Span, ...] = ()
    title, start, opens = "", 0, False
    for mark in _LANDMARK.finditer(text):
        end = mark.end() if mark["blank"] else mark.start()
        for passage in _paragraph(text, (start, end), heading, title):
            yield passage, opens
            opens = False
        start = end
        if mark["fence"]:
            start = mark.end()
            for passage in split_code(text, mark.span(), whole=True):
                yield passage._replace(context_lines=heading + passage.context_lines, title=title), False
        elif mark["heading"]:
            heading, title, opens = (mark.span(),), mark["heading"], True
        elif mark["page"]:
            opens = True
    for passage in _paragraph(text, (start, len(text)), heading, title):
        yield passage, opens
        opens = False


def _paragraph(text: str, span: Span, heading: tuple[Span, ...], title: str) -> Iterator[Passage]:
    table = _TABLE_HEADER.match(text, *span)
    context_lines = (*heading, table.span()) if table else heading
    return (Passage(*piece, context_lines, title) for piece in cut(text, span, PROSE_BREAKS))
