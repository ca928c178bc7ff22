"""A model's working memory, which keeps what it has read from one call to the next."""

import ctypes
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from crossfire.backends.embedded.cores import usable_cores
from crossfire.backends.embedded.worker import Cancelled
from crossfire.domain.calls import Fault, Trouble

_BATCH_TOKENS = 128
_SAVED_BYTES = 1_500_000_000
_ABORTED = 2


@dataclass(frozen=True)
class _Saved:
    tokens: list[int]
    state: NDArray[np.uint8]


class Context:
    """Roles take turns, and each has its own system text, so the last prompt of each role is put aside in memory."""

    def __init__(self, model: Any, window: int, vocabulary_size: int) -> None:
        options = llama_cpp.llama_context_default_params()
        options.n_ctx = window
        options.n_batch = options.n_ubatch = _BATCH_TOKENS
        options.n_threads = options.n_threads_batch = usable_cores()
        if not llama_cpp.llama_supports_gpu_offload():
            # On a CPU, flash attention reads a little faster and writes far slower after a long prompt.
            options.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
        self._handle: Any = llama_cpp.llama_init_from_model(model, options)
        if not self._handle:
            raise Fault(Trouble.DEAD, f"No memory for a window of {window:,} tokens. Give the seat a smaller one.")
        self.window = window
        self._vocabulary_size = vocabulary_size
        self._memory: Any = llama_cpp.llama_get_memory(self._handle)
        self._tokens: list[int] = []
        self._role = ""
        self._saved: dict[str, _Saved] = {}
        self._can_step_back = not (llama_cpp.llama_model_is_recurrent(model) or llama_cpp.llama_model_is_hybrid(model))
        self._guessed: list[int] = []  # the end of `_tokens`, which the reply has not reached yet

    def read(self, role: str, prompt: list[int], cancelled: Cancelled) -> int:
        """Takes in a prompt, and returns how many of its tokens were already there."""
        self._guessed = []
        if role != self._role:
            self._switch(role, prompt)
        # The last token is always read again: that is what yields the scores for the next one.
        self._keep(_shared(self._tokens, prompt[:-1]))
        reused = len(self._tokens)
        # A batch can take many seconds. A single token is quick, and faster without these calls into Python.
        abort: Any = llama_cpp.ggml_abort_callback(lambda _: cancelled())
        never: Any = llama_cpp.ggml_abort_callback()
        llama_cpp.llama_set_abort_callback(self._handle, abort, ctypes.c_void_p())
        try:
            for start in range(reused, len(prompt), _BATCH_TOKENS):
                self._decode(prompt[start : start + _BATCH_TOKENS])
        finally:
            llama_cpp.llama_set_abort_callback(self._handle, never, ctypes.c_void_p())
        return reused

    def advance(self, token: int, guess: Callable[[], list[int]]) -> None:
        """Takes in a token of the reply, and with it a guess at those that follow: a batch costs little more than one.

        A guess never chooses a token. It only has the scores ready, should the same one be chosen.
        """
        if self._guessed[:1] == [token]:
            del self._guessed[0]
            return
        if self._guessed:
            self._keep(len(self._tokens) - len(self._guessed))
        self._guessed = guess()[: self.window - len(self._tokens) - 1] if self._can_step_back else []
        self._decode([token, *self._guessed], score_all=True)

    def logits(self) -> NDArray[np.float32]:
        """The scores for the next token, good until the next `advance`."""
        scores: Any = llama_cpp.llama_get_logits_ith(self._handle, -1 - len(self._guessed))
        return np.ctypeslib.as_array(scores, (self._vocabulary_size,))

    def free(self) -> None:
        self._saved.clear()
        llama_cpp.llama_free(self._handle)

    def _decode(self, tokens: Sequence[int], *, score_all: bool = False) -> None:
        array = (llama_cpp.llama_token * len(tokens))(*tokens)
        batch: Any = llama_cpp.llama_batch_get_one(array, len(tokens))
        if score_all:
            batch.logits = (ctypes.c_int8 * len(tokens))(*[1] * len(tokens))
        if status := llama_cpp.llama_decode(self._handle, batch):
            self._keep(len(self._tokens))
            if status == _ABORTED:
                raise CancelledError
            raise Fault(Trouble.REJECTED, f"llama.cpp failed with status {status}.")
        self._tokens += tokens

    def _keep(self, count: int) -> None:
        if not llama_cpp.llama_memory_seq_rm(self._memory, 0, count, -1):  # recurrent models cannot step back
            llama_cpp.llama_memory_clear(self._memory, False)
            count = 0
        del self._tokens[count:]

    def _switch(self, role: str, prompt: list[int]) -> None:
        saved = self._saved.pop(role, None)
        self._put_aside()
        self._role = role
        if saved and _shared(saved.tokens, prompt) > _shared(self._tokens, prompt):
            self._keep(0)
            if llama_cpp.llama_state_seq_set_data(self._handle, _bytes(saved.state), saved.state.size, 0):
                self._tokens = saved.tokens

    def _put_aside(self) -> None:
        size = llama_cpp.llama_state_seq_get_size(self._handle, 0)
        if not self._tokens or size > _SAVED_BYTES:
            return
        while size + sum(saved.state.size for saved in self._saved.values()) > _SAVED_BYTES:
            del self._saved[next(iter(self._saved))]
        state = np.empty(size, np.uint8)
        if llama_cpp.llama_state_seq_get_data(self._handle, _bytes(state), size, 0):
            self._saved[self._role] = _Saved(list(self._tokens), state)


def _bytes(state: NDArray[np.uint8]) -> Any:
    return state.ctypes.data_as(ctypes.POINTER(ctypes.c_uint8))


def _shared(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (place for place, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
