"""A model's private copy of the project, and the commands that run in it.

A *tree* names the files in which a copy differs from the project as it was frozen, and "" is the untouched project.
The run folder holds every tree, so any copy can be rebuilt from its name.
"""

from dataclasses import dataclass
from typing import NamedTuple

from crossfire.domain.record import Record

COMMAND_SECONDS = 120  # the time limit, unless the user's check takes long
CANNOT_START = (126, 127)  # the shell's codes for a command that is not executable, and one that is not found


@dataclass(frozen=True)
class Copy:
    """The copy that a question comes with."""

    tree: str = ""
    may_edit: bool = False


class CommandRun(Record):
    """One command that a model wrote."""

    exit_code: int | None  # None if it was stopped
    seconds: float
    output: str  # stdout and stderr together, masked; if long, its start and its end
    stopped_by: str = ""  # the limit that it reached, such as "the time limit of 120 s"


class Changed(NamedTuple):
    """What a tool made of a copy."""

    tree: str
    message: str  # for the model: what was done or why not, and what stays out of its change
    is_refused: bool = False
    undone: str = ""  # the part of the message that also matters to a model whose copy is no draft
