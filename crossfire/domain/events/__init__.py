"""Typed events, and their form as JSON objects."""

from typing import Any

from crossfire import registry
from crossfire.domain.events import agents, run
from crossfire.domain.events.base import KINDS, Event

__all__ = ["Event", "agents", "from_json", "run", "to_json"]


def to_json(event: Event) -> dict[str, Any]:
    return {"event": event.name, **event.model_dump(mode="json", exclude=None if event.note else {"note"})}


def from_json(data: dict[str, Any]) -> Event | None:
    """None for an event that this version does not know. Raises ValueError."""
    if data["event"] not in KINDS:  # only a run of that format needs its events
        for name in registry.FORMATS:
            registry.load(name, "events")
    kind = KINDS.get(data["event"])
    return kind.model_validate(data) if kind else None
