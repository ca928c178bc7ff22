"""The body of a chat request: the common form, and what OpenRouter alone is sent."""

import math
from typing import Any

from crossfire.domain.calls import ModelCall


def common_payload(request: ModelCall) -> dict[str, Any]:
    payload: dict[str, Any] = {
        "model": request.seat.model,
        "messages": [
            {"role": "system", "content": request.system},
            {"role": "user", "content": request.stable + request.turn},
        ],
        "max_tokens": request.max_tokens,
        "stream": True,
    }
    if request.seat.temperature is not None and not request.plain:
        payload["temperature"] = request.seat.temperature
    if request.schema and not request.plain:
        schema = {"name": request.schema.get("title", "reply"), "strict": True, "schema": request.schema}
        payload["response_format"] = {"type": "json_schema", "json_schema": schema}
    return payload


def endpoint_payload(request: ModelCall) -> dict[str, Any]:
    payload = common_payload(request)
    if not request.plain:
        payload["stream_options"] = {"include_usage": True}
        if request.seat.reasoning_effort:
            payload["reasoning_effort"] = request.seat.reasoning_effort
    return payload


def openrouter_payload(request: ModelCall, *, private: bool, session: str = "") -> dict[str, Any]:
    payload = common_payload(request)
    # Left on, this plugin silently cuts the middle out of a prompt for small hosts.
    payload["plugins"] = [{"id": "context-compression", "enabled": False}]
    if request.seat.reasoning_effort and not request.plain:
        payload["reasoning"] = {"effort": request.seat.reasoning_effort}
    if session:  # keeps a model on one host, where its cache is
        payload["session_id"] = session
    if not request.plain:
        _mark_for_cache(payload, request)
    # Neither of these is ever relaxed: they are promises to the user.
    provider: dict[str, Any] = {"data_collection": "deny", "zdr": True} if private else {}
    if request.max_rates:
        provider["max_price"] = dict(zip(("prompt", "completion"), map(_per_million, request.max_rates), strict=True))
    return {**payload, "provider": provider} if provider else payload


def _mark_for_cache(payload: dict[str, Any], request: ModelCall) -> None:
    if request.cache and request.stable and request.turn:
        stable = {"type": "text", "text": request.stable, "cache_control": {"type": "ephemeral"}}
        payload["messages"][1]["content"] = [stable, {"type": "text", "text": request.turn}]
    if request.seat.caches_on_request and request.seat.vendor == "openai":  # or it charges for caching unasked
        payload["prompt_cache_options"] = {"mode": "explicit"}


def _per_million(rate: float) -> str:
    """Rounded up in the sixth decimal, or the very host whose price this is would be ruled out."""
    return f"{math.ceil(round(rate * 1e12, 3)) / 1e6:.6f}".rstrip("0").rstrip(".")
