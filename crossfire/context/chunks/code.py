"""Splits code by its outline: a chunk for each definition, and chunks for what stands between them."""

from collections.abc import Iterator, Sequence

from crossfire.context.chunks.chunk import LINE_BREAKS, LONGEST, Chunk, File, Span, cut
from crossfire.context.chunks.indentation import definitions_by_indentation
from crossfire.context.outline import Definition, definitions

# A definition of this many lines is split at its inner ones.
_SPLIT_AT = {"class": 25, "block": 40, "module": 0, "suite": 0}
_SPLIT_OTHERS_AT = 150
_LONGEST_DEFINITION = 12_000  # characters, for long lines
_SHORT_VARIABLE = 4  # lines; a shorter one gets no chunk of its own
_LONGEST_RUN = 2000  # characters of a chunk that is no whole definition
_LONGEST_HEAD = 200  # characters of a line that is shown for the definition that it opens

Within = tuple[Definition, ...]


def split_code(file: File, span: Span) -> Iterator[Chunk]:
    """The span is the whole file, or whole lines of a file of prose."""
    outline = definitions(file.path, file.text) or definitions_by_indentation(file, span)
    return _split(file, span, outline, ())


def _split(file: File, span: Span, outline: Sequence[Definition], within: Within) -> Iterator[Chunk]:
    position = span[0]
    variables: list[Definition] = []
    for definition, inner in _outermost(outline):
        start, end = file.lines(definition.first, definition.last)
        start, end = max(start, position), min(end, span[1])  # two definitions can share a line
        if start >= end:
            continue
        length = definition.last - definition.first
        if definition.kind == "variable" and length < _SHORT_VARIABLE:
            variables.append(definition)
            continue
        yield from _between(file, (position, start), variables, within)
        if length < _SPLIT_AT.get(definition.kind, _SPLIT_OTHERS_AT) and end - start <= _LONGEST_DEFINITION:
            named = [definition] if definition.kind == "function" else [definition, *inner]
            yield _chunk(file, (start, end), named, (*within, definition))
        else:
            yield from _split(file, (start, end), inner, (*within, definition))
        position, variables = end, []
    yield from _between(file, (position, span[1]), variables, within)


def _outermost(outline: Sequence[Definition]) -> list[tuple[Definition, list[Definition]]]:
    """Each with all the definitions inside it."""
    found: list[tuple[Definition, list[Definition]]] = []
    for definition in outline:
        if definition.depth == outline[0].depth:
            found.append((definition, []))
        else:
            found[-1][1].append(definition)
    return found


def _between(file: File, span: Span, variables: Sequence[Definition], within: Within) -> Iterator[Chunk]:
    """Imports, constants, the head of a class, or stretches of a long function."""
    upcoming = list(reversed(variables))
    is_data = bool(within) and within[-1].kind == "block"  # records are short, and are wanted one by one
    for start, end in cut(file.text, span, LINE_BREAKS, LONGEST if is_data else _LONGEST_RUN):
        first, last = file.line_at(start), file.line_at(end - 1)
        named = []
        while upcoming and upcoming[-1].line <= last:
            named.append(upcoming.pop())
        if within and (within[-1].kind == "function" or first <= within[-1].line <= last):
            named.append(within[-1])
        yield _chunk(file, (start, end), named, within)


def _chunk(file: File, span: Span, named: Sequence[Definition], within: Within) -> Chunk:
    heads = [file.lines(definition.line, definition.line) for definition in within]
    short_heads = tuple((start, end) for start, end in heads if end - start <= _LONGEST_HEAD)
    names = tuple(definition.name for definition in named if definition.name)
    return Chunk(file, *span, short_heads, defines=names, within=within, is_code=True)
