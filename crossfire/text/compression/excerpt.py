"""The best part of a passage that is too long for the room that is left."""

import re
from collections.abc import Mapping
from itertools import pairwise

from crossfire.domain.ports import CountTokens
from crossfire.text.compression.passages import PROSE_BREAKS, SENTENCE_END, Passage, Span, cut, trim
from crossfire.text.compression.terms import terms

_SENTENCE_END = re.compile(rf"{SENTENCE_END}|\n\n|\n(?=[ \t|*-])")
_LINE_END = re.compile(r"\n")
_SHORTEST = 16  # characters


def excerpt(text: str, passage: Passage, weights: Mapping[str, float], room: int, count: CountTokens) -> Span | None:
    """The sentence or line that matches best, and as many around it as fit; failing that, a part of it."""
    span = passage[:2]
    stops = [match.end() for match in (_LINE_END if passage.is_code else _SENTENCE_END).finditer(text, *span)]
    pieces = [piece for piece in pairwise([span[0], *stops, span[1]]) if text[slice(*piece)].strip()]
    while pieces:
        best = max(pieces, key=lambda piece: _merit(text[slice(*piece)], weights))
        start, end = best
        if count(text[start:end]) <= room:
            return trim(text, _widen(text, pieces, best, room, count))
        if end - start <= _SHORTEST:
            break
        halves = cut(text, best, PROSE_BREAKS, max(_SHORTEST // 2, (end - start) // 3))
        pieces = [piece for piece in halves if text[slice(*piece)].strip()]
    return None


def _merit(piece: str, weights: Mapping[str, float]) -> float:
    return sum(weights.get(term, 0) for term in dict.fromkeys(terms(piece)))


def _widen(text: str, pieces: list[Span], best: Span, room: int, count: CountTokens) -> Span:
    start, end = best
    place = pieces.index(best)
    for _, later in pieces[place + 1 :]:
        if count(text[start:later]) > room:
            break
        end = later
    for earlier, _ in reversed(pieces[:place]):
        if count(text[earlier:end]) > room:
            break
        start = earlier
    return start, end
