"""Intervals and tests that hold for small samples."""

from math import comb, sqrt
from statistics import NormalDist

LEVEL = 0.05
Interval = tuple[float, float]


def wilson(successes: int, trials: int) -> Interval:
    """The 95% score interval of a proportion."""
    z, share = NormalDist().inv_cdf(1 - LEVEL / 2), successes / trials
    centre = share + z * z / (2 * trials)
    spread = z * sqrt(share * (1 - share) / trials + z * z / (4 * trials * trials))
    scale = 1 + z * z / trials
    return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided chance of a split this uneven between equals. On paired passes it is McNemar's test."""
    tail = sum(comb(wins + losses, count) for count in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << (wins + losses)))
