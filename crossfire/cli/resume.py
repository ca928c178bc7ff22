"""`crossfire resume`."""

from typing import Any

import click

from crossfire.cli.flags import model_flags, session_flags
from crossfire.cli.preset_flags import debate_preset_flags
from crossfire.cli.run import ROLES

DEBATE_ROLES = ("proposer", "challenger", "agent", "leader", "actor")


@click.command("resume", short_help="Finish a stopped run, without paying for anything twice.")
@click.argument("run")
@model_flags((*ROLES, *DEBATE_ROLES), hidden=DEBATE_ROLES)
@debate_preset_flags
@session_flags
def command(**flags: Any) -> int:
    """Finish the stopped run in the folder RUN, or `last`. No finished call is bought again.

    The run keeps its inputs, models, presets and cap, except what a flag changes. --max-cost is for the whole run,
    including what it has spent. A debate takes the model flags of its own command.
    """
    from crossfire.cli.driver import Driver
    from crossfire.service.inputs import Request

    return Driver(flags).carry_out(Request.resume)
