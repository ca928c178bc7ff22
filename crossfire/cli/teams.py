"""`crossfire teams`."""

from typing import Any

import click

from crossfire.cli.flags import context_flag, model_flags, new_run_flags, session_flags, workspace_flag


@click.command("teams", short_help="Have two teams debate a motion, with judges who score each round.")
@click.option("--topic", metavar="TEXT", help="The motion. Default: teams.topic in the config.")
@click.option("--topic-file", metavar="FILE", help="Read the motion from a file.")
@click.option(
    "--sequence",
    metavar="ROUND,...",
    help="The rounds of a cycle. Default: opening, steelman, rebuttal, cross_examination, fact_check, "
    "position_swap, closing.",
)
@click.option("--cycles", type=click.IntRange(1, 100), metavar="N", help="Times through the sequence. Default: 1.")
@click.option("--judges", metavar="JUDGE,...", help="Default: logic, evidence, clarity, adversarial.")
@click.option("--team-size", type=click.IntRange(min=1), metavar="N", help="Seat only each team's first N agents.")
@click.option("--claim", "claims", metavar="TEXT", multiple=True, help="A claim for the fact-check. Repeatable.")
@context_flag
@workspace_flag
@model_flags(("agent", "judge"))
@new_run_flags
@session_flags
def command(**flags: Any) -> int:
    """Have two teams debate a motion. Judges score every round, and the higher mean wins.

    The verdict goes to stdout. The run folder gets report.html, transcript.md and result.json.

    \b
      crossfire teams --topic "Cities should abolish parking minimums" --dry-run
      crossfire teams --topic-file motion.md --sequence opening,rebuttal,closing --team-size 1
    """
    from crossfire.cli.driver import Driver
    from crossfire.library.preparing.teams import prepare

    lists = {name: flags[name].split(",") for name in ("sequence", "judges") if flags[name] is not None}
    return Driver(flags | lists).carry_out(prepare)
