"""`crossfire run`."""

from typing import Any

import click

from crossfire.cli.flags import Decorator, Duration, combined, context_flag, model_flags, new_run_flags, session_flags

MODES = ("research", "code", "edit", "check", "write")
ROLES = ("enricher", "generator", "reviewer", "synthesizer", "judge")


def count_flag(*names: str, default: int, least: int, most: int, text: str) -> Decorator:
    kind = click.IntRange(least, most)
    return click.option(*names, type=kind, default=default, show_default=True, metavar="N", help=text)


workspace_flags = combined(
    click.option(
        "--workspace", "root", metavar="DIR", help="The project that models are shown. The result is a patch."
    ),
    click.option("--verify", metavar="CMD", help="A check to run on a copy of the workspace, for every candidate."),
    click.option("--verify-timeout", type=Duration(), help="The time limit of one check. Default: 600 s."),
    click.option("--verify-jobs", type=click.IntRange(1, 64), metavar="N", help="Checks at once. Default: 1."),
    click.option("--verify-env", metavar="NAME", multiple=True, help="Pass this variable to the check. Repeatable."),
    click.option("--no-sandbox", is_flag=True, help="Run the check without bubblewrap."),
    click.option("--allow-edit", metavar="GLOB", multiple=True, help="Let models change these protected files."),
    click.option("--protect", metavar="GLOB", multiple=True, help="Keep models from changing these files."),
    click.option("--apply", is_flag=True, help="Write the result's files into the workspace, if they pass."),
)


@click.command("run", short_help="Draft, review and merge, round after round.")
@click.argument("task", required=False)
@click.option("--mode", type=click.Choice(MODES, case_sensitive=False), required=True, help="The kind of work.")
@click.option("--instruction", metavar="TEXT", help="The task; the same as TASK.")
@click.option("--instruction-file", metavar="FILE", help="Read the task from a file.")
@context_flag
@count_flag("--num-generators", default=1, least=1, most=256, text="Drafts in each round.")
@count_flag("--num-reviewers-per-candidate", default=3, least=0, most=32, text="Reviews of each draft.")
@count_flag("--num-rounds", "--rounds", "num_rounds", default=3, least=1, most=100, text="Rounds, at most.")
@click.option("--enrich/--no-enrich", default=True, show_default=True, help="Have a cheap model add a brief first.")
@click.option("--early-stop/--no-early-stop", default=True, show_default=True, help="Stop once nothing is material.")
@count_flag(
    "--early-stop-threshold", default=1, least=0, most=1000, text="Weaknesses allowed in a review with no severities."
)
@click.option(
    "--final-pick/--no-final-pick",
    default=True,
    show_default=True,
    help="Have two judges choose the best text of the run.",
)
@workspace_flags
@model_flags(ROLES)
@new_run_flags
@session_flags
def command(**flags: Any) -> int:
    """Refine TASK: models draft in parallel, others review each draft, one merges them, and the loop repeats.

    The result goes to stdout; progress and the summary go to stderr. Hosted models need OPENROUTER_API_KEY;
    --local and --dry-run need no key.

    \b
    Modes:
      research  Answer a question, with citations
      code      Write code; with --workspace, a patch
      edit      Rewrite the first --context-file (or the text in TASK)
      check     Fact-check the first --context-file (or the text in TASK)
      write     Write new prose

    \b
    Examples:
      crossfire run --mode research "Do heat pumps work at -20 C?" --max-cost 2
      crossfire run --mode edit "Cut to 800 words." --context-file essay.docx
      crossfire run --mode code "Fix the test." --workspace . --verify pytest
    """
    from crossfire.cli.driver import Driver
    from crossfire.library.preparing.refine import prepare

    return Driver(flags).carry_out(prepare)
