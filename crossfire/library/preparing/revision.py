"""Prepares a new run from an old one's result."""

from crossfire import app
from crossfire.app.revising import revise
from crossfire.library.preparing.request import Request, argument_text


def prepare(request: Request) -> app.Session:
    flags = request.flags
    changes = {name: flags[name] for name in ("num_rounds", "final_pick") if flags[name] is not None}
    words = argument_text("feedback", flags["feedback"])
    return revise(flags["run"], words, changes, request.workspace_changes(), request.choices, request.caller)
