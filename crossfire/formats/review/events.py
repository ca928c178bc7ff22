"""Events of a review."""

from crossfire.domain.events import Event
from crossfire.domain.results import CheckedFinding, PlacedFinding


class ChangeSplit(Event):
    name = "change_split"
    parts: tuple[tuple[str, ...], ...]  # the paths in each


class ChangeReviewed(Event):
    name = "change_reviewed"
    part: int  # from 1
    reviewer: int
    model: str
    findings: tuple[PlacedFinding, ...]  # as the reviewer gave them


class FindingsChecked(Event):
    name = "findings_checked"
    part: int
    model: str
    findings: tuple[CheckedFinding, ...]
