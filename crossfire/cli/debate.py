"""`crossfire debate`."""

from typing import Any

import click

from crossfire.cli.flags import combined, context_flag, model_flags, new_run_flags, session_flags, workspace_flag
from crossfire.cli.preset_flags import debate_preset_flags

ROLES = ("proposer", "challenger", "judge")
FAMILY = click.Choice(("auto", "general", "code"), case_sensitive=False)

template_flags = combined(
    click.option("--template", type=FAMILY, help="The family of prompts. Default: auto, which asks a model."),
    *(click.option(f"--{role}-template", type=FAMILY, help=f"The {role}'s family of prompts.") for role in ROLES),
)


@click.command("debate", short_help="A proposer against a challenger, ending in an action plan.")
@click.option("--topic", metavar="TEXT", help="The decision to debate.")
@click.option("--topic-file", metavar="FILE", help="Read the topic from a file.")
@context_flag
@workspace_flag
@click.option("--max-rounds", type=click.IntRange(1, 100), metavar="N", help="Rounds, at most. Default: 10.")
@click.option(
    "--judge-every-n-rounds",
    type=click.IntRange(min=1),
    metavar="N",
    help="The judge scores every Nth round, and the last. Below --max-rounds. Default: 3.",
)
@click.option(
    "--convergence-threshold",
    type=click.FloatRange(0, 1),
    metavar="X",
    help="The distance between the stances below which the sides have converged. Default: 0.3.",
)
@click.option("--no-judge", is_flag=True, help="Seat no judge. The proposer's model writes the plan.")
@template_flags
@model_flags(ROLES)
@debate_preset_flags
@new_run_flags
@session_flags
def command(**flags: Any) -> int:
    """Stress-test a decision: one model proposes, another challenges, a third judges and writes an action plan.

    The plan goes to stdout. The run folder has it and the transcript, in Markdown and HTML.

    \b
      crossfire debate --topic "Should we adopt microservices?" --max-rounds 5
      crossfire debate --topic-file proposal.md --workspace . --template code --max-cost 2
    """
    from crossfire.cli.driver import Driver
    from crossfire.library.preparing.debate import prepare

    return Driver(flags).carry_out(prepare)
