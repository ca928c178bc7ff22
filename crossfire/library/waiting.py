"""The two ways to wait for a run. Both call `on_event` on the caller's thread, and outlast the run's lock."""

import asyncio
import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

from crossfire.domain.errors import UsageError
from crossfire.engine.control import GRACE
from crossfire.library.errand import Entry, Errand, Prepare
from crossfire.library.outcome import Outcome

WAKE_SECONDS = 0.2  # on Windows and in some notebooks, Ctrl-C does not end a wait


def wait_blocking(prepare: Prepare, flags: Mapping[str, Any]) -> Outcome:
    """As at a terminal, the first Ctrl-C lets the calls under way finish, since they are paid for."""
    follower, entries = _Follower(flags), SimpleQueue[Entry | None]()
    if inspect.iscoroutinefunction(follower.on_event):
        raise UsageError("on_event is async, and a blocking call cannot await it. Use the call's `.aio` form.")
    errand = Errand(prepare, flags, entries.put)

    def follow() -> None:
        while errand.ending is None or not entries.empty():
            with suppress(Empty):
                if entry := entries.get(timeout=WAKE_SECONDS):
                    with follower.shielded():
                        follower.on_event(entry)

    errand.start()
    try:
        follow()
    except BaseException as interruption:
        try:
            errand.interrupt(GRACE)
            follow()
        except BaseException:
            errand.interrupt(0)
            follower.on_event = _ignore
            follow()
        _name_the_run(interruption, errand)
        raise
    return follower.outcome_of(errand)


async def wait_async(prepare: Prepare, flags: Mapping[str, Any]) -> Outcome:
    """A cancellation gives up the calls under way at once, so that a caller's time limit holds."""
    follower, entries, loop = _Follower(flags), asyncio.Queue[Entry | None](), asyncio.get_running_loop()
    over = asyncio.Event()

    def post(entry: Entry | None) -> None:
        with suppress(RuntimeError):  # the caller's loop has closed
            loop.call_soon_threadsafe(entries.put_nowait, entry)
            if entry is None:
                loop.call_soon_threadsafe(over.set)

    errand = Errand(prepare, flags, post)
    errand.start()
    try:
        while entry := await entries.get():
            with follower.shielded():
                if inspect.isawaitable(answer := follower.on_event(entry)):
                    await answer
    except BaseException as interruption:
        errand.interrupt(0)
        if not isinstance(interruption, GeneratorExit):  # a coroutine that is being closed may not wait
            await over.wait()
            _name_the_run(interruption, errand)
        raise
    return follower.outcome_of(errand)


class _Follower:
    def __init__(self, flags: Mapping[str, Any]) -> None:
        self.on_event = flags.get("on_event") or _ignore
        self._first_failure: tuple[str, ...] = ()

    @contextmanager
    def shielded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a broken callback never ends a run
            self._first_failure = self._first_failure or (f"on_event raised {error!r}.",)

    def outcome_of(self, errand: Errand) -> Outcome:
        assert errand.ending is not None
        if isinstance(errand.ending, BaseException):
            raise errand.ending
        return errand.ending.model_copy(update={"warnings": errand.ending.warnings + self._first_failure})


def _name_the_run(interruption: BaseException, errand: Errand) -> None:
    if isinstance(errand.ending, Outcome):
        interruption.add_note(f"crossfire.resume({errand.ending.run_dir!r}) goes on with the run.")


def _ignore(entry: Entry) -> None:
    pass
