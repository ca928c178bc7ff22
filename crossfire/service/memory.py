"""Finds what earlier reviews of a change have left."""

from crossfire.domain.change import Change
from crossfire.domain.results import ReviewMemory
from crossfire.request import ChangeOptions
from crossfire.service.caller import Caller


def load_memory(request: ChangeOptions, change: Change, caller: Caller) -> ReviewMemory | None:
    """The one place where a new run gets its memory. Blocks."""
    return None
