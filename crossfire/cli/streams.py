"""What the process's streams are attached to, and how a command asks and tells through them."""

import asyncio
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import click

from crossfire.views.words import harmless

if TYPE_CHECKING:
    from crossfire.domain.events import Event
    from crossfire.service.caller import Caller

T = TypeVar("T")


def shares_one_pipe() -> bool:
    """Whether stdout and stderr are the same pipe or file, as after `2>&1`."""
    try:
        out, err = os.fstat(sys.stdout.fileno()), os.fstat(sys.stderr.fileno())
    except (OSError, ValueError):
        return False
    is_identified = out.st_ino != 0  # Windows gives every pipe and console inode 0
    return is_identified and not sys.stdout.isatty() and os.path.samestat(out, err)


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def consent_prompt() -> Callable[[str], bool] | None:
    """Nothing asks a question without a terminal."""
    if not can_ask():
        return None
    return lambda question: click.confirm(harmless(question), err=True)


def program_name() -> str:
    """How the user can call this program again."""
    started_as = sys.argv[0]
    if shutil.which("crossfire") or not os.access(started_as, os.X_OK):
        return "crossfire"
    return started_as


def command_caller(tell: "Callable[[Event], None]", consent: Callable[[str], bool] | None) -> "Caller":
    from crossfire.service.caller import Caller  # loads pydantic, which reporting a mistyped flag does not need

    return Caller(
        tell, consent, blocking=_on_this_thread, has_stdio=True, may_send_secret=lambda path: True, may_post=True
    )


async def _on_this_thread(work: Callable[[], T]) -> T:
    """A command has its event loop to itself, and Ctrl-C can end a download or a question only on this thread."""

    await asyncio.sleep(0)  # an earlier Ctrl-C has cancelled this task, which only an await finds out
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        return work()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return work()
    finally:
        signal.signal(signal.SIGINT, handler)
