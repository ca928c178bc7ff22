"""Splits prose at its headings, pages and paragraphs."""

import re
from collections.abc import Iterator
from dataclasses import replace

from crossfire.context.chunks.chunk import LONGEST, PROSE_BREAKS, SHORTEST, Chunk, File, Span, cut
from crossfire.context.chunks.code import split_code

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
_LONGEST_FENCE = 4000  # characters; a longer one is split as code


def split_prose(file: File) -> Iterator[Chunk]:
    held: Chunk | None = None
    for chunk, opens_section in _blocks(file):
        if held is None:
            held = chunk
            continue
        size = held.end - held.start
        can_join = not opens_section and size < SHORTEST and chunk.end - held.start <= LONGEST
        if size < _SHORTEST_SECTION or can_join:
            context_lines = (*held.context_lines[:1], *chunk.context_lines)
            held = replace(chunk, start=held.start, context_lines=context_lines, defines=held.defines + chunk.defines)
        else:
            yield held
            held = chunk
    if held:
        yield held


def _blocks(file: File) -> Iterator[tuple[Chunk, bool]]:
    """Pieces that cover the text, each with whether it opens a section or a page."""
    heading: tuple[Span, ...] = ()
    title, start, opens = "", 0, False
    for mark in _LANDMARK.finditer(file.text):
        end = mark.end() if mark["blank"] else mark.start()
        for chunk in _paragraph(file, (start, end), heading, title):
            yield chunk, opens
            opens = False
        start = end
        if mark["fence"]:
            start = mark.end()
            for chunk in _fence(file, mark.span()):
                yield replace(chunk, context_lines=heading + chunk.context_lines, title=title), False
        elif mark["heading"]:
            heading, title, opens = (mark.span(),), mark["heading"], True
        elif mark["page"]:
            opens = True
    for chunk in _paragraph(file, (start, len(file.text)), heading, title):
        yield chunk, opens
        opens = False


def _paragraph(file: File, span: Span, heading: tuple[Span, ...], title: str) -> Iterator[Chunk]:
    table = _TABLE_HEADER.match(file.text, *span)
    context_lines = (*heading, table.span()) if table else heading
    for start, end in cut(file.text, span, PROSE_BREAKS):
        yield Chunk(file, start, end, context_lines, title)


def _fence(file: File, span: Span) -> list[Chunk]:
    if span[1] - span[0] <= _LONGEST_FENCE:
        return [Chunk(file, *span, is_code=True)]
    return list(split_code(file, span))
