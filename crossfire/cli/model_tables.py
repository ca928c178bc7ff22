"""The tables of models and of seats."""

from collections.abc import Mapping, Sequence

from crossfire.config.catalogue import Facts
from crossfire.domain.seats import Price, Seat
from crossfire.views.tables import columns
from crossfire.views.words import short_model


def model_lines(models: Mapping[str, Facts], width: int) -> list[str]:
    """The heading, then a line a model."""
    rows = [["model", "window", "$/M in", "$/M out"]]
    for name, facts in sorted(models.items()):
        rows.append([name, str(facts.window or "unknown"), *_per_million(facts.price)])
    return columns(rows, 1, width)


def seat_lines(roster: Mapping[str, Sequence[Seat]], width: int) -> list[str]:
    rows = [["role", "model", "window", "output", "temp", "effort", "$/M in", "$/M out"]]
    for role, pool in roster.items():
        for seat in pool:
            model = f"{seat.id} ({seat.agent.preset})" if seat.agent else short_model(seat.id)
            temperature = "-" if seat.temperature is None else f"{seat.temperature:g}"
            settings = [
                str(seat.window),
                str(max(seat.max_output, seat.long_output)),
                temperature,
                seat.reasoning_effort or "-",
            ]
            rows.append([role, model, *settings, *_per_million(seat.price)])
    return columns(rows, 2, width)


def without_repeated_spares(roster: Mapping[str, Sequence[Seat]]) -> dict[str, list[Seat]]:
    """Where many roles share a pool, each shows its holder, and a spare is shown once."""
    shown = {pool[0] for pool in roster.values() if pool}
    rows = {}
    for role, pool in roster.items():
        new_spares = [seat for seat in pool[1:] if seat not in shown]
        rows[role] = [*pool[:1], *new_spares]
        shown.update(pool)
    return rows


def _per_million(price: Price | None) -> list[str]:
    if price is None:
        return ["unknown", "unknown"]
    return [f"{rate * 1e6:.3f}" for rate in (price.prompt, price.completion)]
