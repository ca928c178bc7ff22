"""Reads and counts judges' rankings."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from crossfire.domain.errors import Unreadable
from crossfire.domain.results import Ballot
from crossfire.text.lenient_json import find_object
from crossfire.text.schemas import TEXT, Schema, list_of, one_of, titled

_LABEL = re.compile(r"\W*+(?:(?:text|finalist|candidate|version|option)\s++)?([a-z])\W*+", re.IGNORECASE)


def labels(count: int) -> list[str]:
    return list(ascii_uppercase[:count])


def ballot_schema(count: int) -> Schema:
    return titled("ballot", reason=TEXT, ranking={**list_of(one_of(*labels(count))), "title": "ranking"})


def read_ballot(reply: str, count: int) -> Ballot:
    """Raises Unreadable unless every finalist is ranked exactly once."""
    data = find_object(reply, ["ranking"]) or {}
    ranking = data.get("ranking")
    items = re.split("[,>]", ranking) if isinstance(ranking, str) else ranking if isinstance(ranking, list) else []
    given = [match[1].upper() if (match := _LABEL.fullmatch(str(item))) else "" for item in items]
    if sorted(given) != labels(count):
        raise Unreadable(f'"ranking" must list each of {", ".join(labels(count))} exactly once, the best first')
    return Ballot(ranking=tuple(map(ascii_uppercase.index, given)), reason=str(data.get("reason") or ""))


def leaders(rankings: Sequence[Sequence[int]], count: int) -> list[int]:
    """The finalists with the lowest sum of places. Two judges who only follow the order shown cancel out."""
    sums = [sum(ranking.index(finalist) for ranking in rankings) for finalist in range(count)]
    return [finalist for finalist in range(count) if sums[finalist] == min(sums)]
