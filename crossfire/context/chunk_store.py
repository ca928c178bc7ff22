"""The chunks of all documents, numbered in reading order and indexed by their terms."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

from crossfire.context.bm25 import Index
from crossfire.context.chunks import Chunk, Span, split
from crossfire.context.chunks.prose import PAGE
from crossfire.context.terms import name_term, terms
from crossfire.domain.spec import Document

DEFINED = "="  # before a term: the chunk defines that name


class ChunkStore:
    def __init__(self, documents: Sequence[Document]) -> None:
        self.documents = documents
        self.chunks: list[Chunk] = []
        self.owners: list[int] = []  # each chunk's document
        self.ranges: list[range] = []  # each document's chunks
        self._pages: list[list[Span]] = []
        for owner, document in enumerate(documents):
            first = len(self.chunks)
            self.chunks += split(document.name, document.text)
            self.ranges.append(range(first, len(self.chunks)))
            self.owners += [owner] * len(self.ranges[-1])
            self._pages.append([mark.span() for mark in PAGE.finditer(document.text)])

    def source(self, number: int) -> str:
        """The whole text of the chunk's document."""
        return self.documents[self.owners[number]].text

    def span(self, number: int) -> Span:
        return self.chunks[number].span

    def context_lines(self, number: int, start: int) -> set[Span]:
        """The lines that tell a reader where a piece of the chunk, from `start` on, stands."""
        lines = {line for line in self.chunks[number].context_lines if line[0] < start}
        pages = self._pages[self.owners[number]]
        places = [bisect_right(pages, (at, math.inf)) for at in (start, *(line[0] for line in lines))]
        return lines | {pages[place - 1] for place in places if place and pages[place - 1][0] < start}

    @cached_property
    def index(self) -> Index:
        return Index(map(self._terms, range(len(self.chunks))))

    @cached_property
    def names(self) -> Index:
        return Index(terms(document.name) for document in self.documents)

    @cached_property
    def spread(self) -> list[int]:
        """All chunks, so ordered that the first few, however many, are an even sample.

        A document's share grows with the square root of its length, so that a long one leaves room for the rest.
        """
        turns = {owner: turn for turn, owner in enumerate(_evenly(range(len(self.ranges))))}
        due = [
            ((turn + 0.5) / math.sqrt(len(numbers)), turns[owner], number)
            for owner, numbers in enumerate(self.ranges)
            for turn, number in enumerate(_evenly(numbers))
        ]
        return [number for _, _, number in sorted(due)]

    def _terms(self, number: int) -> list[str]:
        chunk = self.chunks[number]
        found = terms(chunk.text) + terms(chunk.title)
        # Whoever names a class wants its methods too.
        names = dict.fromkeys([*(outer.name for outer in chunk.within), *chunk.defines])
        return found + [DEFINED + name_term(name) for name in names if name]


def _evenly(numbers: range) -> list[int]:
    """The first, the last, the middle, the quarters and so on."""
    places = [0]
    while len(places) < len(numbers):
        places = [2 * place for place in places] + [2 * place + 1 for place in places]
    ordered = [numbers[place * len(numbers) // len(places)] for place in places] if numbers else []
    return list(dict.fromkeys([*numbers[:1], *numbers[-1:], *ordered]))
