"""Puts a chat completion together, from a stream's chunks or from one whole body."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from crossfire.backends.faults import classify
from crossfire.domain.calls import Completion, Fault, OnDelta, Thought, Trouble, Usage


class CompletionBuilder:
    def __init__(self, on_delta: OnDelta) -> None:
        self._on_delta = on_delta
        self._text: list[str] = []
        self._refusal: list[str] = []
        self._sources: list[str] = []
        self._finish: str | None = None
        self.usage: Usage | None = None

    @property
    def is_complete(self) -> bool:
        return self._finish is not None

    def add(self, chunk: Any, headers: Mapping[str, str]) -> None:
        """Raises Fault if the chunk holds an error. Any chunk may, whatever its finish reason says."""
        chunk = _mapping(chunk)
        if not chunk.get("choices") and _mapping(chunk.get("provider")).get("choices"):
            chunk = chunk["provider"]
        self.usage = _read_usage(chunk.get("usage")) or self.usage
        choices = chunk.get("choices")
        choice = _mapping(choices[0]) if isinstance(choices, list) and choices else {}
        if (error := chunk.get("error") or choice.get("error")) or choice.get("finish_reason") == "error":
            fault = classify(200, {"error": error or "the reply ended in an error"}, headers)
            fault.usage = self.usage
            raise fault
        self._add_message(_mapping(choice.get("delta") or choice.get("message")))
        if choice.get("native_finish_reason") == "refusal":
            self._finish = "content_filter"
        elif choice.get("finish_reason") and self._finish is None:
            self._finish = str(choice["finish_reason"])

    def _add_message(self, message: Mapping[str, Any]) -> None:
        thinking = _text_of(message.get("reasoning") or message.get("reasoning_content"))
        if thinking or message.get("reasoning_details"):
            self._on_delta(Thought(thinking))
        if text := _text_of(message.get("content")):
            self._text.append(text)
            self._on_delta(text)
        self._refusal.append(_text_of(message.get("refusal")))
        for annotation in message.get("annotations") or ():
            if url := _mapping(_mapping(annotation).get("url_citation")).get("url"):
                self._sources.append(str(url))

    def completion(self) -> Completion:
        """Raises Fault if the reply never finished."""
        if self._finish is None:
            raise Fault(Trouble.TRANSIENT, "the reply ended with no finish reason", usage=self.usage, billed=True)
        refusal = "".join(self._refusal)
        finish: Literal["stop", "length", "refusal"] = "stop"
        if refusal or self._finish == "content_filter":
            finish = "refusal"
        elif self._finish.lower() in ("length", "max_tokens", "max_output_tokens", "model_length"):
            finish = "length"
        # An emoji's two halves can come in two chunks, and a lone half could not be stored.
        text = (refusal or "".join(self._text)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Completion(text=text, finish=finish, usage=self.usage, sources=tuple(dict.fromkeys(self._sources)))


def _mapping(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(_text_of(_mapping(part).get("text")) for part in content)
    return content if isinstance(content, str) else ""


def _amount(value: Any) -> float | None:
    try:
        amount = float(value)
    except (TypeError, ValueError):
        return None
    return amount if math.isfinite(amount) and amount >= 0 else None


def _read_usage(usage: Any) -> Usage | None:
    if not (usage := _mapping(usage)):
        return None
    cost = _amount(usage.get("cost"))
    if usage.get("is_byok"):  # `cost` is then OpenRouter's fee alone; otherwise the upstream cost only repeats it
        upstream = _amount(_mapping(usage.get("cost_details")).get("upstream_inference_cost"))
        cost = None if upstream is None else (cost or 0.0) + upstream
    details = _mapping(usage.get("prompt_tokens_details"))
    return Usage(
        prompt_tokens=int(_amount(usage.get("prompt_tokens")) or 0),
        completion_tokens=int(_amount(usage.get("completion_tokens")) or 0),
        cached_tokens=int(_amount(details.get("cached_tokens")) or 0),
        cache_write_tokens=int(_amount(details.get("cache_write_tokens")) or 0),
        cost=cost,
    )
