"""Prepares a new run from an old one's result."""

from crossfire import service
from crossfire.service.inputs import Request, argument_text
from crossfire.service.resume import revise


def prepare(request: Request) -> service.Session:
    flags = request.flags
    changes = {name: flags[name] for name in ("num_rounds", "final_pick") if flags[name] is not None}
    words = argument_text("feedback", flags["feedback"])
    return revise(flags["run"], words, changes, request.workspace_changes(), request.choices, request.caller)
