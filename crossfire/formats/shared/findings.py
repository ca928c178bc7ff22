"""Tells which findings of several reviewers are one fault in different words. docs/benchmarks.md has its figures."""

import math
from collections.abc import Sequence
from itertools import combinations

from crossfire.context.terms import terms
from crossfire.domain.results import PlacedFinding

ALIKE, ALIKE_FROM_AFAR = 0.24, 0.5  # the least likeness of one fault
PLAINLY = 0.4  # below it, joined findings may still be two faults
NEAR = 15  # lines
QUOTED = 0.4  # the weight of a word that stands in the quoted code, which two faults on one line share
_IDLE = frozenset(
    terms("""
    cause lead result potential may might possible likely instead without use code method function value issue problem
    error fail incorrect wrong miss return call make need every always never line new now still because case
    """)
)


def same_faults(raised: Sequence[tuple[int, PlacedFinding]]) -> list[list[int]]:
    """Groups of places in `raised`, which holds each finding with its reviewer.

    The most alike groups join first, by their mean likeness. What one reviewer lists twice is seldom one fault.
    """
    words = [_words(finding) for _, finding in raised]
    margins = {}
    for a, b in combinations(range(len(raised)), 2):
        least = _least_likeness(raised[a][1], raised[b][1], is_one_reviewer=raised[a][0] == raised[b][0])
        margins[a, b] = _cosine(words[a], words[b]) - least
    groups = {place: [place] for place in range(len(raised))}
    while margins:
        kept, gone = max(margins, key=lambda pair: margins[pair])
        if margins.pop((kept, gone)) < 0:
            break
        share = len(groups[kept]) / (len(groups[kept]) + len(groups[gone]))
        for other in groups.keys() - {kept, gone}:
            own = (min(kept, other), max(kept, other))
            joining = (min(gone, other), max(gone, other))
            margins[own] = share * margins[own] + (1 - share) * margins.pop(joining)
        groups[kept] += groups.pop(gone)
    return [sorted(group) for group in groups.values()]


def are_plainly_one(one: PlacedFinding, other: PlacedFinding) -> bool:
    return likeness(one, other) >= PLAINLY


def likeness(one: PlacedFinding, other: PlacedFinding) -> float:
    """Of their words, from 0 to 1."""
    return _cosine(_words(one), _words(other))


def _least_likeness(one: PlacedFinding, other: PlacedFinding, *, is_one_reviewer: bool) -> float:
    if one.path and other.path and one.path != other.path:
        return math.inf
    distance = abs(one.line - other.line) if one.line and other.line else 0
    if is_one_reviewer:
        return math.inf if distance else ALIKE_FROM_AFAR
    return ALIKE_FROM_AFAR if distance > NEAR else ALIKE + distance / 1000  # of two equals, the nearer joins first


def _words(finding: PlacedFinding) -> dict[str, float]:
    quoted = set(terms(finding.quote))
    words = [term for term in terms(finding.problem) if term not in _IDLE] or [finding.problem]
    return {term: QUOTED if term in quoted else 1.0 for term in words}


def _cosine(one: dict[str, float], other: dict[str, float]) -> float:
    shared = sum(weight * other.get(term, 0) for term, weight in one.items())
    return shared / (math.hypot(*one.values()) * math.hypot(*other.values()))
