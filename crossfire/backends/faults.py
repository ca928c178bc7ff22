"""Tells what kind of fault a provider's error is, whether it came as a status, inside a 200 or in mid-stream."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from crossfire.domain.calls import Fault, Trouble

OVERFLOW = re.compile(
    r"context[ _](length|window|size)|context the overflows|prompt is too long|input is too long|too many tokens"
    r"|exceeds the maximum number of tokens|reduce the length",
    re.IGNORECASE,
)
WINDOW = re.compile(r"(?:context length(?: is| of)?(?: only)?|\"n_ctx\":|tokens >) ([\d,]+)", re.IGNORECASE)
AFFORDABLE = re.compile(r"can only afford (\d+)")
UNKNOWN_MODEL = re.compile(r"not a valid model|model.{0,80}(not found|does not exist)|no such model", re.IGNORECASE)
POLICY = re.compile(r"content[ _](policy|filter|management)|refus|flagged|moderation|safety", re.IGNORECASE)
SPENDING_CAPS = ("openrouter_key_limit", "openrouter_workspace_budget", "openrouter_guardrail_budget")
STATUS_BY_WORD = {"rate_limit": 429, "context_length": 400, "invalid_request": 400, "invalid_api_key": 401}


def classify(status: int, body: Any, headers: Mapping[str, str]) -> Fault:
    """`body` is the parsed JSON, or the text if it was none."""
    error = _error_in(body)
    metadata = error["metadata"] if isinstance(error.get("metadata"), dict) else {}
    message = _message(error, metadata)
    status = _status(status, error)
    evidence = f"{message} {error.get('type')} {error.get('code')} {metadata.get('error_type')}"
    if "n_ctx" in error:
        evidence += f' "n_ctx": {error["n_ctx"]}'
    trouble = _trouble(status, evidence, metadata)
    if not error and status == 403 and "html" in headers.get("content-type", ""):
        trouble = Trouble.TRANSIENT  # a firewall's page, not the provider's verdict
    number = (WINDOW if trouble == Trouble.OVERFLOW else AFFORDABLE).search(evidence)
    return Fault(
        trouble,
        f"{message or _page_title(body)} (HTTP {status})".strip(),
        status=status,
        retry_after=_retry_after(headers, error, metadata),
        limit=int(number[1].replace(",", "") or 0) if number else None,
    )


def _trouble(status: int, evidence: str, metadata: Mapping[str, Any]) -> Trouble:
    source = metadata.get("limit_source")
    if source in SPENDING_CAPS or (status == 403 and "key limit" in evidence.lower()):
        return Trouble.NO_CREDIT
    if status == 402:
        return _money_trouble(evidence, source, metadata.get("reason"))
    if status == 429:
        daily = source == "openrouter_free_tier_daily" or "free-models-per-day" in evidence
        return Trouble.DEAD if daily else Trouble.RATE_LIMIT
    if status == 401:
        # With `provider_name`, it is a host that turned down a key, and other models may still work.
        return Trouble.DEAD if metadata.get("provider_name") else Trouble.BAD_KEY
    if status == 413 or (status != 403 and OVERFLOW.search(evidence)):
        return Trouble.OVERFLOW
    if status >= 500 or status in (408, 409, 425):
        return Trouble.TRANSIENT
    if status == 404 and metadata.get("failed_routing_step") == "Filter by Parameters":
        return Trouble.BAD_PARAMETER
    if status in (404, 405, 410) or status < 400 or UNKNOWN_MODEL.search(evidence):
        return Trouble.DEAD
    return Trouble.BAD_PARAMETER if status == 400 and not POLICY.search(evidence) else Trouble.REJECTED


def _money_trouble(evidence: str, source: Any, reason: Any) -> Trouble:
    if reason == "weight_exceeds_budget" or AFFORDABLE.search(evidence):
        return Trouble.UNAFFORDABLE
    if reason == "in_flight_budget_exhausted" or source == "openrouter_in_flight_budget":
        return Trouble.CROWDED
    return Trouble.NO_CREDIT


def _error_in(body: Any) -> dict[str, Any]:
    if not isinstance(body, dict):
        return {}
    error = body.get("error") or body  # older vLLM sends the fields flat
    return error if isinstance(error, dict) else {"message": str(error)}


def _status(status: int, error: Mapping[str, Any]) -> int:
    if status != 200:
        return status
    code = str(error.get("code") or error.get("http_status") or "")
    if code.isdecimal() and 400 <= int(code) < 600:
        return int(code)
    return next((number for word, number in STATUS_BY_WORD.items() if word in f"{code} {error.get('type')}"), 502)


def _message(error: Mapping[str, Any], metadata: Mapping[str, Any]) -> str:
    """The provider's words alone: the rest of a body can hold the account's id and a piece of the prompt."""
    message, raw = str(error.get("message") or error.get("detail") or ""), metadata.get("raw")
    if isinstance(raw, str):
        try:
            raw = json.loads(raw)
        except ValueError:
            raw = {"message": raw}
    if cause := _error_in(raw).get("message"):
        message = f"{message}: {cause}" if message else str(cause)
    return _shortened(message, 500)


def _shortened(text: str, length: int) -> str:
    """Never in mid-word: part of a key that a server echoes could no longer be found and hidden."""
    line = " ".join(text.split())
    return line if len(line) <= length else re.sub(r"[A-Za-z0-9_.-]+$", "", line[:length]) + "…"


def _page_title(body: Any) -> str:
    text = body if isinstance(body, str) else ""
    if title := re.search(r"<title>([^<]{1,120})", text, re.IGNORECASE):
        return " ".join(title[1].split())
    return "an error page" if text.lstrip().startswith("<") else _shortened(text, 200) or "no message"


def _retry_after(headers: Mapping[str, str], error: Mapping[str, Any], metadata: Mapping[str, Any]) -> float | None:
    availability = error.get("availability")
    stated = headers.get("retry-after") or (availability.get("retry_after") if isinstance(availability, dict) else None)
    repeated = metadata["headers"] if isinstance(metadata.get("headers"), dict) else {}
    reset = headers.get("x-ratelimit-reset") or repeated.get("X-RateLimit-Reset")
    try:
        if stated is None:
            seconds = float(reset) / 1000 - time.time() if reset else math.nan
        elif re.search(r"\d:\d", str(stated)):
            seconds = parsedate_to_datetime(str(stated)).timestamp() - time.time()
        else:
            seconds = float(stated)
    except (TypeError, ValueError):
        return None
    return max(0.0, seconds) if math.isfinite(seconds) else None
