"""Bounds how many commands run at once, and stops a command when its caller is cancelled."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


class Slots:
    """Threads are the slots: they belong to no event loop, and bubblewrap ends with the thread that started it."""

    def __init__(self, count: int, name: str) -> None:
        self._threads = ThreadPoolExecutor(count, thread_name_prefix=name)
        self._stops: set[threading.Event] = set()

    async def run(self, work: Callable[[threading.Event], T]) -> T:
        """`work` ends soon after its event is set."""
        stop = threading.Event()
        self._stops.add(stop)
        job = self._threads.submit(work, stop)
        job.add_done_callback(lambda _: self._stops.discard(stop))
        outcome = asyncio.wrap_future(job)
        try:
            return await asyncio.shield(outcome)
        except asyncio.CancelledError:
            stop.set()
            if not job.cancel():
                with suppress(Exception):
                    await outcome  # its processes are gone before the caller goes on
            raise

    def close(self) -> None:
        """Stops what runs, and waits for it."""
        for stop in list(self._stops):
            stop.set()
        self._threads.shutdown(cancel_futures=True)
