"""Guesses a reply's next tokens where it is copying: merges, edits and quotations mostly do."""

from collections import defaultdict, deque
from collections.abc import Iterable

_KEY_TOKENS = 4
_PLACES_KEPT = 16
# With the token before them these make batches of four and eight, the sizes at which llama.cpp is fastest on a CPU.
_FEW, _MANY = 3, 7
_LONG_RUN = 12


class Lookahead:
    def __init__(self, prompt: Iterable[int]) -> None:
        self._tokens: list[int] = []
        self._places_after: defaultdict[tuple[int, ...], deque[int]] = defaultdict(lambda: deque(maxlen=_PLACES_KEPT))
        for token in prompt:
            self.add(token)

    def add(self, token: int) -> None:
        self._places_after[self._key].append(len(self._tokens))
        self._tokens.append(token)

    def guess(self) -> list[int]:
        """What followed the longest earlier run of the latest tokens. A wrong guess costs time, so most get none."""
        places = self._places_after.get(self._key)
        if not places:
            return []
        run, place = max((self._run_before(place), place) for place in places)
        return self._tokens[place : place + (_MANY if run >= _LONG_RUN else _FEW)]

    @property
    def _key(self) -> tuple[int, ...]:
        return tuple(self._tokens[-_KEY_TOKENS:])

    def _run_before(self, place: int) -> int:
        most = min(place, 4 * _LONG_RUN)
        return next((back for back in range(most) if self._tokens[place - 1 - back] != self._tokens[-1 - back]), most)
