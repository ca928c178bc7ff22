"""The flags that several commands share."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from crossfire.cli.preset_flags import preset_flag

Command = TypeVar("Command", bound=Callable[..., Any])
Decorator = Callable[[Any], Any]
UNITS = {"h": 3600, "m": 60, "s": 1, "": 1}


class Dollars(click.ParamType[float]):
    name = "USD"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            amount = float(str(value).removeprefix("$"))
        except ValueError:
            amount = math.nan
        if not 0 <= amount < math.inf:
            self.fail(f"{value!r} is not an amount such as 0.50.", param, ctx)
        return amount


class Duration(click.ParamType[float]):
    name = "DURATION"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).lower().replace(" ", "")
        pieces = re.findall(r"(\d{1,9}(?:\.\d+)?)([hms]|$)", text)
        seconds = sum(float(number) * UNITS[unit] for number, unit in pieces)
        if not seconds or "".join(number + unit for number, unit in pieces) != text:
            self.fail(f"{value!r} is not a duration such as 90s, 30m or 1h30m.", param, ctx)
        return seconds


def combined(*decorators: Decorator) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def model_flags(roles: Sequence[str], *, hidden: Sequence[str] = ()) -> Decorator:
    return combined(
        click.option(
            "-m",
            "--model",
            metavar="MODEL",
            help="Seat this model in every role: vendor/model (see `crossfire models`), ollama:NAME or local:FILE.",
        ),
        *(
            click.option(
                f"--{role}-model",
                metavar="MODEL",
                multiple=True,
                hidden=role in hidden,
                help=f"The {role}'s model. Repeat it for a pool.",
            )
            for role in roles
        ),
        click.option("--local", is_flag=True, help="Seat a small model on this machine everywhere. Needs no key."),
    )


headless_flag = click.option(
    "--headless/--no-headless",
    default=None,
    help="Turn the full-screen view off or on. Default: on for a debate at a terminal.",
)

session_flags = combined(
    preset_flag,
    click.option("--max-cost", type=Dollars(), help="Never spend more; stop short, resumably, instead."),
    click.option("--timeout", type=Duration(), help="Stop short, resumably, after this long (90s, 30m)."),
    click.option("--output", metavar="FILE", help="Also write the result to this file, as Markdown or a patch."),
    click.option("--config", metavar="FILE", help="The config to use. Default: the nearest crossfire.toml."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object with the result, state and cost."),
    click.option("-v", "--verbose", is_flag=True, help="Print events to stderr as JSON lines, in place of progress."),
    headless_flag,
)

new_run_flags = combined(
    click.option("--run-dir", metavar="DIR", help="A new or empty folder for the run. Default: one under runs/."),
    click.option("--dry-run", is_flag=True, help="Simulate the run and estimate its cost. Makes no request."),
    click.option("--search/--no-search", default=None, help="Let models search the web, through Tavily."),
    click.option("--hedge", is_flag=True, help="Race a call that lags far behind against its spare. Spends more."),
    click.option("--private", is_flag=True, help="Use only hosts that keep no prompts."),
    click.option(
        "--max-context-tokens",
        type=click.IntRange(min=0),
        metavar="N",
        help="The most reference material in one call. Default: 100,000.",
    ),
)

context_flag = click.option(
    "--context-file",
    "context_files",
    metavar="PATH",
    multiple=True,
    help="Reference material: text, code, HTML, CSV, PDF, DOCX, a folder, or - for stdin. Repeatable.",
)

workspace_flag = click.option("--workspace", "root", metavar="DIR", help="A project that the models are shown.")
