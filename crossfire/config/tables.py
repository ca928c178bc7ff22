"""Models and seats as plain columns, which read on a terminal and in a pipe alike."""

from collections.abc import Mapping, Sequence

from crossfire.config.catalogue import Facts
from crossfire.domain.seats import Price, Seat


def model_lines(models: Mapping[str, Facts]) -> list[str]:
    """The heading, then a line a model."""
    rows = [
        [name, str(facts.window or "unknown"), *_per_million(facts.price)] for name, facts in sorted(models.items())
    ]
    return _aligned([["model", "window", "$/M in", "$/M out"], *rows], text_columns=1)


def seat_lines(roster: Mapping[str, Sequence[Seat]]) -> list[str]:
    heading = ["role", "model", "window", "output", "temperature", "effort", "$/M in", "$/M out"]
    rows = [
        [
            role,
            f"{seat.id} ({seat.agent.preset})" if seat.agent else seat.id,
            str(seat.window),
            str(seat.max_output),
            "-" if seat.temperature is None else f"{seat.temperature:g}",
            seat.reasoning_effort or "-",
            *_per_million(seat.price),
        ]
        for role, pool in roster.items()
        for seat in pool
    ]
    return _aligned([heading, *rows], text_columns=2)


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


def _aligned(rows: list[list[str]], *, text_columns: int) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell.ljust(widths[n]) if n < text_columns else cell.rjust(widths[n]) for n, cell in enumerate(row))
        for row in rows
    ]
