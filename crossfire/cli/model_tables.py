"""The tables of models and of seats."""

from collections.abc import Mapping, Sequence

from crossfire.config.catalogue import Facts
from crossfire.domain.seats import Price, Seat
from crossfire.views.tables import columns
from crossfire.views.words import short_model


def model_lines(models: Mapping[str, Facts], width: int) -> list[str]:
    """The heading, then a line a model."""
    rows = [
        [name, str(facts.window or "unknown"), *_per_million(facts.price)] for name, facts in sorted(models.items())
    ]
    return columns([["model", "window", "$/M in", "$/M out"], *rows], 1, width)


def seat_lines(roster: Mapping[str, Sequence[Seat]], width: int) -> list[str]:
    heading = ["role", "model", "window", "output", "temp", "effort", "$/M in", "$/M out"]
    rows = [
        [
            role,
            f"{seat.id} ({seat.agent.preset})" if seat.agent else short_model(seat.id),
            str(seat.window),
            str(seat.max_output),
            "-" if seat.temperature is None else f"{seat.temperature:g}",
            seat.reasoning_effort or "-",
            *_per_million(seat.price),
        ]
        for role, pool in roster.items()
        for seat in pool
    ]
    return columns([heading, *rows], 2, width)


def without_repeated_spares(roster: Mapping[str, Sequence[Seat]]) -> dict[str, list[Seat]]:
    """Where many roles share a pool, each shows its holder, and a spare is shown once."""
    shown, rows = {seat for pool in roster.values() for seat in pool[:1]}, {}
    for role, pool in roster.items():
        rows[role] = [*pool[:1], *(seat for seat in pool[1:] if seat not in shown)]
        shown.update(pool)
    return rows


def _per_million(price: Price | None) -> list[str]:
    if price is None:
        return ["unknown", "unknown"]
    return [f"{rate * 1e6:.3f}" for rate in (price.prompt, price.completion)]
