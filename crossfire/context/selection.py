"""Fills a budget with chunks or their best parts, and writes them out in their order."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from crossfire.context.chunk_store import ChunkStore
from crossfire.context.chunks.chunk import PROSE_BREAKS, Chunk, Span, cut, trim
from crossfire.context.ranking import Ranking
from crossfire.context.terms import terms
from crossfire.domain.ports import CountTokens
from crossfire.domain.spec import Document
from crossfire.text.sentences import SENTENCE_END

_SENTENCE_OR_BLOCK_END = re.compile(rf"{SENTENCE_END}|\n\n|\n(?=[ \t|*-])")
_LINE_END = re.compile(r"\n")
_SHORTEST = 16  # characters

GAP = "[…]"

Wrap = Callable[[Document, str, bool], str]  # a document, what is kept of it, and whether that was cut

_MOST_MISSES = 20  # chunks that did not fit before the search for one that does is given up
_LONGEST_BLANK = 200  # characters; more is padding, and is left out
_FEWEST_TOKENS = 4  # tokens
_SENTENCE = 48  # tokens for a sentence with its heading


def excerpt(text: str, chunk: Chunk, weights: Mapping[str, float], limit: int, count: CountTokens) -> Span | None:
    """The sentence or line that matches best, and as many around it as fit; failing that, a part of it."""
    span = chunk.span
    ending = _LINE_END if chunk.is_code else _SENTENCE_OR_BLOCK_END
    stops = [match.end() for match in ending.finditer(text, *span)]
    pieces = [piece for piece in pairwise([span[0], *stops, span[1]]) if text[slice(*piece)].strip()]
    while pieces:
        best = max(pieces, key=lambda piece: _merit(text[slice(*piece)], weights))
        start, end = best
        if count(text[start:end]) <= limit:
            return trim(text, _widen(text, pieces, best, limit, count))
        if end - start <= _SHORTEST:
            break
        halves = cut(text, best, PROSE_BREAKS, max(_SHORTEST // 2, (end - start) // 3))
        pieces = [piece for piece in halves if text[slice(*piece)].strip()]
    return None


def _merit(piece: str, weights: Mapping[str, float]) -> float:
    return sum(weights.get(term, 0) for term in dict.fromkeys(terms(piece)))


def _widen(text: str, pieces: list[Span], best: Span, limit: int, count: CountTokens) -> Span:
    start, end = best
    place = pieces.index(best)
    for _, later in pieces[place + 1 :]:
        if count(text[start:later]) > limit:
            break
        end = later
    for earlier, _ in reversed(pieces[:place]):
        if count(text[earlier:end]) > limit:
            break
        start = earlier
    return start, end


class _Pick(NamedTuple):
    number: int
    span: Span
    context_lines: frozenset[Span]
    cost: int


class Selection:
    """Choosing goes by the sum of the pieces' counts; `settle` holds the real text to the budget."""

    def __init__(self, store: ChunkStore, budget: int, count: CountTokens, wrap: Wrap) -> None:
        self._store, self._budget, self._count, self._wrap = store, budget, count, wrap
        self._gap_cost = count(f"\n{GAP}\n")
        self._picks: list[_Pick] = []  # the most wanted first
        self._spans: dict[int, Span] = {}
        self._context_shown: set[tuple[int, Span]] = set()
        self._opened: set[int] = set()
        self._whole: set[int] = set()
        self.tokens_left = budget

    @property
    def numbers(self) -> frozenset[int]:
        """The chunks of which anything is shown."""
        return frozenset(self._spans).union(*(self._store.ranges[owner] for owner in self._whole))

    def is_complete(self, owner: int) -> bool:
        numbers = self._store.ranges[owner]
        if owner not in self._opened or not all(map(self._has, numbers)):
            return owner in self._whole
        text = self._store.documents[owner].text
        spans = [(0, 0), *map(self._store.span, numbers), (len(text), len(text))]
        return not any(_is_gap(text, before[1], after[0]) for before, after in pairwise(spans))

    def take_document(self, owner: int, most: int) -> None:
        """Takes it whole if that costs at most `most` and fits. Call this before taking chunks."""
        document = self._store.documents[owner]
        if owner in self._whole:
            return
        separator = "\n\n" if self._whole else ""
        cost = self._count(separator + self._wrap(document, document.text, False))
        if cost <= min(most, self.tokens_left):
            self._whole.add(owner)
            self.tokens_left -= cost

    def take_leaders(self, ranking: Ranking) -> None:
        leaders = [number for number in ranking.leaders if not self._has(number)]
        if sum(self._price(number, self._store.span(number)).cost for number in leaders) > self.tokens_left:
            # A sentence on each thing is worth more than a paragraph on some.
            for place, number in enumerate(leaders):
                share = self.tokens_left // (len(leaders) - place)
                self._take_part(number, ranking.weights, min(self.tokens_left, max(share, _SENTENCE)))
        else:
            self.take(leaders, ranking.weights)

    def take(self, order: Iterable[int], weights: Mapping[str, float], *, leave: int = 0) -> None:
        """Takes whole chunks while they fit, and the best part of those that do not. `leave` tokens stay free."""
        self.tokens_left -= leave
        misses = 0
        for number in order:
            if self.tokens_left < _FEWEST_TOKENS or misses > _MOST_MISSES:
                break
            if self._has(number):
                continue
            pick = self._price(number, self._store.span(number))
            if pick.cost <= self.tokens_left:
                self._add(pick)
                continue
            misses += 1
            # Scraps are worth having only while they are a real part of the budget, and half a function less so.
            if self.tokens_left > self._budget // (4 if self._store.chunks[number].defines else 20):
                self._take_part(number, weights, self.tokens_left)
        self.tokens_left += leave

    def settle(self) -> tuple[str, int]:
        """The text and its count, after giving back the least wanted pieces if it is over the budget."""
        while True:
            text = self._render()
            tokens = self._count(text) if text else 0
            self.tokens_left = self._budget - tokens
            if self.tokens_left >= 0 or not text:
                return text, tokens
            self._give_back(-self.tokens_left)

    def _has(self, number: int) -> bool:
        return self._store.owners[number] in self._whole or self._spans.get(number) == self._store.span(number)

    def _cost(self, number: int, span: Span) -> int:
        return self._count(self._store.source(number)[slice(*span)])

    def _price(self, number: int, span: Span, with_context: bool = True) -> _Pick:
        """What showing this span would add; it replaces any part of the chunk that is shown already."""
        owner = self._store.owners[number]
        lines = frozenset(self._store.context_lines(number, span[0]) if with_context else ())
        cost = self._cost(number, span)
        cost += sum(
            self._cost(number, line) + self._gap_cost for line in lines if (owner, line) not in self._context_shown
        )
        if number in self._spans:
            cost -= self._cost(number, self._spans[number])
        else:
            cost += self._gap_cost
        if owner not in self._opened:
            cost += self._count(self._wrap(self._store.documents[owner], GAP, True))
        return _Pick(number, span, lines, cost)

    def _take_part(self, number: int, weights: Mapping[str, float], limit: int) -> None:
        chunk = self._store.chunks[number]
        nothing = chunk.end, chunk.end
        with_context = self._price(number, nothing).cost <= self.tokens_left // 2
        limit -= self._price(number, nothing, with_context).cost
        span = excerpt(self._store.source(number), chunk, weights, limit, self._count)
        if span is None:
            return
        start, end = self._spans.get(number, span)
        pick = self._price(number, span, with_context)
        if span[0] <= start and end <= span[1] and pick.cost <= self.tokens_left:
            self._add(pick)

    def _add(self, pick: _Pick) -> None:
        owner = self._store.owners[pick.number]
        self._picks.append(pick)
        self._spans[pick.number] = pick.span
        self._context_shown.update((owner, line) for line in pick.context_lines)
        self._opened.add(owner)
        self.tokens_left -= pick.cost

    def _give_back(self, excess: int) -> None:
        picks = self._picks
        if not picks:
            self._whole.remove(max(self._whole, key=lambda owner: (not self._store.documents[owner].pinned, owner)))
        while picks and excess > 0:
            excess -= max(1, picks.pop().cost)
        self._picks, self._spans, self._context_shown, self._opened = [], {}, set(), set()
        for pick in picks:
            self._add(pick)

    def _render(self) -> str:
        shown: defaultdict[int, set[Span]] = defaultdict(set)
        for pick in self._picks:
            shown[self._store.owners[pick.number]].update(pick.context_lines, [pick.span])
        parts = []
        for owner in sorted(self._whole | self._opened):
            document = self._store.documents[owner]
            is_cut = not self.is_complete(owner)
            parts.append(self._wrap(document, _join(document.text, shown[owner]) if is_cut else document.text, is_cut))
        return "\n\n".join(parts)


def _join(text: str, spans: Iterable[Span]) -> str:
    """The spans in order, with a mark wherever more than a little blank space is left out."""
    runs: list[Span] = []
    for start, end in sorted(spans):
        if runs and not _is_gap(text, runs[-1][1], start):
            runs[-1] = runs[-1][0], max(end, runs[-1][1])
        else:
            runs.append((start, end))
    before = [GAP] if _is_gap(text, 0, runs[0][0]) else []
    after = [GAP] if _is_gap(text, runs[-1][1], len(text)) else []
    return "\n".join([*before, f"\n{GAP}\n".join(text[start:end] for start, end in runs), *after])


def _is_gap(text: str, start: int, end: int) -> bool:
    return end - start > _LONGEST_BLANK or bool(text[start:end].strip())
