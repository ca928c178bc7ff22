"""The passages of all documents, numbered in reading order and indexed by their terms."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

from crossfire.context.bm25 import Index
from crossfire.context.passages import (
    PAGE,
    Passage,
    Span,
    looks_like_code,
    split_code,
    split_prose,
    split_rows,
    trim,
)
from crossfire.context.terms import name_term, terms
from crossfire.domain.spec import Document

DEFINED = "="  # before a term: the passage defines that name

_PROSE = {"md", "markdown", "rst", "pdf", "docx"}
_ROWS = {"csv", "tsv"}
_CODE_SUFFIXES = "py pyi js jsx mjs ts tsx c h cc cpp hpp cs java kt go rs rb php swift scala lua pl sh sql css json"
_CODE = {*_CODE_SUFFIXES.split(), "yaml", "yml", "toml"}


class PassageStore:
    def __init__(self, documents: Sequence[Document]) -> None:
        self.documents = documents
        self.passages: list[Passage] = []
        self.owners: list[int] = []  # each passage's document
        self.ranges: list[range] = []  # each document's passages
        self._pages: list[list[Span]] = []
        for owner, document in enumerate(documents):
            first = len(self.passages)
            self.passages += _split(document)
            self.ranges.append(range(first, len(self.passages)))
            self.owners += [owner] * len(self.ranges[-1])
            self._pages.append([mark.span() for mark in PAGE.finditer(document.text)])

    def source(self, number: int) -> str:
        """The whole text of the passage's document."""
        return self.documents[self.owners[number]].text

    def span(self, number: int) -> Span:
        return self.passages[number][:2]

    def context_lines(self, number: int, start: int) -> set[Span]:
        """The lines that tell a reader where a piece of the passage, from `start` on, stands."""
        lines = {line for line in self.passages[number].context_lines if line[0] < start}
        pages = self._pages[self.owners[number]]
        places = [bisect_right(pages, (at, math.inf)) for at in (start, *(line[0] for line in lines))]
        return lines | {pages[place - 1] for place in places if place and pages[place - 1][0] < start}

    @cached_property
    def index(self) -> Index:
        return Index(map(self._terms, range(len(self.passages))))

    @cached_property
    def names(self) -> Index:
        return Index(terms(document.name) for document in self.documents)

    @cached_property
    def spread(self) -> list[int]:
        """All passages, so ordered that the first few, however many, are an even sample.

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
        passage = self.passages[number]
        found = terms(self.source(number)[passage.start : passage.end])
        if passage.title:
            found += terms(passage.title)
        return found + [DEFINED + name_term(name) for name in passage.defines]


def _split(document: Document) -> Iterator[Passage]:
    text, suffix = document.text, document.name.rpartition(".")[2].lower()
    if suffix in _ROWS:
        passages = split_rows(text)
    elif suffix in _CODE or (suffix not in _PROSE and "\n```" not in text and looks_like_code(text)):
        passages = split_code(text, (0, len(text)))
    else:
        passages = split_prose(text)
    for passage in passages:
        start, end = trim(text, passage[:2])
        if start < end:
            yield Passage(start, end, *passage[2:])


def _evenly(numbers: range) -> list[int]:
    """The first, the last, the middle, the quarters and so on."""
    places = [0]
    while len(places) < len(numbers):
        places = [2 * place for place in places] + [2 * place + 1 for place in places]
    ordered = [numbers[place * len(numbers) // len(places)] for place in places] if numbers else []
    return list(dict.fromkeys([*numbers[:1], *numbers[-1:], *ordered]))
