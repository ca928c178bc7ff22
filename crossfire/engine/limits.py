"""How many calls may run at once, and how often: in one run, on one account, and on one model."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from crossfire.domain.seats import EMBEDDED_SLOTS, Seat
from crossfire.domain.spec import Setup
from crossfire.engine.control import Control

PACE_MARGIN = 1.05  # calls do not arrive as evenly as they leave


@dataclass
class Limit:
    width: float = float("inf")
    active: int = 0
    closed_until: float = 0.0
    recovers: bool = False  # narrowed by a rate limit, and widened again by successes
    interval: float = 0.0  # seconds between the starts of calls, once a rate limit is known
    next_start: float = 0.0


class SharedLimits:
    """The counters of the runs on one event loop. Queues, pauses and halts stay with each run."""

    def __init__(self) -> None:
        self.limits: dict[Hashable, Limit] = {}
        self.waiting: list[Control] = []  # one entry for each queue's first in line, the longest wait first

    def wake(self) -> None:
        for control in dict.fromkeys(self.waiting):
            control.notify()


class RateLimits:
    def __init__(self, setup: Setup, control: Control, shared: SharedLimits | None = None) -> None:
        self._control, self._shared, self._endpoints = control, shared or SharedLimits(), setup.endpoints
        self._run = Limit(setup.limits.max_concurrent_requests)
        self._queues: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def slot(self, seat: Seat) -> AsyncIterator[None]:
        """A call that waits for its own model holds no slot meanwhile."""
        limits = (self._run, self._account(seat), self._model(seat))
        async with self._queues[seat.address]:  # a free slot wakes the first in line for each model, not hundreds
            await self._wait_for(seat, limits)
        for limit in limits:
            limit.active += 1
            limit.next_start = self._control.now() + limit.interval
        try:
            yield
        finally:
            for limit in limits:
                limit.active -= 1
            self._shared.wake()
            self._control.notify()

    async def _wait_for(self, seat: Seat, limits: tuple[Limit, ...]) -> None:
        self._control.check()
        self._shared.waiting.append(self._control)
        try:
            while True:
                closed = max(self.closed_for(seat), self._model(seat).next_start - self._control.now())
                is_full = any(limit.active >= limit.width for limit in limits)
                if not (closed or self._control.paused or is_full):
                    break
                await self._control.changed(closed or None)
                self._control.check()
        finally:
            self._shared.waiting.remove(self._control)

    def closed_for(self, seat: Seat, *, alone: bool = False) -> float:
        """Seconds until the seat may be called; `alone` leaves out a wait that its spares would share."""
        opens = max(self._model(seat).closed_until, 0.0 if alone else self._account(seat).closed_until)
        return max(0.0, opens - self._control.now())

    def close(self, seat: Seat, seconds: float) -> None:
        self._close(self._model(seat), seconds)

    def pace(self, seat: Seat, interval: float, *, wait: float) -> None:
        self._model(seat).interval = interval * PACE_MARGIN
        self.close(seat, wait)

    def slow_down(self, seat: Seat, seconds: float, *, whole_account: bool) -> None:
        limit = self._account(seat) if whole_account else self._model(seat)
        self._close(limit, seconds)
        limit.width, limit.recovers = max(1, min(limit.width, limit.active + 1) // 2), True

    def widen(self, seat: Seat) -> None:
        for limit in (self._account(seat), self._model(seat)):
            if limit.recovers:
                limit.width += 0.5

    def _close(self, limit: Limit, seconds: float) -> None:
        limit.closed_until = max(limit.closed_until, self._control.now() + seconds)

    def _account(self, seat: Seat) -> Limit:
        return self._shared.limits.setdefault(self._key(seat), Limit(EMBEDDED_SLOTS) if seat.is_in_process else Limit())

    def _model(self, seat: Seat) -> Limit:
        return self._shared.limits.setdefault((self._key(seat), seat.model), Limit())

    def _key(self, seat: Seat) -> Hashable:
        """Two configs may give one name to different servers."""
        endpoint = self._endpoints.get(seat.provider)
        return seat.provider, endpoint and (endpoint.base_url, endpoint.api_key_env)
