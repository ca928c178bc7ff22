"""`crossfire run`."""

from typing import Any

import click

from crossfire.cli.flags import Decorator, context_flag, model_flags, new_run_flags, session_flags

MODES = ("research", "code", "edit", "check", "write")
ROLES = ("enricher", "generator", "reviewer", "synthesizer")
COUNTS = ("num_generators", "num_reviewers_per_candidate", "num_rounds", "early_stop_threshold")


def _count(*names: str, default: int, least: int, most: int, text: str) -> Decorator:
    kind = click.IntRange(least, most)
    return click.option(*names, type=kind, default=default, show_default=True, metavar="N", help=text)


@click.command("run", short_help="Draft, review and merge, round after round.")
@click.argument("task", required=False)
@click.option("--mode", type=click.Choice(MODES, case_sensitive=False), required=True, help="The kind of work.")
@click.option("--instruction", metavar="TEXT", help="The task; the same as TASK.")
@click.option("--instruction-file", metavar="FILE", help="Read the task from a file.")
@context_flag
@_count("--num-generators", default=1, least=1, most=256, text="Drafts in each round.")
@_count("--num-reviewers-per-candidate", default=3, least=0, most=32, text="Reviews of each draft.")
@_count("--num-rounds", "--rounds", "num_rounds", default=3, least=1, most=100, text="Rounds, at most.")
@click.option("--enrich/--no-enrich", default=True, show_default=True, help="Have a cheap model add a brief first.")
@click.option("--early-stop/--no-early-stop", default=True, show_default=True, help="Stop once nothing is material.")
@_count(
    "--early-stop-threshold", default=1, least=0, most=1000, text="Weaknesses allowed in a review with no severities."
)
@model_flags(ROLES)
@new_run_flags
@session_flags
def command(task: str | None, instruction: str | None, instruction_file: str | None, **flags: Any) -> int:
    """Refine TASK: models draft in parallel, others review each draft, one merges them, and the loop repeats.

    The result goes to stdout; progress and the summary go to stderr.

    \b
      crossfire run --mode research "Which heat pumps work below -20 C?" --max-cost 2
      crossfire run --mode edit "Tighten this to 800 words." --context-file essay.md
    """
    from crossfire.cli.driver import Driver
    from crossfire.formats.refine import FORMAT
    from crossfire.formats.refine.task import Task

    driver = Driver(flags)
    given = {"TASK": task, "--instruction": instruction}
    words = driver.text("instruction", given, "--instruction-file", instruction_file)
    documents = driver.read(flags["context_files"])
    options = Task(instruction=words, **{name: flags[name] for name in ("mode", "enrich", "early_stop", *COUNTS)})
    return driver.start(FORMAT, options, documents)
