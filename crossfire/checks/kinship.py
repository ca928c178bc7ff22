"""Pairs the statements of a text with those of its revision that they became.

Each word of the revision accounts for one word of the text at most. So of two near-identical paragraphs only one can
claim the copy that is left, while a sentence may still be split in two, or joined with another.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from crossfire.checks.statements import Statement, is_unspaced, letters_in
from crossfire.text.differences import gaps

_STEM = 5  # letters that are compared, so that an ending may change
_RARE = 3  # a phrase that more statements have does not say where one went
_NEARBY = 2  # statements on either side of the expected place

# How often a word, and a pair of words, outlives the editing of its sentence.
_WORD_SURVIVES = 0.5
_PAIR_SURVIVES = 0.25
# The logarithm of the odds that are needed against chance. A search of the whole text finds more by chance.
_ODDS_IN_PLACE = 2.0
_ODDS_ELSEWHERE = 10.0

_ENOUGH_OF_THE_OLD = 0.3
_ENOUGH_IF_TIGHTENED = 0.12
_TIGHTENED = 0.6  # the share of the new statement that comes from the old


class _Side:
    """A statement, with the words that no statement of the other text has claimed."""

    def __init__(self, statement: Statement) -> None:
        self.text = " ".join(statement.words)
        self.stems = [word if word[0].isdigit() else word[:_STEM] for word in statement.words]
        self.pairs = set(pairwise(self.stems))
        self.free = Counter(self.stems)
        self.size = _size(self.free)
        self.claimed = 0

    def claim(self, stems: Counter[str]) -> None:
        self.free -= stems
        self.claimed += _size(stems)

    def phrases(self) -> set[tuple[str, ...]]:
        """Long phrases are rare even where the vocabulary is small."""
        fours = zip(self.stems, self.stems[1:], self.stems[2:], self.stems[3:], strict=False)
        return {*zip(self.stems), *self.pairs, *fours}


def _size(stems: Counter[str]) -> int:
    return sum(letters_in(stem) * count for stem, count in stems.items())


class Kinship:
    """Statements are known by their positions in `old` and `new`."""

    def __init__(self, old: Sequence[Statement], new: Sequence[Statement]) -> None:
        self._old = [_Side(statement) for statement in old]
        self._new = [_Side(statement) for statement in new]
        self._stem_counts = Counter(stem for side in self._old for stem in side.stems)
        self._pair_counts = Counter(pair for side in self._old for pair in side.pairs)
        self._word_total = self._stem_counts.total()
        self.heirs: dict[int, list[int]] = defaultdict(list)  # the closest first
        self.kept: set[int] = set()

        self._match_identical()
        self._match(self._sharing_rare_phrases(), _ODDS_ELSEWHERE)
        for _ in range(2):  # each match shows where its neighbours went
            self._match(self._in_place(), _ODDS_IN_PLACE)
        self._match_misspelt()

    def is_added(self, new: int) -> bool:
        return self._new[new].claimed * 2 < self._new[new].size

    def unclaimed_share(self, old: int) -> float:
        return 1 - self._old[old].claimed / self._old[old].size

    def unmatched_runs(self) -> Iterator[tuple[range, int, int]]:
        """Each run of old statements that are not kept, with the heirs of the statements before and after it."""
        for is_kept, group in groupby(range(len(self._old)), self.kept.__contains__):
            if is_kept:
                continue
            positions = list(group)
            run = range(positions[0], positions[-1] + 1)
            before = max(self.heirs[run.start - 1]) if run.start else -1
            after = min(self.heirs[run.stop]) if run.stop < len(self._old) else len(self._new)
            yield run, before, after

    def _match_identical(self) -> None:
        """In place first, so that of two copies it is the missing one that is left over."""
        old_texts = [side.text for side in self._old]
        new_texts = [side.text for side in self._new]
        changed_old: list[int] = []
        changed_new: dict[str, deque[int]] = defaultdict(deque)
        old_at, new_at = 0, 0
        the_end = (len(old_texts), len(old_texts), len(new_texts), len(new_texts))
        for old_start, old_end, new_start, new_end in [*gaps(old_texts, new_texts), the_end]:
            for old, new in zip(range(old_at, old_start), range(new_at, new_start), strict=True):
                self._match_whole(old, new)
            changed_old.extend(range(old_start, old_end))
            for new in range(new_start, new_end):
                changed_new[new_texts[new]].append(new)
            old_at, new_at = old_end, new_end
        for old in changed_old:
            moved = changed_new.get(old_texts[old])
            if moved:
                self._match_whole(old, moved.popleft())

    def _match_whole(self, old: int, new: int) -> None:
        for side in (self._old[old], self._new[new]):
            side.free = Counter()
            side.claimed = side.size
        self.heirs[old].append(new)
        self.kept.add(old)

    def _sharing_rare_phrases(self) -> Iterator[tuple[int, int]]:
        holders: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for new, side in enumerate(self._new):
            if side.free:
                for phrase in side.phrases():
                    holders[phrase].append(new)
        for old, side in enumerate(self._old):
            if old in self.kept:
                continue
            votes: Counter[int] = Counter()
            for phrase in side.phrases():
                if len(holders.get(phrase, ())) <= _RARE:
                    votes.update(holders.get(phrase, ()))
            for new in sorted(votes, key=lambda new: (-votes[new], new))[:_RARE]:
                yield old, new
        # In repetitive text no phrase is rare, and a neighbour must have its turn before a stranger takes its words.
        yield from self._in_place()

    def _in_place(self) -> Iterator[tuple[int, int]]:
        for run, before, after in self.unmatched_runs():
            for offset, old in enumerate(run):
                expected = {before + 1 + offset, after - len(run) + offset}
                if before < after:
                    expected.add(before + 1 + offset * (after - before - 1) // len(run))
                nearby = {place + step for place in expected for step in range(-_NEARBY, _NEARBY + 1)}
                for new in sorted(nearby):
                    if 0 <= new < len(self._new) and self._new[new].free:
                        yield old, new

    def _match(self, candidates: Iterator[tuple[int, int]], odds: float) -> None:
        """The closest pairs claim their words first."""
        for old, new in sorted(set(candidates), key=self._rank):
            was, now = self._old[old], self._new[new]
            shared = was.free & now.free
            if not shared or not self._are_related(was, now, shared, odds):
                continue
            was.claim(shared)
            now.claim(shared)
            self.heirs[old].append(new)
            share = was.claimed / was.size
            is_tightened = _size(shared) >= _TIGHTENED * now.size and share >= _ENOUGH_IF_TIGHTENED
            if share >= _ENOUGH_OF_THE_OLD or is_tightened:
                self.kept.add(old)

    def _rank(self, candidate: tuple[int, int]) -> tuple[float, int, int]:
        old, new = candidate
        was, now = self._old[old], self._new[new]
        shared = len(was.free.keys() & now.free.keys()) + len(was.pairs & now.pairs)
        return -shared / (len(was.stems) + len(now.stems)), old, new

    def _are_related(self, was: _Side, now: _Side, shared: Counter[str], odds: float) -> bool:
        """Whether the two have more in common than chance explains, given how common those words are in this text."""
        shorter, longer = sorted((was, now), key=lambda side: side.free.total())
        pairs = {pair for pair in shorter.pairs if pair[0] in shorter.free and pair[1] in shorter.free}
        shared_pairs = {pair for pair in pairs & longer.pairs if pair[0] in shared and pair[1] in shared}
        if len(shared_pairs) * 2 > max(3, len(shorter.pairs)):
            return True
        length = len(longer.stems)
        evidence = (len(shorter.free) - len(shared)) * math.log(1 - _WORD_SURVIVES)
        evidence += (len(pairs) - len(shared_pairs)) * math.log(1 - _PAIR_SURVIVES)
        evidence += math.fsum(_surprise(self._frequency(stem) * length, _WORD_SURVIVES) for stem in shared)
        evidence += math.fsum(_surprise(self._pair_frequency(pair) * length, _PAIR_SURVIVES) for pair in shared_pairs)
        if is_unspaced(longer.stems[0]):  # its words overlap, so each match has been counted several times
            evidence /= 3
        return evidence >= odds

    def _frequency(self, stem: str) -> float:
        """Per word of the text, not counting this use. A short text says little, but short words are common in any."""
        return (self._stem_counts[stem] - 1) / self._word_total + 0.05 * math.pow(0.5, letters_in(stem))

    def _pair_frequency(self, pair: tuple[str, str]) -> float:
        by_chance = self._frequency(pair[0]) * self._frequency(pair[1])
        # Rare words that stand together are one name or phrase, and have been counted already.
        return max((self._pair_counts[pair] - 1) / self._word_total, by_chance, 0.002)

    def _match_misspelt(self) -> None:
        """Where most words had a typo, only the letters show that it is the same sentence."""
        for old, new in list(self._in_place()):
            if old in self.kept or not self.is_added(new):
                continue
            was, now = self._old[old].text, self._new[new].text
            letter_pairs = set(pairwise(was))
            if len(letter_pairs.intersection(pairwise(now))) < 0.6 * len(letter_pairs):
                continue
            if SequenceMatcher(None, was, now, autojunk=False).ratio() >= 0.75:
                self._match_whole(old, new)


def _surprise(expected: float, survival: float) -> float:
    """The logarithm of how much likelier a match is by editing than by chance."""
    chance = 1 - math.exp(-expected)
    return math.log((survival + (1 - survival) * chance) / chance)
