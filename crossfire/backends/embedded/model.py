"""A loaded model and its replies. Everything here runs on the worker's thread.

This uses llama.cpp's own interface rather than the `Llama` class, which reads control tokens out of messages,
redirects the process's stdout and stderr while it loads, and cannot be stopped while it reads a prompt.
"""

import codecs
import ctypes
import os
from collections import deque
from concurrent.futures import CancelledError
from functools import cache
from pathlib import Path
from typing import Any

import llama_cpp

from crossfire.backends.embedded.context import Context
from crossfire.backends.embedded.grammar import grammar_for
from crossfire.backends.embedded.lookahead import Lookahead
from crossfire.backends.embedded.sampler import Sampler
from crossfire.backends.embedded.vocabulary import Vocabulary
from crossfire.backends.embedded.worker import Cancelled
from crossfire.domain.calls import Completion, Fault, ModelCall, OnDelta, Trouble, Usage
from crossfire.domain.errors import UsageError


class Model:
    def __init__(self, path: Path, cancelled: Cancelled) -> None:
        """Raises UsageError."""
        log = _start_library()
        log.errors.clear()
        options = llama_cpp.llama_model_default_params()
        options.progress_callback = llama_cpp.llama_progress_callback(lambda *_: not cancelled())
        self._handle: Any = llama_cpp.llama_model_load_from_file(os.fsencode(path), options)
        self._context: Context | None = None
        if not self._handle:
            reason = log.errors[0] if log.errors else "llama.cpp gave no reason"
            raise UsageError(f"Cannot load {path}: {reason}\nIf the file is damaged, delete it and fetch it again.")
        try:
            self._vocabulary = Vocabulary(self._handle)
        except ValueError as error:
            self.free()
            raise UsageError(f"Cannot use {path}: {error}.") from None
        self.trained_window = llama_cpp.llama_model_n_ctx_train(self._handle)

    def reply(self, request: ModelCall, emit: OnDelta, cancelled: Cancelled) -> Completion:
        window = min(request.seat.window, self.trained_window)
        prompt = self._vocabulary.prompt(request.system, request.stable + request.turn)
        if len(prompt) >= window:
            message = f"The prompt has {len(prompt):,} tokens, and the model's window holds {window:,}."
            raise Fault(Trouble.OVERFLOW, message, limit=window)
        limit = min(request.max_tokens, window - len(prompt))
        try:
            grammar = grammar_for(request.schema, limit) if request.schema and not request.plain else None
            sampler = Sampler(self._vocabulary, request.seat.temperature, grammar)
        except ValueError as error:
            raise Fault(Trouble.BAD_PARAMETER, f"The reply's schema cannot be enforced: {error}.") from None
        try:
            context = self._context_for(window)
            reused = context.read(request.system, prompt, cancelled)
            text, written, ended = self._write(context, sampler, Lookahead(prompt), limit, emit, cancelled)
        finally:
            sampler.free()
        usage = Usage(prompt_tokens=len(prompt), completion_tokens=written, cached_tokens=reused, cost=0.0)
        return Completion(text=text, finish="stop" if ended else "length", usage=usage)

    def free(self) -> None:
        self._free_context()
        llama_cpp.llama_model_free(self._handle)

    def _write(
        self, context: Context, sampler: Sampler, lookahead: Lookahead, limit: int, emit: OnDelta, cancelled: Cancelled
    ) -> tuple[str, int, bool]:
        """The text, its number of tokens, and whether the model ended it."""
        decoder = codecs.getincrementaldecoder("utf-8")("replace")  # a character may span tokens
        pieces: list[str] = []
        while not cancelled():
            token = sampler.next_token(context.logits())
            ended = self._vocabulary.ends_reply(token)
            if ended or len(pieces) >= limit:
                return "".join(pieces), len(pieces), ended
            pieces.append(decoder.decode(self._vocabulary.piece(token)))
            if pieces[-1]:
                emit(pieces[-1])
            lookahead.add(token)
            context.advance(token, lookahead.guess)
        raise CancelledError

    def _context_for(self, window: int) -> Context:
        if self._context is None or self._context.window < window:
            self._free_context()
            self._context = Context(self._handle, window, self._vocabulary.size)
        return self._context

    def _free_context(self) -> None:
        if self._context:
            self._context.free()
            self._context = None


class _Log:
    """Takes llama.cpp's log off stderr, and keeps the lines that explain a failure."""

    def __init__(self) -> None:
        self.errors: deque[str] = deque(maxlen=8)
        self.callback = llama_cpp.llama_log_callback(self._add)

    def _add(self, _level: int, line: bytes, _data: object) -> None:
        # The numbers of the levels differ between llama.cpp's releases.
        if b"error" in line or b"failed" in line:
            self.errors.append(" ".join(line.decode(errors="replace").split()))


@cache
def _start_library() -> _Log:
    log = _Log()
    llama_cpp.llama_log_set(log.callback, ctypes.c_void_p())
    llama_cpp.llama_backend_init()
    return log
