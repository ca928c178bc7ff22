"""The embedded backend. llama.cpp is imported only once a `local:` seat is prepared."""

import asyncio
import importlib
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from crossfire.backends.embedded.cores import short_spins
from crossfire.backends.embedded.sources import locate
from crossfire.backends.embedded.worker import Cancelled, Worker
from crossfire.domain.calls import Completion, Fault, OnDelta, Request, Trouble
from crossfire.domain.errors import UsageError
from crossfire.domain.seats import Seat

if TYPE_CHECKING:
    from crossfire.backends.embedded.model import Model

_EXTRA_MODULES = ("gguf", "huggingface_hub", "llama_cpp", "ml_dtypes", "safetensors")


class EmbeddedBackend:
    """`say` shows one line of progress; nothing here writes to stdout or stderr itself."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._worker: Worker | None = None
        self._by_name: dict[str, Model] = {}
        self._by_path: dict[Path, Model] = {}

    def prepare(self, seat: Seat) -> Seat:
        """Finds, fetches and loads the seat's model, and fits the seat to it. Blocks; raises UsageError."""
        if seat.model not in self._by_name:
            _require_extra()
            path = locate(seat.model, self._say)
            if path.resolve() not in self._by_path:
                self._say(f"Loading {seat.model}")
                self._by_path[path.resolve()] = self._load(path)
            self._by_name[seat.model] = self._by_path[path.resolve()]
        window = min(seat.window, self._by_name[seat.model].trained_window)
        return seat.model_copy(update={"window": window, "max_output": min(seat.max_output, window // 2)})

    async def complete(self, request: Request, on_delta: OnDelta) -> Completion:
        model = self._by_name.get(request.seat.model)
        if model is None or self._worker is None:
            raise Fault(Trouble.DEAD, f"{request.seat.id} is not loaded.")
        loop = asyncio.get_running_loop()
        cancel = threading.Event()

        def deliver(text: str) -> None:
            if not cancel.is_set():
                on_delta(text)

        def emit(text: str) -> None:
            loop.call_soon_threadsafe(deliver, text)

        try:
            return await asyncio.wrap_future(self._worker.submit(partial(model.reply, request, emit), cancel))
        finally:
            cancel.set()

    async def close(self) -> None:
        worker, self._worker = self._worker, None
        models = list(self._by_path.values())
        self._by_name.clear()
        self._by_path.clear()

        def free(_: Cancelled) -> None:
            for model in models:
                model.free()

        if worker:
            worker.submit(free, threading.Event())
            await asyncio.to_thread(worker.stop)

    def _load(self, path: Path) -> "Model":
        from crossfire.backends.embedded.model import Model

        self._worker = self._worker or Worker()
        cancel = threading.Event()
        try:
            return self._worker.submit(partial(Model, path), cancel).result()
        finally:
            cancel.set()


def _require_extra() -> None:
    for name in _EXTRA_MODULES:
        try:
            with short_spins():
                importlib.import_module(name)
        except ImportError:
            raise UsageError(
                f"Local models need Crossfire's `local` extra ({name} is missing).\n"
                "In a checkout, run `scripts/crossfire` with --local, or `pip install '.[local]'`."
            ) from None
        except (OSError, RuntimeError) as error:
            raise UsageError(f"{name} is installed but does not load: {error}\nInstall it again.") from None
