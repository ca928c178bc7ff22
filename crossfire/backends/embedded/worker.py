"""The one thread that calls llama.cpp, so that the main thread stays free for the display and for Ctrl-C."""

import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
Cancelled = Callable[[], bool]

_EXIT_WAIT_SECONDS = 10


class Worker:
    """Runs jobs in order. Each is handed a function that says when to give up."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[Cancelled], Any], Cancelled, Future[Any]] | None] = SimpleQueue()
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, name="embedded-model", daemon=True)
        self._thread.start()
        # Native code that is still running when the interpreter ends can crash the process.
        atexit.register(self.stop)

    def submit(self, job: Callable[[Cancelled], T], cancel: threading.Event) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put((job, lambda: self._stopping or cancel.is_set(), future))
        return future

    def stop(self) -> None:
        """Tells every job to give up, and waits for the thread to end."""
        self._stopping = True
        self._jobs.put(None)
        self._thread.join(_EXIT_WAIT_SECONDS)
        atexit.unregister(self.stop)

    def _serve(self) -> None:
        while item := self._jobs.get():
            job, cancelled, future = item
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job(cancelled))
                except Exception as error:
                    future.set_exception(error)
