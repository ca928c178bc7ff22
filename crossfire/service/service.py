"""`crossfire send`."""

import time

from crossfire.domain.commands import Command, aimed, parse_command
from crossfire.domain.errors import UsageError
from crossfire.domain.format import format_named
from crossfire.domain.state import RunState
from crossfire.store.folder import Inbox, RunFolder
from crossfire.store.journal import read_journal

PATIENCE = 3.0  # seconds


def read_command(line: str, state: RunState) -> Command:
    spec = state.spec
    form = format_named(spec.format)
    groups = form.groups(form.options.model_validate(spec.options))
    command = parse_command(line, {**{role: (role,) for role in spec.setup.roster}, **groups})
    return aimed(command, [request.number for request in state.approvals_waiting])


def send(name: str, line: str) -> str:
    """Returns what to tell the sender. Raises UsageError."""
    folder = RunFolder.find(name)
    is_live, state = folder.is_live, read_journal(folder.journal)[1]
    command = read_command(line, state)
    if state.is_finished:
        raise UsageError(f"The run in {folder.path} has finished.")
    if not is_live and command.verb not in ("extend", "inject"):
        raise UsageError(f"The run in {folder.path} is not live. `crossfire resume` goes on with it.")
    letter = Inbox(folder.path).drop(command)
    deadline = time.monotonic() + PATIENCE * is_live
    while letter.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    if not letter.exists():
        return "The run has taken the command."
    if folder.is_live:
        return "Sent. The run is busy, and has not taken the command yet."
    if command.verb in ("extend", "inject"):
        return "The run is not live. If it is resumed, it takes the command then."
    letter.unlink(missing_ok=True)
    return "The run has ended."
