"""Carries a run out for a command, from its flags to its exit code."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import click

from crossfire import app
from crossfire.cli.consulting import read_answer
from crossfire.cli.displays import check_screen_flag, make_display, make_screen, wants_screen
from crossfire.cli.printing import print_result
from crossfire.cli.signals import Stopper, catch_signals
from crossfire.cli.streams import consent_prompt, shares_one_pipe
from crossfire.domain import events
from crossfire.domain.events import Event
from crossfire.domain.ports import View
from crossfire.domain.state import RunState
from crossfire.library.preparing.request import BadFlag, Request


class Driver:
    def __init__(self, flags: Mapping[str, Any]) -> None:
        self._flags = flags
        check_screen_flag(flags)
        self._display = make_display(verbose=flags["verbose"])
        self._operator = app.Caller(self._display.tell, None if flags["verbose"] else consent_prompt())

    def carry_out(self, prepare: Callable[[Request], app.Session]) -> int:
        """Returns the exit code."""
        try:
            session = prepare(Request(self._flags, self._operator))
        except BadFlag as error:
            raise click.UsageError(str(error)) from None
        try:
            outcome = asyncio.run(self._run(session))
        finally:
            self._display.close()
        with suppress(OSError):  # a closed stderr changes nothing about how the run ended
            self._display.show(outcome, session.state)
        return outcome.exit_code

    async def _run(self, session: app.Session) -> events.RunFinished:
        stopper, state = Stopper(session, self._operator.say), session.state
        catch_signals(stopper.on_signal)
        screen = None
        if session.work and wants_screen(self._flags, state.spec):
            from crossfire.views.screen.controls import LiveControls

            controls = LiveControls(session.command, stopper.on_signal)
            screen = make_screen(state, session.folder.path.name, controls, self._display)
        if screen:
            stopper.say = screen.say_stopping
            async with screen:
                outcome = await session.play([_UntilTheEnd(screen)], partial(screen.consult, otherwise=self._consult))
        else:
            outcome = await session.play(
                [_UntilTheEnd(self._display)], self._consult if self._operator.consent else None
            )
        self._display.close()
        if not (self._flags["verbose"] and shares_one_pipe()):
            print_result(outcome, state, self._operator.warn, as_json=self._flags["as_json"])
        return outcome

    async def _consult(self, question: str) -> str | None:
        self._display.close()  # a live display comes back with the next call
        return await read_answer(question)


class _UntilTheEnd:
    """Holds back the closing event, so that the summary comes after the result and stays in sight."""

    def __init__(self, display: View) -> None:
        self._display = display

    def show(self, event: Event, state: RunState) -> None:
        if not isinstance(event, events.RunFinished):
            self._display.show(event, state)
