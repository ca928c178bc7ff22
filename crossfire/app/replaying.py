"""Plays a journal back to views, at the pace of the run."""

import asyncio
from collections.abc import Sequence

from crossfire.domain import events
from crossfire.domain.errors import UsageError
from crossfire.domain.ports import View
from crossfire.domain.state import RunState
from crossfire.store.folder import RunFolder
from crossfire.store.journal import read_journal


class Replay:
    def __init__(self, name: str, speed: float, from_round: int | None) -> None:
        """Raises UsageError."""
        self.folder = RunFolder.find(name)
        self._events, whole = read_journal(self.folder.journal)
        if from_round is not None and from_round > whole.round:
            raise UsageError(f"--from-round {from_round}: the run reached round {whole.round}.")
        self._speed, self._from_round = speed, from_round or 0
        started = self._events[0]
        assert isinstance(started, events.RunStarted)
        self.state = RunState(started)

    async def play(self, views: Sequence[View]) -> None:
        """The time between a stop and its resume is skipped, and so is the stop's summary."""
        state = self.state
        for event in self._events:
            is_shown = max(state.round, getattr(event, "round", 0)) >= self._from_round
            if is_shown and state.round >= self._from_round and not isinstance(event, events.RunResumed):
                await asyncio.sleep(max(0.0, event.at - state.last_at) / self._speed)
            state.apply(event)
            if is_shown and (event is self._events[-1] or not isinstance(event, events.RunFinished)):
                for view in views:
                    view.show(event, state)
