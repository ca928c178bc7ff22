"""One run on a thread and an event loop of its own, so that the caller's are neither blocked nor changed."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import Any

from crossfire import service
from crossfire.domain import events
from crossfire.domain.errors import CrossfireError, UsageError, describe_error
from crossfire.domain.events import Event, to_json
from crossfire.domain.money import Estimate
from crossfire.domain.state import RunState
from crossfire.library.outcome import Outcome
from crossfire.service.inputs import Request
from crossfire.views.log import log_entry

Prepare = Callable[[Request], service.Session]
Entry = dict[str, Any]


class Errand:
    """`post` is given each event, and then None once the run is over and its lock is free."""

    def __init__(self, prepare: Prepare, flags: Mapping[str, Any], post: Callable[[Entry | None], object]) -> None:
        self._prepare, self._flags, self._post = prepare, flags, post
        self._warnings: list[str] = []
        self._grace: float | None = None
        self._interrupt: Callable[[float], object] = lambda grace: None
        self.ending: Outcome | BaseException | None = None

    def start(self) -> None:
        threading.Thread(target=copy_context().run, args=[self._work], name="crossfire", daemon=True).start()

    def interrupt(self, grace: float) -> None:
        """From any thread, at any stage."""
        self._grace = grace
        with suppress(RuntimeError):  # the run's loop has closed
            self._interrupt(grace)

    def show(self, event: Event, state: RunState) -> None:
        self._tell(event)

    def _tell(self, event: Event) -> None:
        if isinstance(event, events.Notice):  # one that was told before the run began comes again from its journal
            if event.message in self._warnings:
                return
            self._warnings.append(event.message)
        if event.logged:
            self._post(log_entry(event.level, to_json(event)))

    def _work(self) -> None:
        try:
            caller = service.Caller(self._tell, has_left=lambda: self._grace is not None)
            self.ending = asyncio.run(self._play(self._prepare(Request(self._flags, caller))))
        except (CrossfireError, OSError) as error:  # nothing was spent: a run that has begun ends in an outcome
            self.ending = error if type(error) is UsageError else UsageError(describe_error(error))
        except BaseException as error:
            self.ending = error
        self._post(None)

    async def _play(self, session: service.Session) -> Outcome:
        self._interrupt = partial(asyncio.get_running_loop().call_soon_threadsafe, session.interrupt)
        if self._grace is not None:
            session.interrupt(self._grace)
        finished = await session.play([self])
        estimate = session.state.estimate and Estimate(**dict(session.state.estimate))
        return Outcome(**dict(finished), estimate=estimate, warnings=tuple(self._warnings))
