"""Carries out a bench's runs, one after another, under one cap."""

import asyncio
import shutil
import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from crossfire import service
from crossfire.bench.scores import Effort
from crossfire.config.choosing import Overrides
from crossfire.domain.errors import CapTooSmall, Halt, Stop
from crossfire.domain.events import Event, RunFinished
from crossfire.domain.files import JOURNAL
from crossfire.domain.format import Format
from crossfire.domain.money import dollars
from crossfire.domain.record import Record
from crossfire.domain.results import WorkspaceSpec
from crossfire.domain.spec import Document
from crossfire.domain.state import RunState
from crossfire.engine.control import GRACE
from crossfire.service.resume import resume
from crossfire.service.start import start
from crossfire.store.journal import read_journal


@dataclass(frozen=True)
class Job:
    form: Format[Any]
    options: Record
    documents: Sequence[Document]
    workspace: WorkspaceSpec | None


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
            return state.is_finished
        last = {call.started.key: call for call in state.calls.values() if call.started.key not in state.steps}
        return bool(last) and all(call.finished and call.finished.reply for call in last.values())


class Runs:
    def __init__(self, folder: Path, choices: service.RunSettings, caller: service.Caller) -> None:
        self._choices, self._operator = choices, caller
        self._cap = None if choices.dry_run else choices.overrides.max_cost
        self._committed = {path: _read(path).state.committed for path in folder.glob("tasks/*/*") if _began(path)}

    def play(self, folder: Path, job: Job) -> Played:
        """Starts the run, resumes it or only reads it. Raises Halt if it stops short, and UsageError."""
        if _began(folder) and (played := _read(folder)).is_over:
            return played
        outcome = asyncio.run(_carry_out(self._session(folder, job)))
        played = _read(folder)
        self._committed[folder] = played.state.committed
        if outcome.stop_reason == Stop.CAP and self._cap is not None:
            raise self._at_the_cap()
        if not played.is_over:
            raise Halt(Stop(outcome.stop_reason), outcome.message)
        return played

    def _session(self, folder: Path, job: Job) -> service.Session:
        others = sum(amount for path, amount in self._committed.items() if path != folder)
        left = None if self._cap is None else max(0.0, self._cap - others)
        if _began(folder):
            return resume(str(folder), service.RunSettings(Overrides(max_cost=left)), self._operator)
        shutil.rmtree(folder, ignore_errors=True)  # what a kill before the journal's first line has left
        overrides = replace(self._choices.overrides, max_cost=left)
        choices = replace(self._choices, overrides=overrides, run_dir=folder, workspace=job.workspace)
        try:
            return start(job.form, job.options, job.documents, choices, self._operator)
        except CapTooSmall:
            if others and self._cap is not None:
                raise self._at_the_cap() from None
            raise

    def _at_the_cap(self) -> Halt:
        spent, cap = dollars(sum(self._committed.values())), dollars(self._cap or 0.0)
        return Halt(Stop.CAP, f"{spent} of the cap of {cap} is spent, and the rest may not pay for the next step.")


def _began(folder: Path) -> bool:
    if not (folder / JOURNAL).is_file():
        return False
    with (folder / JOURNAL).open("rb") as journal:
        return journal.readline().endswith(b"\n")


def _read(folder: Path) -> Played:
    return Played(folder, *read_journal(folder / JOURNAL))


async def _carry_out(session: service.Session) -> RunFinished:
    loop, caught = asyncio.get_running_loop(), []

    def on_signal() -> None:
        caught.append(True)
        session.interrupt(grace=0 if len(caught) > 1 else GRACE)

    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError, RuntimeError):  # on Windows, and off the main thread
            loop.add_signal_handler(number, on_signal)
    outcome = await session.play([])
    if caught and session.state.is_finished:  # its last call ended within the grace
        raise Halt(Stop.INTERRUPTED, "Interrupted.")
    return outcome
