"""Splits a file into the pieces that are ranked and shown as one: functions, and what stands between them."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from crossfire.context.chunk_store import PassageStore
from crossfire.context.outline import Definition, definitions, is_minified
from crossfire.context.terms import terms
from crossfire.domain.spec import Document

_LONGEST = 150  # lines; a longer function is split at its inner ones
_SHORT_CLASS = 25  # lines; it stays in one piece
_RUN = 50  # lines of a piece that is no whole definition
_NAME = re.compile(r"[^\W\d]\w*")


@dataclass(frozen=True, eq=False)
class Chunk:
    path: str
    first: int
    last: int
    text: str
    defines: tuple[str, ...] = ()
    within: tuple[Definition, ...] = ()  # what it is or is part of, from the outside in

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(_NAME.findall(self.text)))

    @cached_property
    def terms(self) -> Counter[str]:
        return Counter(terms(self.text))

    @property
    def owner(self) -> str:
        return self.within[-1].owner if self.within else ""


def split(path: str, text: str) -> list[Chunk]:
    """In the file's order. They cover all but blank lines."""
    if is_minified(text):
        return []
    lines, found = text.split("\n"), definitions(path, text)
    if found:
        return list(_split(path, lines, (1, len(lines)), found, ()))
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    chunks: list[Chunk] = []
    for passage in PassageStore([Document(name=path, text=text)]).passages:
        first = max(bisect_right(starts, passage.start), chunks[-1].last + 1 if chunks else 1)
        last = bisect_right(starts, passage.end - 1)
        if first <= last:
            chunks.append(Chunk(path, first, last, "\n".join(lines[first - 1 : last]), passage.defines[-1:]))
    return chunks


def _split(
    path: str, lines: list[str], span: tuple[int, int], found: Sequence[Definition], within: tuple[Definition, ...]
) -> Iterator[Chunk]:
    at, loose = span[0], list[Definition]()
    for place, each in enumerate(found):
        if each.depth != len(within) or each.last < at:
            continue
        if each.kind == "variable" and each.last - each.first < 4:
            loose.append(each)
            continue
        first = max(at, each.first)
        yield from _between(path, lines, (at, first - 1), loose, within)
        end = next((n for n in range(place + 1, len(found)) if found[n].depth <= each.depth), len(found))
        inner = found[place + 1 : end]
        longest = {"class": _SHORT_CLASS, "module": 0, "suite": 0}.get(each.kind, _LONGEST)
        if each.last - first < longest:
            names = tuple(one.name for one in (each, *inner) if one is each or each.kind != "function")
            yield Chunk(path, first, each.last, "\n".join(lines[first - 1 : each.last]), names, (*within, each))
        else:
            yield from _split(path, lines, (first, each.last), inner, (*within, each))
        at, loose = each.last + 1, []
    yield from _between(path, lines, (at, span[1]), loose, within)


def _between(
    path: str, lines: list[str], span: tuple[int, int], loose: list[Definition], within: tuple[Definition, ...]
) -> Iterator[Chunk]:
    """Imports, constants, the head of a class, or stretches of a long function, cut at blank lines."""
    start, end = span
    while start <= end:
        if not lines[start - 1].strip():
            start += 1
            continue
        stop = min(end, start + _RUN)
        if stop < end:
            stop = next((n for n in range(stop, start + _RUN // 2, -1) if not lines[n].strip()), stop)
        while not lines[stop - 1].strip():
            stop -= 1
        names = [each.name for each in loose if start <= each.line <= stop]
        names += [each.name for each in within[-1:] if each.kind == "function" or start <= each.line <= stop]
        yield Chunk(path, start, stop, "\n".join(lines[start - 1 : stop]), tuple(names), within)
        start = stop + 1
