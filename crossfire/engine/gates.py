"""How many calls may run at once: in all, at one provider, and on one model."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from crossfire.domain.seats import EMBEDDED, Seat
from crossfire.engine.control import Control


@dataclass
class Gate:
    width: float = float("inf")
    active: int = 0
    closed_until: float = 0.0
    recovers: bool = False  # narrowed by a rate limit, and widened again by successes


class Gates:
    def __init__(self, width: int, control: Control) -> None:
        self._control = control
        self._all = Gate(width)
        self._gates: defaultdict[str, Gate] = defaultdict(Gate, {EMBEDDED: Gate(1)})
        self._queues: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def slot(self, seat: Seat) -> AsyncIterator[None]:
        """A call that waits for its own model holds no slot meanwhile."""
        gates = (self._all, self._gates[seat.provider], self._gates[seat.address])
        async with self._queues[seat.address]:  # a free slot wakes the first in line for each model, not hundreds
            self._control.check()
            while (
                (closed := self.closed_for(seat))
                or self._control.paused
                or any(gate.active >= gate.width for gate in gates)
            ):
                await self._control.changed(closed or None)
                self._control.check()
        for gate in gates:
            gate.active += 1
        try:
            yield
        finally:
            for gate in gates:
                gate.active -= 1
            self._control.notify()

    def closed_for(self, seat: Seat, *, alone: bool = False) -> float:
        """Seconds until the seat may be called; `alone` leaves out a wait that its spares would share."""
        opens = max(self._gates[seat.address].closed_until, 0.0 if alone else self._gates[seat.provider].closed_until)
        return max(0.0, opens - self._control.now())

    def close(self, name: str, seconds: float) -> None:
        """`name` is a provider, or a model's address."""
        gate = self._gates[name]
        gate.closed_until = max(gate.closed_until, self._control.now() + seconds)

    def narrow(self, name: str) -> None:
        gate = self._gates[name]
        gate.width, gate.recovers = max(1, min(gate.width, gate.active + 1) // 2), True

    def widen(self, seat: Seat) -> None:
        for gate in (self._gates[seat.provider], self._gates[seat.address]):
            if gate.recovers:
                gate.width += 0.5
