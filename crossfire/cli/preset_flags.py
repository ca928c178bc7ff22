"""The flags that say what agent programs may do."""

import re
from collections.abc import Callable
from typing import Any

import click

PRESETS = ("plan", "research", "guarded", "dangerous")
PRESET = click.Choice(PRESETS, case_sensitive=False)
SPEAKERS = {"p": "proposer", "c": "challenger", "j": "judge"}


class TurnPreset(click.ParamType[tuple[str, int, str]]):
    name = "TURN=PRESET"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[str, int, str]:
        found = re.fullmatch(r"([pcj])-([1-9][0-9]{0,2})\s*=\s*(.*)", str(value).strip().lower())
        if not found:
            self.fail(f"{value!r} is not a turn and a preset such as p-1=plan or c-2=research.", param, ctx)
        return SPEAKERS[found[1]], int(found[2]), PRESET.convert(found[3], param, ctx)


preset_flag = click.option(
    "--preset",
    type=PRESET,
    metavar="PRESET",
    help="What agent programs may do: plan (no tools), research (read), guarded (ask first) or dangerous.",
)


def debate_preset_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    command = click.option(
        "--turn-preset",
        "turn_presets",
        type=TurnPreset(),
        multiple=True,
        help="One turn's preset, such as p-1=plan: p, c or j, and the round. Repeatable.",
    )(command)
    for role in reversed(SPEAKERS.values()):
        words = f"The {role}'s preset. Beats --preset."
        command = click.option(f"--{role}-preset", type=PRESET, metavar="PRESET", help=words)(command)
    return command
