"""Finds what earlier reviews of a change have left."""

from crossfire.domain.change import Change
from crossfire.domain.results import ReviewMemory
from crossfire.request import ChangeOptions
from crossfire.service.caller import Caller
from crossfire.service.pull_requests.target import Target


def load_memory(request: ChangeOptions, change: Change, target: Target | None, caller: Caller) -> ReviewMemory | None:
    """The one place where a new run gets its memory. Blocks."""
    if target:  # a pull request's only memory is Crossfire's own reviews there
        return target.memory
    return None
