"""Typed events, and their form as JSON objects."""

from importlib import import_module
from typing import Any

from crossfire.domain.events import agents, refine, run
from crossfire.domain.events.base import KINDS, Event

__all__ = ["Event", "agents", "from_json", "refine", "run", "to_json"]


def to_json(event: Event) -> dict[str, Any]:
    return {"event": event.name, **event.model_dump(mode="json", exclude=None if event.note else {"note"})}


def from_json(data: dict[str, Any]) -> Event | None:
    """None for an event that this version does not know. Raises ValueError."""
    if data["event"] not in KINDS:  # only a run of that format needs its events
        for name in ("debate", "teams", "roundtable"):
            import_module(f"{__name__}.{name}")
    kind = KINDS.get(data["event"])
    return kind.model_validate(data) if kind else None
