"""Ctrl-C, and the signals that ask a command to end."""

import asyncio
import signal
from collections.abc import Callable
from dataclasses import dataclass

from crossfire import app

TERMINATION_GRACE = 5.0  # service managers commonly follow SIGTERM with SIGKILL after ten seconds


@dataclass
class Stopper:
    """The first request gives the calls under way some time to finish, and the second none."""

    session: app.Session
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
