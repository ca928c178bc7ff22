"""The passages of all documents, numbered in reading order and indexed by their terms."""

import math
import re
import unicodedata
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from zlib import crc32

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
from crossfire.domain.spec import Document

# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces; Hangul joins its particles to the word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(r"[\w\u0900-\u0963\u0966-\u0dff]+")  # \w lacks the vowel signs of Indic scripts
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_IDENTIFIER_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z\d_]+|\d+")
_ENDING = re.compile(r"(?<=...)(?:ation|ment|ing|ion|ate|at|ed|ly|e)$")
_LONGEST_WORD = 64  # anything longer is encoded data

_FUNCTION_WORDS = """
a about after all also an and any are as at be because been before being between both but by can could did do does
each for from had has have he her here him his how i if in into is it its just me more most my no not of on one only
or other our out over please s shall she should so some such t than that the their them then there these they this
those through to under up us very was we were what when where which while who whom why will with would you your
"""
_STOP_WORDS = frozenset(_FUNCTION_WORDS.split())

_BUCKETS = 1 << 17

DEFINED = "="  # before a term: the passage defines that name

_PROSE = {"md", "markdown", "rst", "pdf", "docx"}
_ROWS = {"csv", "tsv"}
_CODE_SUFFIXES = "py pyi js jsx mjs ts tsx c h cc cpp hpp cs java kt go rs rb php swift scala lua pl sh sql css json"
_CODE = {*_CODE_SUFFIXES.split(), "yaml", "yml", "toml"}


def terms(text: str) -> list[str]:
    """Stems, whole identifiers followed by their parts, and character pairs of scripts without spaces."""
    pairs: list[str] = []
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        for run in _UNSPACED_RUN.findall(text):
            pairs += map(str.__add__, run, run[1:]) if len(run) > 1 else run
        text = _UNSPACED_RUN.sub(" ", text)
    return " ".join(map(_word_terms, _WORD.findall(text))).split() + pairs


def name_term(identifier: str) -> str:
    """The first of an identifier's terms: the same for settle_invoice and settleInvoice."""
    return _word_terms(identifier).partition(" ")[0]


@lru_cache(maxsize=1 << 16)
def _word_terms(word: str) -> str:
    if len(word) > _LONGEST_WORD:
        return ""
    if word.isdigit():
        return word
    if not word.isascii():
        word = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    parts = [part.casefold() for part in _IDENTIFIER_PART.findall(word)] if word.isascii() else [word.casefold()]
    stems = [_stem(part) for part in parts if part not in _STOP_WORDS] if len(parts) <= 8 else []
    return " ".join([_stem("".join(parts)), *stems] if len(parts) > 1 else stems)


def _stem(word: str) -> str:
    """Light on purpose: it runs on every distinct word of a corpus, in whatever language."""
    if not word.isascii():
        return word[: max(4, min(5, len(word) - 1))] if word.isalpha() else word
    if len(word) > 4 and word.endswith(("ies", "ied")):
        return word[:-3] + "y"
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    word = _ENDING.sub("", _ENDING.sub("", word))
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] and word[-1].isalpha() else word


class Index:
    """Terms share a fixed number of buckets, and a look-up checks each candidate.

    So a corpus of a million distinct numbers or character pairs takes no more memory than one of prose.
    """

    def __init__(self, passages: Iterable[Sequence[str]]) -> None:
        self.lengths: list[int] = []
        self._terms: list[str] = []
        self._buckets: defaultdict[int, array[int]] = defaultdict(lambda: array("I"))
        for number, terms in enumerate(passages):
            self.lengths.append(len(terms))
            self._terms.append(_spaced(terms))
            for bucket in {crc32(term.encode()) % _BUCKETS for term in set(terms)}:
                self._buckets[bucket].append(number)

    def candidates(self, term: str) -> Sequence[int]:
        """Every passage that holds the term, and perhaps a few more."""
        return self._buckets.get(crc32(term.encode()) % _BUCKETS, ())

    def frequencies(self, phrase: Sequence[str]) -> dict[int, int]:
        """How often these terms occur in a row, by passage."""
        sought = _spaced(phrase)
        candidates = min(map(self.candidates, phrase), key=len)
        return {number: times for number in candidates if (times := self._terms[number].count(sought))}


def _spaced(terms: Sequence[str]) -> str:
    return f" {'  '.join(terms)} "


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
