"""Races a call that runs far longer than its peers against the seat's spare."""

import asyncio
from statistics import median
from typing import TypeVar

from crossfire.domain.calls import ModelCall
from crossfire.domain.errors import Halt
from crossfire.domain.ports import Lane
from crossfire.domain.prompts import Place
from crossfire.domain.seats import Seat
from crossfire.engine.control import Control

T = TypeVar("T")
LATE = 3.0  # times the median of the phase's finished calls
LEAST_SECONDS = 1.0


class Hedging:
    def __init__(self, control: Control) -> None:
        self._control = control
        self._began: dict[tuple[str, str], float] = {}  # by step and model; a wait for a slot does not count
        self._seconds: dict[str, list[float]] = {}  # by phase

    def began(self, request: ModelCall) -> None:
        self._began[request.place.key, request.seat.address] = self._control.waking.now()
        self._control.notify()

    def ended(self, request: ModelCall, *, answered: bool) -> None:
        began = self._began.pop((request.place.key, request.seat.address))
        if answered:
            self._seconds.setdefault(request.place.phase, []).append(self._control.waking.now() - began)

    async def race(self, place: Place, seat: Seat, holder: Lane[T | None], spare: Lane[T | None]) -> T | None:
        """The first answer. The loser is cancelled, which puts its cost on the books."""

        async def first(entrant: Lane[T | None]) -> T | None:
            # The winner cancels before it yields, or a loser that waits for its slot or its money would still be sent.
            answer = await entrant()
            if answer:
                for runner in runners:
                    if runner is not asyncio.current_task():
                        runner.cancel()
            return answer

        runners: list[asyncio.Task[T | None]] = [asyncio.create_task(first(holder))]
        runners[0].add_done_callback(lambda _: self._control.notify())
        try:
            await self._until_late(place, seat, runners[0])
            if not runners[0].done():
                runners.append(asyncio.create_task(first(lambda: _unless_halted(spare))))
            halt = None
            for finished in asyncio.as_completed(runners):
                try:
                    answer = await finished
                    if answer:
                        return answer
                except Halt as error:  # the other call is paid for, and may still land
                    halt = error
            if halt:
                raise halt
            return None
        finally:
            for runner in runners:
                runner.cancel()
            await asyncio.gather(*runners, return_exceptions=True)

    async def _until_late(self, place: Place, seat: Seat, call: asyncio.Task[T | None]) -> None:
        """Or until the call has ended."""
        while not call.done():
            left = self._seconds_left(place, seat)
            if left == 0:
                return
            await self._control.changed(left)

    def _seconds_left(self, place: Place, seat: Seat) -> float | None:
        peers, began = self._seconds.get(place.phase), self._began.get((place.key, seat.address))
        if not peers or began is None:
            return None
        return max(0.0, began + max(LEAST_SECONDS, LATE * median(peers)) - self._control.waking.now())


async def _unless_halted(spare: Lane[T | None]) -> T | None:
    """A hedge that the cap cannot pay for is no reason to stop the run."""
    try:
        return await spare()
    except Halt:
        return None
