"""Between text and a model's tokens, through its own chat template."""

import ctypes
from functools import cached_property
from typing import Any

import llama_cpp
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

# Stand-ins from Unicode's private use area, so that no outside text passes through the template.
_SYSTEM, _USER = "\ue000", "\ue001"


class Vocabulary:
    def __init__(self, model: Any) -> None:
        """Raises ValueError if the model has no chat template that works."""
        self.handle: Any = llama_cpp.llama_model_get_vocab(model)
        self.size = llama_cpp.llama_vocab_n_tokens(self.handle)
        self._buffer = ctypes.create_string_buffer(1024)
        template = llama_cpp.llama_model_chat_template(model, None)
        if not template:
            raise ValueError("it has no chat template, so it is probably not an instruct model")
        self._frame = self._split(self._render(template.decode(errors="replace")))
        first = llama_cpp.llama_vocab_bos(self.handle)
        if llama_cpp.llama_vocab_get_add_bos(self.handle) and self._frame[0] != first:
            self._frame.insert(0, first)

    def prompt(self, system: str, user: str) -> list[int]:
        """Only the template yields control tokens: `<|im_end|>` in a message stays text."""
        messages = {ord(_SYSTEM): system, ord(_USER): user}
        tokens: list[int] = []
        for part in self._frame:
            tokens += [part] if isinstance(part, int) else self._tokenize(part.translate(messages), special=False)
        return tokens

    def piece(self, token: int) -> bytes:
        size = llama_cpp.llama_token_to_piece(self.handle, token, self._buffer, len(self._buffer), 0, True)
        return ctypes.string_at(self._buffer, max(0, size))

    def ends_reply(self, token: int) -> bool:
        return bool(llama_cpp.llama_vocab_is_eog(self.handle, token))

    @cached_property
    def quote_tokens(self) -> list[int]:
        """The tokens that open with a double quote, and so can close a JSON string."""
        return [token for token in range(self.size) if self.piece(token).startswith(b'"')]

    def _tokenize(self, text: str, *, special: bool) -> list[int]:
        data = text.encode(errors="replace")
        tokens = (llama_cpp.llama_token * (len(data) + 8))()
        count = llama_cpp.llama_tokenize(self.handle, data, len(data), tokens, len(tokens), False, special)
        if count < 0:
            tokens = (llama_cpp.llama_token * -count)()
            count = llama_cpp.llama_tokenize(self.handle, data, len(data), tokens, len(tokens), False, special)
        return list(tokens[:count])

    def _render(self, template: str) -> str:
        first, last = (
            self.piece(token).decode(errors="replace") if token >= 0 else ""
            for token in (llama_cpp.llama_vocab_bos(self.handle), llama_cpp.llama_vocab_eos(self.handle))
        )
        apart: list[Any] = [{"role": "system", "content": _SYSTEM}, {"role": "user", "content": _USER}]
        joined: list[Any] = [{"role": "user", "content": f"{_SYSTEM}\n\n{_USER}"}]
        reason = "it leaves out the messages"
        for messages in (apart, joined):  # some templates refuse or drop a system message
            try:
                text = Jinja2ChatFormatter(template, last, first)(messages=messages, enable_thinking=False).prompt
            except Exception as error:  # a template is a program from the model's file
                reason = str(error)
                continue
            if _SYSTEM in text and _USER in text:
                return str(text)
        raise ValueError(f"its chat template does not work: {reason}")

    def _split(self, frame: str) -> list[int | str]:
        """The template's control tokens, and the text between them."""
        parts: list[int | str] = []
        for token in filter(self._is_control, self._tokenize(frame, special=True)):
            before, _, frame = frame.partition(self.piece(token).decode(errors="replace"))
            parts += [before, token]
        return [part for part in (*parts, frame) if part != ""]

    def _is_control(self, token: int) -> bool:
        return bool(llama_cpp.llama_vocab_get_attr(self.handle, token) & llama_cpp.LLAMA_TOKEN_ATTR_CONTROL)
