"""How many calls may run at once: in all, at one provider, and on one model."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from crossfire.domain.seats import EMBEDDED, Seat
from crossfire.engine.control import Control


@dataclass
class Limit:
    width: float = float("inf")
    active: int = 0
    closed_until: float = 0.0
    recovers: bool = False  # narrowed by a rate limit, and widened again by successes


class RateLimits:
    def __init__(self, width: int, control: Control) -> None:
        self._control = control
        self._all = Limit(width)
        self._limits: defaultdict[str, Limit] = defaultdict(Limit, {EMBEDDED: Limit(1)})
        self._queues: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def slot(self, seat: Seat) -> AsyncIterator[None]:
        """A call that waits for its own model holds no slot meanwhile."""
        limits = (self._all, self._limits[seat.provider], self._limits[seat.address])
        async with self._queues[seat.address]:  # a free slot wakes the first in line for each model, not hundreds
            self._control.check()
            while (
                (closed := self.closed_for(seat))
                or self._control.paused
                or any(limit.active >= limit.width for limit in limits)
            ):
                await self._control.changed(closed or None)
                self._control.check()
        for limit in limits:
            limit.active += 1
        try:
            yield
        finally:
            for limit in limits:
                limit.active -= 1
            self._control.notify()

    def closed_for(self, seat: Seat, *, alone: bool = False) -> float:
        """Seconds until the seat may be called; `alone` leaves out a wait that its spares would share."""
        opens = max(self._limits[seat.address].closed_until, 0.0 if alone else self._limits[seat.provider].closed_until)
        return max(0.0, opens - self._control.now())

    def close(self, name: str, seconds: float) -> None:
        """`name` is a provider, or a model's address."""
        limit = self._limits[name]
        limit.closed_until = max(limit.closed_until, self._control.now() + seconds)

    def narrow(self, name: str) -> None:
        limit = self._limits[name]
        limit.width, limit.recovers = max(1, min(limit.width, limit.active + 1) // 2), True

    def widen(self, seat: Seat) -> None:
        for limit in (self._limits[seat.provider], self._limits[seat.address]):
            if limit.recovers:
                limit.width += 0.5
