"""Chooses each next token of one reply."""

import ctypes
import secrets
from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from crossfire.backends.embedded.grammar import Grammar
from crossfire.backends.embedded.vocabulary import Vocabulary
from crossfire.domain.calls import Fault, Trouble

_TEMPERATURE = 0.6
_TOP_K = 40
_MIN_P = 0.05
# A penalty on single tokens harms code, which repeats its names. This one ("DRY") falls only on a token that would
# extend a long run already in the reply, and grows with the run. Copying from the prompt is free.
_FREE_RUN_TOKENS = 10
_RUN_PENALTY = 0.8
_RUN_PENALTY_GROWTH = 1.15
_RUN_MEMORY_TOKENS = 2048

_CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])


class Sampler:
    def __init__(self, vocabulary: Vocabulary, temperature: float | None, grammar: Grammar | None) -> None:
        """Raises ValueError if llama.cpp rejects the grammar."""
        self._vocabulary = vocabulary
        self._grammar: Any = None
        self._string_limit = grammar.string_tokens if grammar else 0
        self._string = OpenString()
        if grammar:
            self._grammar = llama_cpp.llama_sampler_init_grammar(vocabulary.handle, grammar.rules.encode(), b"root")
            if not self._grammar:
                raise ValueError("llama.cpp rejected the grammar")
        self._chain = llama_cpp.llama_sampler_chain_init(llama_cpp.llama_sampler_chain_default_params())
        for stage in (
            llama_cpp.llama_sampler_init_dry(
                vocabulary.handle, _RUN_PENALTY, _RUN_PENALTY_GROWTH, _FREE_RUN_TOKENS, _RUN_MEMORY_TOKENS, None, 0
            ),
            llama_cpp.llama_sampler_init_min_p(_MIN_P, 1),
            llama_cpp.llama_sampler_init_temp(_TEMPERATURE if temperature is None else temperature),
            llama_cpp.llama_sampler_init_dist(secrets.randbits(31)),
        ):
            llama_cpp.llama_sampler_chain_add(self._chain, stage)

    def next_token(self, logits: NDArray[np.float32]) -> int:
        candidates = self._candidates(logits)
        token = int(candidates["id"][_apply(self._chain, candidates)])
        llama_cpp.llama_sampler_accept(self._chain, token)
        if self._grammar:
            llama_cpp.llama_sampler_accept(self._grammar, token)
            self._string.feed(self._vocabulary.piece(token))
        return token

    def free(self) -> None:
        llama_cpp.llama_sampler_free(self._chain)
        if self._grammar:
            llama_cpp.llama_sampler_free(self._grammar)

    def _candidates(self, logits: NDArray[np.float32]) -> NDArray[Any]:
        """Checking the whole vocabulary against a grammar is slow, so that is the last resort."""
        if self._grammar and self._string.tokens >= self._string_limit and not self._string.escaped:
            closers = self._allowed(np.array(self._vocabulary.quote_tokens), logits)
            if len(closers):
                return closers
        likely = self._allowed(np.argpartition(logits, -_TOP_K)[-_TOP_K:], logits)
        allowed = likely if len(likely) else self._allowed(np.arange(len(logits)), logits)
        if not len(allowed):
            raise Fault(Trouble.REJECTED, "The model has no token that can continue its reply.")
        return allowed

    def _allowed(self, tokens: NDArray[Any], logits: NDArray[np.float32]) -> NDArray[Any]:
        candidates = np.zeros(len(tokens), _CANDIDATE)
        candidates["id"], candidates["logit"] = tokens, logits[tokens]
        if self._grammar:
            _apply(self._grammar, candidates)
        return candidates[np.isfinite(candidates["logit"])]


class OpenString:
    """Follows JSON token by token, to know how long its unfinished string is."""

    def __init__(self) -> None:
        self.tokens = 0
        self.escaped = False
        self._inside = False

    def feed(self, piece: bytes) -> None:
        self.tokens += self._inside
        for byte in piece:
            if self.escaped:
                self.escaped = False
            elif byte == ord("\\"):
                self.escaped = True
            elif byte == ord('"'):
                self._inside, self.tokens = not self._inside, 0


def _apply(sampler: Any, candidates: NDArray[Any]) -> int:
    """Changes the candidates in place, and returns the position of the one chosen, if the sampler chooses."""
    array = llama_cpp.llama_token_data_array(
        data=candidates.ctypes.data_as(llama_cpp.llama_token_data_p), size=len(candidates), selected=-1, sorted=False
    )
    llama_cpp.llama_sampler_apply(sampler, ctypes.pointer(array))
    return int(array.selected)
