"""An index of terms, and BM25 over it."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from zlib import crc32

_BUCKETS = 1 << 17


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
