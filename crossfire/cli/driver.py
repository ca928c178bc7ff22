"""Carries a run out for a command, from its flags to its exit code."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import click

from crossfire import service
from crossfire.cli.displays import check_screen_flag, make_display, make_screen, print_result, wants_screen
from crossfire.cli.streams import consent_prompt, shares_one_pipe
from crossfire.domain import events
from crossfire.domain.events import Event
from crossfire.domain.ports import View
from crossfire.domain.state import RunState
from crossfire.service.inputs import BadFlag, Request
from crossfire.views.words import harmless

TERMINATION_GRACE = 5.0  # service managers commonly follow SIGTERM with SIGKILL after ten seconds


class Driver:
    def __init__(self, flags: Mapping[str, Any]) -> None:
        self._flags = flags
        check_screen_flag(flags)
        self._display = make_display(verbose=flags["verbose"])
        self._operator = service.Caller(self._display.tell, None if flags["verbose"] else consent_prompt())

    def carry_out(self, prepare: Callable[[Request], service.Session]) -> int:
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

    async def _run(self, session: service.Session) -> events.RunFinished:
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


@dataclass
class Stopper:
    """The first request gives the calls under way some time to finish, and the second none."""

    session: service.Session
    say: Callable[[str], None]
    was_asked: bool = False

    def on_signal(self, number: int = signal.SIGINT) -> None:
        was_asked, self.was_asked = self.was_asked, True
        if was_asked:
            self.session.interrupt(grace=0)
        elif number == signal.SIGINT:
            self.session.interrupt()
            if self.session.state.running:
                self.say("Stopping. Calls under way get 10 s to finish; Ctrl-C again exits at once.")
        else:
            self.session.interrupt(grace=TERMINATION_GRACE)


def catch_signals(on_signal: Callable[[int], None]) -> None:
    loop = asyncio.get_running_loop()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number is None or (name, signal.getsignal(number)) == ("SIGHUP", signal.SIG_IGN):  # as nohup asks
            continue
        try:
            loop.add_signal_handler(number, on_signal, number)
        except NotImplementedError:
            signal.signal(number, lambda number, _: loop.call_soon_threadsafe(on_signal, number))


async def read_answer(question: str) -> str | None:
    """Waits on the event loop, so that Ctrl-C and `send` still work. None if the user gives no answer."""
    loop = asyncio.get_running_loop()
    typed: asyncio.Future[bytes] = loop.create_future()

    def take() -> None:
        if not typed.done():
            typed.set_result(os.read(sys.stdin.fileno(), 65536))

    click.echo(f"\n{harmless(question)}\nYour answer (Enter for none): ", nl=False, err=True)
    try:
        loop.add_reader(sys.stdin, take)
    except NotImplementedError:
        return (await asyncio.to_thread(sys.stdin.readline)).strip() or None
    try:
        return (await typed).decode(errors="replace").strip() or None
    finally:
        with suppress(OSError):
            loop.remove_reader(sys.stdin)
