"""Splits source code into whole definitions by its indentation, which needs no parser for each language."""

import re
from collections.abc import Iterator
from itertools import pairwise

from crossfire.text.compression.passages import LINE_BREAKS, LONGEST, LONGEST_DEFINITION, SHORTEST, Passage, Span, cut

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
