"""What calls cost, and what a run is expected to cost."""

from collections.abc import Iterable

from crossfire.domain.record import Record

DEFAULT_CAP = 5.0  # USD for one run
ROUNDING = 1e-12


class Charge(Record):
    """What one attempt counts for."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = 0.0  # None if neither the provider nor a price list says
    saved: float = 0.0  # by the provider's cache, at list prices
    estimated: bool = False  # the provider reported no cost
    at_most: float = 0.0  # what counts against the cap: the worst case, where the cost is an estimate
    basis: str = ""  # see `Usage.basis`


class ModelCost(Record):
    input_tokens: int
    output_tokens: int
    cost: float


class Cost(Record):
    per_model: dict[str, ModelCost] = {}
    total_input_tokens: int = 0
    total_output_tokens: int = 0
    total_cost: float = 0.0
    saved_by_cache: float = 0.0  # at list prices, less what writing to the cache cost
    calls: int = 0
    estimated_calls: int = 0  # included in the total at an estimate
    unpriced_calls: int = 0  # not included in the total

    @classmethod
    def of(cls, charges: Iterable[tuple[str, Charge]]) -> "Cost":
        by_model: dict[str, list[Charge]] = {}
        for model, charge in charges:
            by_model.setdefault(model, []).append(charge)
        everything = [charge for group in by_model.values() for charge in group]
        total = _sum(everything)
        return cls(
            per_model={model: _sum(group) for model, group in by_model.items()},
            total_input_tokens=total.input_tokens,
            total_output_tokens=total.output_tokens,
            total_cost=total.cost,
            saved_by_cache=round(sum(charge.saved for charge in everything), 10),
            calls=len(everything),
            estimated_calls=sum(charge.estimated for charge in everything),
            unpriced_calls=sum(charge.cost is None for charge in everything),
        )


def _sum(charges: list[Charge]) -> ModelCost:
    return ModelCost(
        input_tokens=sum(charge.input_tokens for charge in charges),
        output_tokens=sum(charge.output_tokens for charge in charges),
        cost=round(sum(charge.cost or 0.0 for charge in charges), 10),
    )


class EstimateLine(Record):
    role: str
    model: str
    calls: int
    input_tokens: int
    output_tokens: int
    likely: float | None  # None if the price is unknown
    upper: float | None
    at_once: float | None = None  # as in Estimate


class Estimate(Record):
    """For a run of every round, without retries. Unknown prices are left out of the totals."""

    lines: tuple[EstimateLine, ...] = ()
    likely: float = 0.0
    upper: float = 0.0
    usual_upper: float = 0.0  # the same, if no reply needs more than its planned limit
    unknown: tuple[str, ...] = ()
    # The likely cost, and the calls, if the first reviews approve. None for a format that has no such end.
    at_once: float | None = None
    calls_at_once: int | None = None
    looks: int = 0  # the most calls that tools can add to one answer; they are in the prices, and not in the counts


def dollars(amount: float) -> str:
    """Small amounts keep the digits that tell them from nothing."""
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
