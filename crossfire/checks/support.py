"""Whether a claim's quotations and figures stand in its sources. docs/benchmarks.md has its figures."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache

from crossfire.checks.facts import Fact, facts_in, words_of
from crossfire.context.chunks.prose import PAGE
from crossfire.context.terms import terms

HEDGED = Decimal("0.1")  # how far off a figure may be after "about" or "over"
NEAR = 200  # characters around a figure of the source, in which the claim's words are sought
SHARED = 2  # of those words
HEAD = 2000  # characters of a source in which its own date stands

_GAP = re.compile(r"\[[^\[\]]{0,60}\]|\.\s?\.\s?\.|…")
_HEDGE = re.compile(
    r"(?:about|around|roughly|approx\w*\.?|nearly|almost|some|over|under|than|least|most|(?:up|close) to|estimated"
    r"|~|≈)\s*\Z",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_CONVERTIBLE = [
    {"km": "1000", "mi": "1609.344", "m": "1", "cm": "0.01", "mm": "0.001", "ft": "0.3048"},
    {"kg": "1000", "g": "1", "mg": "0.001"},
    {"l": "1000", "ml": "1"},
    {"s": "1", "min": "60", "h": "3600", "d": "86400", "wk": "604800", "mo": "2629800", "yr": "31557600"},
    {"kb": "1", "mb": "1000", "gb": "1000000"},
]


def on_pages(text: str, pages: Sequence[int]) -> str:
    """All of a text that has no pages, and nothing of one that lacks these."""
    marks = list(PAGE.finditer(text))
    if not (pages and marks):
        return text
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    own = [
        (int(mark[0].split()[1].strip("]\r")), text[mark.start() : end]) for mark, end in zip(marks, ends, strict=True)
    ]
    return "".join(page for number, page in own if number in pages)


def stands_in(quotation: str, text: str) -> bool:
    """Case, punctuation and line breaks do not count, and an ellipsis or a bracket leaves a gap."""
    letters, position = _letters(text), 0
    pieces = [piece for piece in map(_joined, _GAP.split(quotation)) if piece]
    for piece in pieces:
        position = letters.find(piece, position)
        if position < 0:
            return False
    return bool(pieces)


def unfounded(claim: str, sources: Sequence[str], given: str = "") -> list[str]:
    """The claim's quotations and figures that stand in none of the sources, and not in the text that is `given`."""
    facts = [fact for fact in facts_in(claim) if not fact.weak]
    words = {term for term in terms(claim) if not term.isdigit()}
    texts, missing = [*sources, given], []
    quotations = [fact for fact in facts if fact.kind == "quotation"]
    for fact in facts:
        written = claim[fact.start : fact.end]
        if fact.kind == "quotation":
            is_found = any(stands_in(written, text) or _is_title_in(written, text) for text in texts)
        elif fact.kind in ("figure", "date") and not any(each.start <= fact.start < each.end for each in quotations):
            is_hedged = bool(_HEDGE.search(claim, max(0, fact.start - 20), fact.start))
            is_found = any(_is_stated(fact, text, words, is_hedged) for text in texts) or _is_a_name(claim, fact, texts)
        else:
            continue
        if not is_found:
            missing.append(written.strip())
    return list(dict.fromkeys(missing))


def _is_title_in(quoted: str, text: str) -> bool:
    """A work's title is no quotation, and sources word it in their own way."""
    words = re.findall(r"(?<![\w'’])[^\W\d_]{4,}", quoted)
    if not words or not all(word[0].isupper() or not terms(word) for word in words):
        return False
    return len(quoted.split()) <= 3 or _words(text).issuperset(words_of(" ".join(words)))


def _is_a_name(claim: str, fact: Fact, texts: Sequence[str]) -> bool:
    """As the digits of H2O or GPT-4, which need only be spelled alike."""
    before = re.search(r"[^\W\d]+-?\Z", claim[max(0, fact.start - 20) : fact.start])
    if not before:
        return False
    name = claim[fact.start - len(before[0]) : fact.end]
    return any(stands_in(name, text) for text in texts)


def _is_stated(fact: Fact, text: str, words: set[str], is_hedged: bool) -> bool:
    stated = _facts(text)
    if fact.kind == "date":
        return _has_date(fact, stated)
    return any(
        _agrees(fact, other, is_hedged) and (len(text) < 4 * NEAR or _is_about(text, other, words)) for other in stated
    )


def _has_date(fact: Fact, stated: Sequence[Fact]) -> bool:
    """A source often gives the day in one place and the year in another."""
    known = {value for other in stated for value in (*other.readings, *other.parts)}
    yearless = {value for other in stated if other.readings[0][0] == "/" for value in (*other.readings, *other.parts)}
    for reading in fact.readings:
        year, _, day = reading.partition("/")
        if reading in known or (f"/{day}" in yearless and year in known):
            return True
    return False


def _is_about(text: str, other: Fact, words: set[str]) -> bool:
    """A long source holds most years and small numbers somewhere. Its title and date count for all of it."""
    head = HEAD if other.kind == "date" else NEAR
    if other.start < head:
        return True
    near = terms(text[max(0, other.start - NEAR) : other.end + NEAR])
    return len(words.intersection(near)) >= min(SHARED, len(words))


def _agrees(fact: Fact, other: Fact, is_hedged: bool) -> bool:
    own, theirs = (*fact.readings, *fact.parts), (*other.readings, *other.parts)
    if not set(own).isdisjoint(theirs) and _are_alike(fact.unit, other.unit):
        return True
    if other.kind != "figure" or (not fact.unit and re.fullmatch(r"1\d{3}|20\d\d", own[0])):  # a year is not rounded
        return False
    values = list(_converted(_numbers(theirs), other.unit, fact.unit))
    for claimed in _numbers(own):
        tolerance = _tolerance(claimed, is_hedged)
        if any(abs(abs(value) - abs(claimed)) <= tolerance for value in values):
            return True
    return False


def _tolerance(claimed: Decimal, is_hedged: bool) -> Decimal:
    """Half of the last digit that is not a trailing zero, but a round figure is allowed no more than a hedged one."""
    hedged = abs(claimed) * HEDGED
    if is_hedged:
        return hedged
    step = Decimal(1).scaleb(int(claimed.normalize().as_tuple().exponent))
    return min(step / 2, hedged) if step > 1 else step / 2


def _are_alike(one: str, other: str) -> bool:
    return one == other or not (one and other) or {one, other} == {"%", "points"}


def _converted(values: Sequence[Decimal], unit: str, wanted: str) -> Iterator[Decimal]:
    for value in values:
        if (
            unit == wanted
            or (_are_alike(unit, wanted) and value != value.to_integral())
            or (not wanted and value > 999)
        ):
            yield value
        if (unit, wanted) == ("", "%") and abs(value) < 1:
            yield value * 100
        elif {unit, wanted} == {"°c", "°f"}:
            yield value * 9 / 5 + 32 if unit == "°c" else (value - 32) * 5 / 9
        for table in _CONVERTIBLE:
            if unit in table and wanted in table:
                yield value * Decimal(table[unit]) / Decimal(table[wanted])


def _numbers(readings: Sequence[str]) -> list[Decimal]:
    return [Decimal(reading) for reading in readings if _NUMBER.fullmatch(reading)]


@lru_cache(64)
def _facts(text: str) -> list[Fact]:
    """A bracketed number or an author's year is a figure too, in a source."""
    return [
        fact
        for fact in facts_in(PAGE.sub(lambda mark: " " * len(mark[0]), text))
        if fact.kind not in ("quotation", "link")
    ]


@lru_cache(64)
def _letters(text: str) -> str:
    return _joined(PAGE.sub("", text))


@lru_cache(64)
def _words(text: str) -> set[str]:
    return set(words_of(text))


def _joined(text: str) -> str:
    return "".join(words_of(text))
