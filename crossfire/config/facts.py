"""What is known about one OpenRouter model: an entry of pricing.json, and how `GET /models` gives one."""

import math
from typing import Annotated, Any

from pydantic import BeforeValidator, PositiveInt

from crossfire.domain.record import Record
from crossfire.domain.seats import Price, Tier


def _rate(value: Any) -> float | None:
    """Routers list -1. That and anything unreadable is unknown, never free."""
    try:
        rate = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return rate if 0 <= rate < math.inf and not isinstance(value, bool) else None


Rate = Annotated[float | None, BeforeValidator(_rate)]


class Facts(Record):
    """None is unknown. Rates are USD per token; `request` is USD per call."""

    prompt: Rate = None
    completion: Rate = None
    cache_read: Rate = None
    cache_write: Rate = None
    request: Rate = None
    tiers: tuple[Tier, ...] | None = None
    window: PositiveInt | None = None
    output_ceiling: PositiveInt | None = None
    temperature: bool | None = None
    structured: bool | None = None
    reasons: bool | None = None
    must_reason: bool | None = None
    canonical_slug: str | None = None

    @property
    def price(self) -> Price | None:
        if self.prompt is None or self.completion is None:
            return None
        return Price(
            prompt=self.prompt,
            completion=self.completion,
            cache_read=self.cache_read,
            cache_write=self.cache_write,
            request=self.request or 0.0,
            tiers=self.tiers or (),
        )

    @property
    def is_bare(self) -> bool:
        """The original Crossfire stored the two rates and nothing else."""
        return self.model_fields_set <= {"prompt", "completion"}


def facts_from_listing(entry: dict[str, Any]) -> Facts:
    host, reasoning = _table(entry.get("top_provider")), _table(entry.get("reasoning"))
    listed, slug = _list(entry.get("supported_parameters")), entry.get("canonical_slug")
    efforts = _list(reasoning.get("supported_efforts"))
    must_reason = reasoning.get("mandatory") is True or (bool(efforts) and "none" not in efforts)
    return Facts(
        **_rates(_table(entry.get("pricing"))),
        window=_count(entry.get("context_length")) or _count(host.get("context_length")),
        output_ceiling=_count(host.get("max_completion_tokens")),
        temperature="temperature" in listed if listed else None,
        structured="structured_outputs" in listed if listed else None,
        reasons=True if reasoning else "reasoning" in listed if listed else None,
        must_reason=must_reason if efforts or "mandatory" in reasoning else None,
        canonical_slug=slug if isinstance(slug, str) and slug != entry.get("id") else None,
    )


def _rates(pricing: dict[str, Any]) -> dict[str, Any]:
    variants = [pricing, *({**pricing, **_table(override)} for override in _list(pricing.get("overrides")))]
    if any(_rate(variant.get(side)) is None for variant in variants for side in ("prompt", "completion")):
        return {}

    def dearest(among: list[dict[str, Any]], *keys: str) -> float | None:
        rates = [_rate(variant.get(key)) for variant in among for key in keys]
        return max((rate for rate in rates if rate is not None), default=None)

    # An override that is not about size depends on the hour or the day, and a run may cross into any of them.
    any_size = [variant for variant in variants if not _count(variant.get("min_prompt_tokens"))]
    tiers = [
        {
            "above_tokens": size,
            "prompt": dearest([variant], "prompt"),
            "completion": dearest([variant], "completion", "internal_reasoning"),
        }
        for variant in variants
        if (size := _count(variant.get("min_prompt_tokens")))
    ]
    return {
        "prompt": dearest(any_size, "prompt"),
        "completion": dearest(any_size, "completion", "internal_reasoning"),
        "cache_read": dearest(any_size, "input_cache_read"),
        "cache_write": dearest(any_size, "input_cache_write"),
        "request": dearest(variants, "request") or None,
        "tiers": tiers or None,
    }


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _count(value: Any) -> int | None:
    return int(_rate(value) or 0) or None
