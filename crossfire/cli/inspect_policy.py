"""`crossfire inspect-policy`."""

from typing import Any

import click

from crossfire.cli.debate import ROLES
from crossfire.cli.flags import combined, model_flags
from crossfire.cli.preset_flags import debate_preset_flags, preset_flag

seat_flags = combined(
    model_flags(ROLES),
    click.option("--no-judge", is_flag=True, help="Seat no judge."),
    preset_flag,
    debate_preset_flags,
    click.option("--config", metavar="FILE", help="The config to use. Default: the nearest crossfire.toml."),
)


@click.command("inspect-policy", short_help="Show what each agent program in a debate would be allowed.")
@click.option("--role", type=click.Choice(ROLES, case_sensitive=False), help="Show this role alone.")
@seat_flags
def command(**flags: Any) -> None:
    """Show each debate role's preset, the layer that it comes from, and the program's own settings that result.

    Takes the seat and preset flags of `debate`. Starts no program, makes no request and needs no key.

    \b
      crossfire inspect-policy -m claude --proposer-preset research --turn-preset p-1=plan
    """
    from crossfire.cli.inspecting import show

    show(flags, tools=False)
