"""Splits code, prose and tables into passages."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from crossfire.text.sentences import SENTENCE_END

Span = tuple[int, int]

SHORTEST = 250  # characters; shorter neighbours are joined
LONGEST = 800  # longer prose is cut
LONGEST_DEFINITION = 4000  # code up to this size stays in one piece


_LINE = re.compile(r"^([ \t]*+)(\S.*)", re.MULTILINE)
_CONTINUES = re.compile(r"[)\]}]|</|#\s*(?:if|el|endif)|(?:end|else|elif|except|catch|finally|fi|done|esac|where)\b")
_LABEL = re.compile(r"\w+:\s*$")
_LEADS_IN = ("@", "#", "//", "/*", "*", "--", "template")
_LONG_QUOTES = re.compile(r"\"\"\"|'''")
_DEFINITION = re.compile(
    r"(?:[\w()]+ ){0,4}?(?:def|class|function|fn|func|fun|sub|struct|enum|trait|interface|type|module|impl)"
    r"\*? +(?:\([^()]*\) *)?(\w+)"
    r"|(?:export )?(?:const|let|var) (\w+)"
    r"|([A-Z_][A-Z\d_]+)(?:: [^=]+)? = "
    r"|(?:\w+\.)*(\w+) ?[:=] (?:async )?(?:function\b|\([^()]*\) =>)"
    r"|(?!(?:if|for|while|switch|return|with|assert|raise|await|else)\b)"
    r"(?:[\w:<>,*&\[\]]+ +){0,6}[*&]*([\w:]+)\([^;]*\)[\w ,:<>]*\{\s*$"
    r"|(?:(?:static|void|int|char|bool|unsigned|public|private|protected) [\w<>*&\[\] ]*?)(\w+)\([^;]*$"
)
_DEEPEST = 6
_CODE_LINE = re.compile(
    r"[;{}]\s*$|^\s*(?:def|class|import|from \S+ import|return|#include|func|fn)\b|^\s*[\w.\[\]]+ [+:]?= ", re.MULTILINE
)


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


class Passage(NamedTuple):
    """A stretch of a document that is ranked as one."""

    start: int
    end: int
    context_lines: tuple[Span, ...] = ()  # lines to show with it: a heading, a table's header, the enclosing class
    title: str = ""  # the heading that it stands under
    defines: tuple[str, ...] = ()  # names of the definitions that it is, or is part of
    is_code: bool = False  # or rows of data: cut between lines, not sentences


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


def looks_like_code(text: str) -> bool:
    middle = len(text) // 2
    lines = [line[:200] for at in (0, middle) for line in text[at : at + 8000].split("\n") if line.strip()]
    return len(lines) > 4 and sum(1 for line in lines if _CODE_LINE.search(line)) > len(lines) / 5


def split_code(text: str, span: Span, whole: bool = False) -> Iterator[Passage]:
    """With `whole`, a span of modest size is not looked into."""
    if whole and span[1] - span[0] <= LONGEST_DEFINITION:
        return iter([Passage(*span, is_code=True)])
    return _split(text, Passage(*span, is_code=True), span[0], 0)


def _split(text: str, outer: Passage, body: int, depth: int) -> Iterator[Passage]:
    """Covers `outer`, splitting between the statements that begin at `body` or later."""
    statements = _statements(text, body, outer.end) if depth < _DEEPEST else []
    if not statements:
        yield from (outer._replace(start=a, end=b) for a, b in cut(text, (outer.start, outer.end), LINE_BREAKS))
        return
    held = outer._replace(end=statements[0][0])
    for (start, head), (end, _) in pairwise([*statements, (outer.end, (0, 0))]):
        name = _defined_name(text, head)
        unit = Passage(start, end, outer.context_lines, "", outer.defines + name, is_code=True)
        is_long = end - start > (LONGEST_DEFINITION if name else 2 * LONGEST)
        if not name and not is_long and held.defines == outer.defines and held.end - held.start < SHORTEST:
            held = held._replace(end=end)
            continue
        if held.start < held.end:
            yield held
        held = unit
        if is_long:
            header = (head,) if head[1] - head[0] <= 200 else ()
            yield from _split(text, unit._replace(context_lines=unit.context_lines + header), head[1], depth + 1)
            held = outer._replace(start=end, end=end)
    if held.start < held.end:
        yield held


def _statements(text: str, start: int, end: int) -> list[tuple[int, Span]]:
    """For each outermost statement: where its comments and decorators start, and its first line proper."""
    found: list[tuple[int, Span]] = []
    level: int | None = None
    lead_in: int | None = None
    open_quote = ""
    for line in _LINE.finditer(text, start, end):
        indent, content = len(line[1]), line[2]
        quoted = open_quote
        if '"""' in content or "'''" in content:
            open_quote = _still_open(content, open_quote)
        if quoted or (level is not None and indent > level) or _continues(text, line):
            continue
        if content.startswith(_LEADS_IN):
            lead_in = line.start() if lead_in is None else lead_in
            continue
        level = indent
        found.append((line.start() if lead_in is None else lead_in, line.span()))
        lead_in = None
    return found


def _continues(text: str, line: re.Match[str]) -> bool:
    content = line[2].rstrip()
    before = text[max(0, line.start() - 8) : line.start()].rstrip()
    if content == "{":  # opens a function's body, unless it opens an item of a list
        return not before.endswith((",", "["))
    if _LABEL.match(content):  # a label in C, unless it is a key in YAML or Python's `try:`
        return before.endswith((";", "{", "}"))
    return _CONTINUES.match(content) is not None


def _still_open(line: str, open_quote: str) -> str:
    for mark in _LONG_QUOTES.finditer(line):
        if mark[0] == open_quote:
            open_quote = ""
        elif not open_quote and line[mark.start() - 1 : mark.start()] not in ("'", '"'):
            open_quote = mark[0]
    return open_quote


def _defined_name(text: str, line: Span) -> tuple[str, ...]:
    match = _DEFINITION.match(text[line[0] : min(line[1], line[0] + 200)].lstrip())
    return (next(filter(None, match.groups())).rpartition(":")[2],) if match else ()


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
