"""Finds a definition again under another name, or in another place."""

import re
from collections import defaultdict
from difflib import SequenceMatcher
from itertools import islice

from crossfire.checks.definitions import has_words

_NAME = re.compile(r"\w++")
# The share of its lines that a definition keeps when it gets another name, or only another place.
_KEPT_IN_A_RENAME = 0.7
_KEPT_IN_A_MOVE = 0.5
_ALIKE = 0.55  # of the letters of two names or values
_COMMON_VALUES = frozenset({"true", "false", "none", "null", "nil", "yes", "no", "on", "off", "bool", "int", "str"})
_MOST_CANDIDATES = 10  # definitions that are looked at for one line


def shows_rename(old_name: str, new_name: str, value: str) -> bool:
    """Whether one value under two names is one setting. Unrelated settings often share a value such as true or 0."""
    words = _NAME.findall(value.casefold())
    is_common = all(word in _COMMON_VALUES or (word.isdigit() and len(word) < 3) for word in words)
    return not is_common or are_alike(old_name, new_name)


def are_alike(one: str, other: str) -> bool:
    return SequenceMatcher(None, one[:200].casefold(), other[:200].casefold()).ratio() >= _ALIKE


class Heirs:
    """The new definitions, each of which may be one old definition under another name or in another place."""

    def __init__(self, added: list[tuple[str, list[str]]], changed_names: set[str]) -> None:
        self._changed_names = changed_names
        self._names = [name for name, _ in added]
        self._bodies = [self._body(name, lines) for name, lines in added]
        self._holders: dict[str, dict[int, None]] = defaultdict(dict)
        for place, body in enumerate(self._bodies):
            for line in body:
                self._holders[line][place] = None

    def claim(self, name: str, lines: list[str]) -> str | None:
        """The name that this definition now has."""
        body = self._body(name, lines)
        candidates = {place for line in body for place in islice(self._holders[line], _MOST_CANDIDATES)}
        shares = {place: len(body & self._bodies[place]) / len(body) for place in sorted(candidates)}
        for place in sorted(shares, key=lambda place: -shares[place]):
            is_moved = self._names[place] == name and shares[place] >= _KEPT_IN_A_MOVE
            # A new test may have most lines of an old one, but then it has many of its own too.
            is_renamed = shares[place] * len(body) >= _KEPT_IN_A_RENAME * max(len(body), len(self._bodies[place]))
            if len(lines) == 1 and not shows_rename(name, self._names[place], lines[0].partition(name)[2]):
                continue
            if is_moved or is_renamed:
                for line in self._bodies[place]:
                    del self._holders[line][place]
                return self._names[place]
        return None

    def _body(self, name: str, lines: list[str]) -> set[str]:
        """Without the names that changed, since renamed functions call each other."""

        def masked(word: re.Match[str]) -> str:
            return "_" if word[0] in self._changed_names else word[0]

        body = [line for line in lines[1:] if has_words(line)] or [lines[0].replace(name, "_", 1)]
        return {_NAME.sub(masked, line) for line in body}
