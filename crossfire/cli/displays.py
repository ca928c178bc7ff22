"""What a command shows: JSON lines, plain lines, live lines or the full screen on stderr, and the result on stdout."""

import errno
import json
import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Protocol, TextIO

from rich.console import Console

from crossfire.cli.streams import can_ask, program_name
from crossfire.domain import events
from crossfire.domain.errors import UsageError
from crossfire.domain.events import Event
from crossfire.domain.money import Estimate
from crossfire.domain.ports import View
from crossfire.domain.results import Outcome
from crossfire.domain.state import RunState
from crossfire.service.output import as_text_file
from crossfire.views.base import view_of
from crossfire.views.files import with_newline
from crossfire.views.live import LiveProgress, render_result
from crossfire.views.log import JsonLog
from crossfire.views.narration import PlainProgress
from crossfire.views.screen.controls import Controls

if TYPE_CHECKING:
    from crossfire.views.screen.host import FullScreen

READER_GONE = 141  # as shells report a program that a closed pipe has ended


class Display(View, Protocol):
    def tell(self, event: Event) -> None: ...

    def close(self) -> None: ...


def make_display(*, verbose: bool) -> Display:
    if verbose:
        return JsonLog(sys.stderr)
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        return PlainProgress(sys.stderr, program_name())

    return LiveProgress(Console(stderr=True), program_name())


def check_screen_flag(headless: bool | None, *, verbose: bool = False) -> None:
    if headless is False and verbose:
        raise UsageError("-v and --no-headless both need stderr. Leave one out.")
    if headless is False and not _has_terminal():
        raise UsageError("--no-headless needs a terminal that can show a full screen, on stdin and stderr.")


def wants_screen(headless: bool | None, state: RunState, *, is_scripted: bool = False) -> bool:
    if headless is not None:
        return not headless
    is_plain = is_scripted or state.spec.dry_run
    return view_of(state).full_screen and not is_plain and _has_terminal() and _has_keyboard()


def make_screen(state: RunState, run_name: str, controls: Controls, fallback: View) -> "FullScreen | None":
    try:
        # Textual is heavy, and most runs have no full screen.
        from crossfire.views.screen.app import ScreenApp
        from crossfire.views.screen.host import FullScreen

        return FullScreen(ScreenApp(state, run_name, controls, program_name()), fallback)
    except Exception as error:  # a broken view never ends a run
        fallback.show(events.Notice(message=f"The full-screen view could not start: {error!r}"), state)
        return None


def _has_terminal() -> bool:
    """Textual draws on stderr, but on Windows on stdout."""
    return can_ask() and os.environ.get("TERM") != "dumb" and (sys.platform != "win32" or sys.stdout.isatty())


def _has_keyboard() -> bool:
    """A job in the background has none, and a pager at the end of a pipe would fight for it."""
    if sys.platform == "win32":
        return True
    if sys.stdout is None or stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode):
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # the terminal controls no jobs of ours
        return True


def print_result(outcome: events.RunFinished, state: RunState, warn: Callable[[str], None], *, as_json: bool) -> int:
    """Returns 0 if stdout took all of it, and otherwise the exit code that says so."""
    if not as_json and outcome.result is None:
        return 0
    try:
        if sys.stdout is None:
            raise OSError(errno.EBADF, "it is closed")
        if as_json:
            _write_out(json.dumps(outcome_json(outcome, state), ensure_ascii=False) + "\n")
        elif _stdout_is_a_file():  # a pipe's reader expects UTF-8
            _write_bytes(as_text_file(state, warn))
        else:
            print_text(outcome.result or "", is_code=bool(state.best and state.best.trial))
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            with suppress(OSError):
                warn(f"Cannot write to stdout: {error.strerror}. The result is in the run's final.md.")
        return give_up_on(sys.stdout, error)
    return 0


def _stdout_is_a_file() -> bool:
    try:
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:
        return False


def give_up_on(stream: TextIO | None, error: OSError) -> int:
    """Returns the exit code for a result that the stream could not take."""
    if stream:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python complains again at exit
    return READER_GONE if isinstance(error, BrokenPipeError) else 1


def outcome_json(outcome: events.RunFinished, state: RunState) -> dict[str, Any]:
    data = outcome.model_dump(mode="json", include=set(Outcome.model_fields))
    if state.spec.dry_run and state.estimate:
        data["estimate"] = state.estimate.model_dump(mode="json", include=set(Estimate.model_fields))
    return data


def print_text(text: str, *, is_code: bool = False) -> None:
    if sys.stdout.isatty():
        console = Console()
        console.print()
        render_result(text, console, is_code=is_code)
        console.print()
    else:
        _write_out(with_newline(text))


def _write_out(text: str) -> None:
    _write_bytes(text.encode(errors="replace"))


def _write_bytes(data: bytes) -> None:
    rest = memoryview(data)
    while rest:  # an unbuffered stream may take a part, and say nothing of the rest
        rest = rest[sys.stdout.buffer.write(rest) or 0 :]
    sys.stdout.flush()
