"""The embedded backend. llama.cpp is imported only once a `local:` seat is prepared."""

import asyncio
import importlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from crossfire.backends.embedded.cores import short_spins
from crossfire.backends.embedded.sources import locate
from crossfire.backends.embedded.worker import Cancelled, Worker
from crossfire.domain.calls import Completion, Fault, ModelCall, OnDelta, Trouble
from crossfire.domain.errors import UsageError
from crossfire.domain.seats import Seat

if TYPE_CHECKING:
    from crossfire.backends.embedded.model import Model

_EXTRA_MODULES = ("gguf", "huggingface_hub", "llama_cpp", "ml_dtypes", "safetensors")


@dataclass
class _Loaded:
    worker: Worker | None = None
    by_name: "dict[str, Model]" = field(default_factory=dict)
    by_path: "dict[Path, Model]" = field(default_factory=dict)

    def free(self) -> None:
        worker, self.worker = self.worker, None
        models = list(self.by_path.values())
        self.by_name.clear()
        self.by_path.clear()

        def free(_: Cancelled) -> None:
            for model in models:
                model.free()

        if worker:
            worker.submit(free, threading.Event())
            worker.stop()


_kept: ContextVar[_Loaded | None] = ContextVar("kept", default=None)


@contextmanager
def models_kept_loaded() -> Iterator[None]:
    """The backends that are made inside share their models, and so the prompts that those have read."""
    loaded = _Loaded()
    token = _kept.set(loaded)
    try:
        yield
    finally:
        _kept.reset(token)
        loaded.free()


class EmbeddedBackend:
    """`say` shows one line of progress; nothing here writes to stdout or stderr itself."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._is_owner = _kept.get() is None
        self._loaded = _kept.get() or _Loaded()

    def prepare(self, seat: Seat) -> Seat:
        """Finds, fetches and loads the seat's model, and fits the seat to it. Blocks; raises UsageError."""
        if seat.model not in self._loaded.by_name:
            _require_extra()
            path = locate(seat.model, self._say)
            if path.resolve() not in self._loaded.by_path:
                self._say(f"Loading {seat.model}")
                self._loaded.by_path[path.resolve()] = self._load(path)
            self._loaded.by_name[seat.model] = self._loaded.by_path[path.resolve()]
        window = min(seat.window, self._loaded.by_name[seat.model].trained_window)
        return seat.model_copy(update={"window": window, "max_output": min(seat.max_output, window // 2)})

    async def complete(self, request: ModelCall, on_delta: OnDelta) -> Completion:
        model = self._loaded.by_name.get(request.seat.model)
        if model is None or self._loaded.worker is None:
            raise Fault(Trouble.DEAD, f"{request.seat.id} is not loaded.")
        loop = asyncio.get_running_loop()
        cancel = threading.Event()

        def deliver(text: str) -> None:
            if not cancel.is_set():
                on_delta(text)

        def emit(text: str) -> None:
            loop.call_soon_threadsafe(deliver, text)

        try:
            return await asyncio.wrap_future(self._loaded.worker.submit(partial(model.reply, request, emit), cancel))
        finally:
            cancel.set()

    async def close(self) -> None:
        if self._is_owner:
            await asyncio.to_thread(self._loaded.free)

    def _load(self, path: Path) -> "Model":
        from crossfire.backends.embedded.model import Model

        self._loaded.worker = self._loaded.worker or Worker()
        cancel = threading.Event()
        try:
            return self._loaded.worker.submit(partial(Model, path), cancel).result()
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
