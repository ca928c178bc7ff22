"""The server's total: what all of its runs may spend together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from crossfire.domain import events
from crossfire.domain.errors import Halt, Stop
from crossfire.domain.money import ROUNDING, dollars
from crossfire.domain.state import RunState
from crossfire.service.caller import Audience, RunHandle


@dataclass(eq=False)
class Share:
    """One run's part of the total. It watches the run's events."""

    total: "Total"
    amount: float
    run: RunHandle | None = None  # None while it is being prepared
    spent_before: float = 0.0  # by an earlier server, if the run was resumed

    @property
    def committed(self) -> float:
        """Calls under way count at their worst."""
        return self.run.state.committed - self.spent_before if self.run else 0.0

    @asynccontextmanager
    async def attend(self, run: RunHandle) -> AsyncIterator[Audience]:
        self.run = run
        self.spent_before = run.state.committed
        self.total.share_overruns()
        yield Audience([self])

    def show(self, event: events.Event, state: RunState) -> None:
        if isinstance(event, events.CallFinished):
            self.total.share_overruns()
        # The shares fit in the total, so this happens only after a run was billed more than its share.
        is_paid_call = isinstance(event, events.CallStarted) and event.if_lost.at_most > 0
        if self.run and is_paid_call and self.total.committed > self.total.limit + ROUNDING:
            message = f"The next call does not fit in this server's total of {dollars(self.total.limit)}."
            self.run.halt(Halt(Stop.CAP, message))  # in time to keep this very call from being sent


class Total:
    """Sets each run's cap aside before it starts, and takes back what is unspent when it ends."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self._spent = 0.0  # by the runs that have ended
        self._shares: list[Share] = []
        self._overruns: dict[str, float] = {}
        self._returned = asyncio.Event()

    @property
    def committed(self) -> float:
        return self._spent + sum(share.committed for share in self._shares)

    @property
    def _free(self) -> float:
        set_aside = sum(max(share.amount, share.committed) for share in self._shares)
        return max(0.0, self.limit - self._spent - set_aside)

    @asynccontextmanager
    async def share(self, wanted: float) -> AsyncIterator[Share]:
        """Runs usually end far below their caps, so those under way are waited for before less is given."""
        while self._shares and self._free + ROUNDING < wanted:
            await self._returned.wait()
        share = Share(self, min(wanted, self._free))
        self._shares.append(share)
        try:
            yield share
        finally:
            self._shares.remove(share)
            self._spent += share.committed
            self._returned.set()
            self._returned = asyncio.Event()

    def share_overruns(self) -> None:
        """A run reserves more for a model that has billed past its reservation. Here all runs learn that from one."""
        states = [share.run.state for share in self._shares if share.run]
        for state in states:
            for address, bill in state.overruns.items():
                if bill > self._overruns.get(address, 0.0):
                    self._overruns[address] = bill
        for state in states:
            state.overruns.update(self._overruns)
