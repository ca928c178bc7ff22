"""`crossfire bench`."""

from typing import Any

import click

from crossfire.cli.flags import Dollars, model_flags
from crossfire.cli.run import ROLES, count_flag


@click.command("bench", short_help="Measure whether the loop helps on your own tasks.")
@click.argument("tasks")
@count_flag("--num-generators", default=1, least=1, most=256, text="Drafts in each round.")
@count_flag("--num-reviewers-per-candidate", default=3, least=0, most=32, text="Reviews of each draft.")
@count_flag("--num-rounds", "--rounds", "num_rounds", default=3, least=1, most=100, text="Rounds, at most.")
@click.option("--enrich/--no-enrich", default=True, show_default=True, help="Have a cheap model add a brief first.")
@click.option("--early-stop/--no-early-stop", default=True, show_default=True, help="Stop once nothing is material.")
@click.option("--final-pick/--no-final-pick", default=True, show_default=True, help="Have judges pick the loop's text.")
@model_flags(ROLES)
@click.option("--bench-dir", metavar="DIR", help="The bench's folder. Default: runs/bench-NAME, after the task file.")
@click.option("--max-cost", type=Dollars(), help="Never spend more on the whole bench; stop short, resumably, instead.")
@click.option("--dry-run", is_flag=True, help="Estimate the cost. Makes no request and runs no check.")
@click.option("--search/--no-search", default=None, help="Let models search the web, through Tavily.")
@click.option("--private", is_flag=True, help="Use only hosts that keep no prompts.")
@click.option("--config", metavar="FILE", help="The config to use. Default: the nearest crossfire.toml.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON object.")
def command(tasks: str, **flags: Any) -> int:
    """Compare one call, best-of-N at the loop's cost, and the loop, on the tasks in the file TASKS.

    TASKS is TOML, or JSON lines in a .jsonl file. Run the same command again to resume.

    \b
      [[task]]
      mode = "code"
      instruction = "Make parse_date accept ISO weeks."
      workspace = "project"
      verify = "pytest -q"                  # models see this check and its output
      hidden_verify = "pytest -q held_out"  # this one gives the score
      hidden_files = "hidden"               # a folder, laid over the project for it

    A task with no check is scored by blind judges, in both orders.
    """
    from crossfire.cli.benching import run_bench

    return run_bench(tasks, flags)
