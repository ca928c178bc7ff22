"""`crossfire revise`."""

from typing import Any

import click

from crossfire.cli.flags import model_flags, new_run_flags, session_flags
from crossfire.cli.run import ROLES, count_flag, workspace_flags


@click.command("revise", short_help="Start a new run from a result, with your feedback.")
@click.argument("run")
@click.option("--feedback", metavar="TEXT", required=True, help="What to change.")
@count_flag("--num-rounds", "--rounds", "num_rounds", default=1, least=1, most=100, text="Rounds, at most.")
@click.option("--final-pick/--no-final-pick", default=None, help="Have two judges choose the best text of the run.")
@workspace_flags
@model_flags(ROLES)
@new_run_flags
@session_flags
def command(**flags: Any) -> int:
    """Revise the result of RUN, a folder or `last`. The old run is left as it is.

    The new run has the same task, context, models, presets, cap and check, except what a flag changes.
    """
    from crossfire.cli.driver import Driver
    from crossfire.library.preparing.revision import prepare

    return Driver(flags).carry_out(prepare)
