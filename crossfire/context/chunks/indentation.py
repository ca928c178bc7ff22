"""The outline of code that no grammar covers, read from its indentation and the first line of each statement."""

import re
from collections.abc import Iterator

from crossfire.context.chunks.chunk import SHORTEST, File, Span, trim
from crossfire.context.outline import Definition, Kind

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
_CLASS = re.compile(r"(?:\w+ )*(?:(?:class|module|trait|interface|impl) |(?:struct|enum) [^(]*$)")
_VARIABLE = re.compile(r"(?!.*(?:\bfunction\b|=>))(?:(?:export )?(?:const|let|var) [^(]*=|[A-Z_][A-Z\d_]+\b[^(]*=)")
_LONGEST_HEAD = 200  # characters at the start of a statement that are read
_DEEPEST = 6


def definitions_by_indentation(file: File, span: Span) -> list[Definition]:
    """In the file's order, outer before inner. A long statement with no name, such as a key of YAML, is a block."""
    return list(_outline(file, span, None))


def _outline(file: File, span: Span, outer: Definition | None) -> Iterator[Definition]:
    depth = outer.depth + 1 if outer else 0
    owner = outer.name if outer else ""
    is_local = outer is not None and outer.kind == "function"
    statements = _statements(file.text, *span)
    ends = [start for start, _ in statements[1:]] + [span[1]]
    for (start, head), end in zip(statements, ends, strict=False):
        name, kind = _named(file.text[head[0] : min(end, head[0] + _LONGEST_HEAD)].lstrip())
        if kind == "block" and end - start < SHORTEST:
            continue
        if is_local and kind in ("block", "variable"):
            continue
        end = trim(file.text, (start, end))[1]
        first, last, line = file.line_at(start), file.line_at(end - 1), file.line_at(head[0])
        definition = Definition(name, kind, first, last, line, depth, owner)
        yield definition
        if last > line and depth + 1 < _DEEPEST:
            yield from _outline(file, (head[1], end), definition)


def _named(opening: str) -> tuple[str, Kind]:
    head = opening.partition("\n")[0]
    before_body, brace, _ = opening.partition("{")
    match = _DEFINITION.match(head)
    if not match and brace:  # the parameters or the brace may be on further lines
        match = _DEFINITION.match(" ".join([*before_body.split(), brace]))
    if not match:
        return "", "block"
    name = "".join(match.groups("")).rpartition(":")[2]  # one group has matched; Dock::load defines load
    if _CLASS.match(head):
        return name, "class"
    if _VARIABLE.match(head):
        return name, "variable"
    return name, "function"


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
