import asyncio

from crossfire.domain.spec import Limits, Setup
from crossfire.engine.control import Control
from crossfire.engine.limits import RateLimits, SharedLimits
from tests.support.stage import pool

CALLS = 200


class CountingControl(Control):
    waits = 0

    async def changed(self, seconds=None):
        self.waits += 1
        await super().changed(seconds)


def test_a_free_slot_does_not_wake_every_waiting_call():
    control, seats, served = CountingControl(), pool("reviewer", 2), []
    limits = RateLimits(Setup(roster={}, limits=Limits(max_concurrent_requests=1)), control)

    async def call(number):
        async with limits.slot(seats[number % 2]):
            served.append(number)
            for _ in range(5):
                await asyncio.sleep(0)

    async def all_calls():
        await asyncio.gather(*map(call, range(CALLS)))

    asyncio.run(all_calls())
    assert control.waits <= 3 * CALLS
    assert served == list(range(CALLS))


def test_a_pace_holds_for_every_run_of_a_service_and_for_one_model():
    shared, (paced, other), order = SharedLimits(), pool("reviewer", 2), []
    one, two = (RateLimits(Setup(roster={}), Control(), shared) for _ in range(2))

    async def call(limits, seat):
        async with limits.slot(seat):
            order.append(seat)

    async def all_calls():
        one.pace(paced, 0.2, wait=0)
        await asyncio.gather(call(one, paced), call(two, paced), call(two, other))

    asyncio.run(all_calls())
    assert order == [paced, other, paced]
