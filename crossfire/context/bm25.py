"""BM25: how well each of many texts matches a term."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from zlib import crc32

_K1, _B = 1.2, 0.5
_BUCKETS = 1 << 17


def rarity(holders: int, total: int) -> float:
    """The inverse document frequency of a term that `holders` of `total` texts hold."""
    return math.log((total + 1) / (holders + 0.5))


class Index:
    """Texts, each given as its terms and known by its number.

    Terms share a fixed number of buckets, and a look-up checks each candidate. So a corpus of a million distinct
    numbers or character pairs takes no more memory than one of prose.
    """

    def __init__(self, texts: Iterable[Sequence[str]]) -> None:
        self._lengths: list[int] = []
        self._terms: list[str] = []
        self._buckets: defaultdict[int, array[int]] = defaultdict(lambda: array("I"))
        for number, terms in enumerate(texts):
            self._lengths.append(len(terms))
            self._terms.append(_spaced(terms))
            for bucket in {crc32(term.encode()) % _BUCKETS for term in set(terms)}:
                self._buckets[bucket].append(number)
        self._mean_length = max(1, sum(self._lengths)) / max(1, len(self._lengths))

    def candidates(self, term: str) -> Sequence[int]:
        """Every text that holds the term, and perhaps a few more."""
        return self._buckets.get(crc32(term.encode()) % _BUCKETS, ())

    def frequencies(self, phrase: Sequence[str]) -> dict[int, int]:
        """How often these terms occur in a row, in each text that has them."""
        sought = _spaced(phrase)
        found = {}
        for number in min(map(self.candidates, phrase), key=len):
            times = self._terms[number].count(sought)
            if times:
                found[number] = times
        return found

    def scores(self, frequencies: Mapping[int, int], *, by_length: bool = True) -> dict[int, float]:
        """For the frequencies of one phrase. With `by_length`, a match counts for less in a longer text."""
        weight = rarity(len(frequencies), len(self._lengths))
        scores = {}
        for number, times in frequencies.items():
            relative_length = self._lengths[number] / self._mean_length if by_length else 1
            scores[number] = weight * times * (_K1 + 1) / (times + _K1 * (1 - _B + _B * relative_length))
        return scores


def _spaced(terms: Sequence[str]) -> str:
    return f" {'  '.join(terms)} "
