"""Keeps the screen up beside a run, and hands over to the plain display if it breaks."""

import asyncio
import signal
from contextlib import suppress
from typing import Self

from crossfire.domain.events import ArchiveWriteFailed, CostEstimate, Event, Notice, Status
from crossfire.domain.ports import Consult, View
from crossfire.domain.state import RunState
from crossfire.views.screen.app import ScreenApp

TEXTUALS_SIGNALS = ("SIGTSTP", "SIGCONT")  # its handlers would bring a closed screen back after Ctrl-Z and `fg`


class FullScreen:
    """A view, and a context on leaving which the terminal is as it was."""

    def __init__(self, app: ScreenApp, fallback: View) -> None:
        self.app = app
        self._fallback = fallback
        self._unseen: list[Event] = []  # what the fallback is to show once it has the terminal

    async def __aenter__(self) -> Self:
        self.closing = asyncio.create_task(self._keep_up())
        await self.app.is_up.wait()
        return self

    async def __aexit__(self, *_: object) -> None:
        if not self.closing.done():
            self.app.exit()
        await self.closing

    def show(self, event: Event, state: RunState) -> None:
        if self.closing.done():
            self._fallback.show(event, state)
            return
        if self.app.failure or _outlasts_the_screen(event, state):
            self._unseen.append(event)
        try:
            if not self.app.failure:
                self.app.show(event, state)
        except Exception as error:
            self.app.failure = error
            self._unseen.append(event)
            self.app.exit()

    def say_stopping(self, message: str) -> None:
        if self.closing.done():
            self._fallback.show(Status(message=message), self.app.story.state)
        else:
            self.app.say_stopping(message)

    async def consult(self, question: str, otherwise: Consult) -> str | None:
        answer = asyncio.create_task(self.app.consult(question))
        try:
            await asyncio.wait([answer, self.closing], return_when=asyncio.FIRST_COMPLETED)
            return answer.result() if answer.done() else await otherwise(question)
        finally:
            answer.cancel()

    async def _keep_up(self) -> None:
        numbers = [getattr(signal, name) for name in TEXTUALS_SIGNALS if hasattr(signal, name)]
        handlers = {number: signal.getsignal(number) for number in numbers}
        try:
            await self.app.run_async(mouse=False)  # the terminal keeps the mouse, so that text can be copied
        except Exception as error:
            self.app.failure = self.app.failure or error
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            self.app.is_up.set()
        with suppress(Exception):  # the terminal itself may be what broke
            self._hand_over()

    def _hand_over(self) -> None:
        state, events = self.app.story.state, self._unseen
        if self.app.failure:
            under_way = [*(call.started for call in state.running.values()), *state.approvals_waiting]
            events = [broken(self.app.failure), *(event for event in under_way if event not in events), *events]
        for event in events:
            self._fallback.show(event, state)


def broken(error: BaseException) -> Notice:
    return Notice(message=f"The full-screen view broke, and this display takes over: {error!r}")


def _outlasts_the_screen(event: Event, state: RunState) -> bool:
    """What the closing summary does not repeat, and should not vanish with the screen."""
    match event:
        case Notice():
            return not event.degraded
        case CostEstimate():
            return state.spec.dry_run
    return isinstance(event, ArchiveWriteFailed)
