"""The hard cap: no attempt starts unless its worst case fits beside everything already committed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from crossfire.domain.errors import Halt, Stop
from crossfire.domain.money import ROUNDING, dollars
from crossfire.domain.seats import Seat
from crossfire.domain.state import RunState
from crossfire.engine.control import Control

BILL_MARGIN = 2.0  # on a bill that the price list did not foresee, since prompts grow in a run


def guess_from_bills(state: RunState, seat: Seat) -> float:
    """What to reserve for a model whose bills have shown its price to be wrong; otherwise zero."""
    if seat.is_taken_as_free and seat.address not in state.overruns:
        return BILL_MARGIN * max(_overruns_at(state, seat.provider), default=0.0)
    return BILL_MARGIN * state.overruns.get(seat.address, 0.0)


def _overruns_at(state: RunState, provider: str) -> list[float]:
    return [bill for address, bill in state.overruns.items() if address.startswith(f"{provider}:")]


class Budget:
    """Reservations are the journal's started calls, so the cap holds across a crash and a resume."""

    def __init__(self, state: RunState, control: Control, dearest_calls: Mapping[str, float]) -> None:
        self.cap = None if state.spec.dry_run else state.spec.setup.limits.max_cost
        self._state = state
        self._control = control
        self._dearest_calls = dearest_calls
        self._held = 0.0
        self._last_group = 0.0

    async def admit(self, seat: Seat, listed_worst: float) -> float:
        """Returns what to reserve, once that fits; the caller must journal its start before it next awaits."""

        def worst() -> float:
            return max(listed_worst, self.guess(seat))

        def has_room() -> bool:
            # Running calls nearly always settle far below their reservations, so they are waited for.
            return not self._state.running or (self._fits(worst()) and not self._awaits_first_bill(seat))

        await self._control.until(lambda: not self._control.paused and has_room())
        if not self._fits(worst()):
            raise self._halt(worst())
        return worst()

    def guess(self, seat: Seat) -> float:
        return 0.0 if self.cap is None else guess_from_bills(self._state, seat)

    def _awaits_first_bill(self, seat: Seat) -> bool:
        """Only a reply shows whether a server on this machine is free, so its first call goes alone."""
        if self.cap is None or not seat.is_taken_as_free or _overruns_at(self._state, seat.provider):
            return False
        return any(call.started.address.startswith(f"{seat.provider}:") for call in self._state.running.values())

    @contextmanager
    def holding(self, role: str, key: str) -> Iterator[None]:
        """Keeps back the role's dearest call while the steps under `key` run.

        A group that would probably run out of money halfway, going by the one before, is not begun.
        """
        holders = self._state.spec.setup.roster.get(role, ())[:1]
        self._held = max([self._dearest_calls.get(role, 0.0), *map(self.guess, holders)])
        try:
            begun = key in self._state.steps or self._cost_under(key)
            if not begun and not self._fits(self._last_group):
                raise self._halt(self._last_group)
            yield
            self._last_group = self._cost_under(key)
        finally:
            self._held = 0.0

    def _cost_under(self, key: str) -> float:
        if self.cap is None:
            return 0.0
        calls = self._state.calls.values()
        return sum(call.charge.cost or 0.0 for call in calls if call.started.key.startswith(f"{key}/"))

    def _fits(self, amount: float) -> bool:
        return self.cap is None or not amount or self._state.committed + self._held + amount <= self.cap + ROUNDING

    def _halt(self, amount: float) -> Halt:
        left = max(0.0, (self.cap or 0.0) - self._state.committed)
        return Halt(
            Stop.CAP,
            f"The cap of {dollars(self.cap or 0.0)} leaves {dollars(left)}, "
            f"and going on may take {dollars(amount + self._held)}.",
        )
