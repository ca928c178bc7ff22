"""Carries out a bench's runs, one after another, under one cap."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from crossfire.bench.scores import Effort
from crossfire.config.choosing import Overrides
from crossfire.domain.errors import CapTooSmall, Halt, Stop
from crossfire.domain.events import Event
from crossfire.domain.files import JOURNAL
from crossfire.domain.money import DEFAULT_CAP, ROUNDING, dollars
from crossfire.domain.state import RunState
from crossfire.request import ResumeRequest
from crossfire.service.caller import Caller
from crossfire.service.inputs import Job
from crossfire.service.service import RunId, Service
from crossfire.store.journal import read_journal


@dataclass(frozen=True)
class Played:
    folder: Path
    events: Sequence[Event]
    state: RunState

    @property
    def effort(self) -> Effort:
        cost = self.state.cost()
        return Effort(
            calls=cost.calls,
            tokens=cost.total_input_tokens + cost.total_output_tokens,
            cost=cost.total_cost,
            seconds=self.state.seconds,
            unpriced_calls=cost.unpriced_calls,
        )

    @property
    def is_over(self) -> bool:
        """Unusable replies are the arm's own failure, and count. An outage is not, and is tried again."""
        state = self.state
        if not state.outcome or state.outcome.stop_reason != Stop.NO_MODEL:
            return state.is_finished or bool(state.outcome and state.outcome.stop_reason == Stop.BLOCKED)
        last = {call.started.key: call for call in state.calls.values() if call.started.key not in state.steps}
        return bool(last) and all(call.finished and call.finished.reply for call in last.values())


class Runs:
    def __init__(self, service: Service, folder: Path, overrides: Overrides, caller: Caller) -> None:
        self._service, self._overrides, self._caller = service, overrides, caller
        self._is_default = overrides.max_cost is None
        self._cap = DEFAULT_CAP if overrides.max_cost is None else overrides.max_cost  # infinite if it is lifted
        self._committed = {path: _read(path).state.committed for path in folder.glob("tasks/*/*") if _began(path)}

    async def play(self, folder: Path, job: Job) -> Played:
        """Starts the run, resumes it or only reads it. Raises Halt if it stops short, and UsageError."""
        if _began(folder):
            played = _read(folder)
            if played.is_over:
                return played
        outcome = await self._service.wait(await self._begin(folder, job))
        played = _read(folder)
        self._committed[folder] = played.state.committed
        if outcome.stop_reason == Stop.CAP:
            raise self._at_the_cap()
        if not played.is_over:
            raise Halt(Stop(outcome.stop_reason), outcome.message)
        return played

    async def _begin(self, folder: Path, job: Job) -> RunId:
        if self.overspent:  # a new run would take a gateway for free again
            raise self._at_the_cap()
        others = sum(amount for path, amount in self._committed.items() if path != folder)
        left = max(0.0, self._cap - others)
        chosen = None if self._is_default else left
        if _began(folder):  # under the default cap, it keeps what was left when it began
            no_sandbox = job.workspace is not None and not job.workspace.sandbox
            request = ResumeRequest(folder, max_cost="none" if chosen == math.inf else chosen, no_sandbox=no_sandbox)
            return await self._service.resume(request, self._caller)
        shutil.rmtree(folder, ignore_errors=True)  # what a kill before the journal's first line has left
        job = replace(job, overrides=replace(self._overrides, max_cost=chosen, default_cap=left), run_dir=folder)
        try:
            return await self._service.start_job(job, self._caller)
        except CapTooSmall:
            if others:
                raise self._at_the_cap() from None
            raise

    @property
    def overspent(self) -> str:
        """What to say if the cap has been passed."""
        spent = sum(self._committed.values())
        if spent <= self._cap + ROUNDING:
            return ""
        return f"{dollars(spent)} is spent, which is above the cap of {dollars(self._cap)}."

    def _at_the_cap(self) -> Halt:
        spent, cap = dollars(sum(self._committed.values())), dollars(self._cap)
        short = f"{spent} of the cap of {cap} is spent, and the rest may not pay for the next step."
        return Halt(Stop.CAP, self.overspent or short)


def _began(folder: Path) -> bool:
    if not (folder / JOURNAL).is_file():
        return False
    with (folder / JOURNAL).open("rb") as journal:
        return journal.readline().endswith(b"\n")


def _read(folder: Path) -> Played:
    return Played(folder, *read_journal(folder / JOURNAL))
