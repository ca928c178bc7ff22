"""`crossfire inspect-tools`."""

from typing import Any

import click

from crossfire.cli.debate import ROLES
from crossfire.cli.inspect_policy import seat_flags


@click.command("inspect-tools", short_help="Show the tools that an agent program in a debate would get.")
@click.option("--role", type=click.Choice(ROLES, case_sensitive=False), help="The role to show. Default: all three.")
@seat_flags
def command(**flags: Any) -> None:
    """Show the tools and MCP servers of a debate role, and where each comes from.

    Takes the seat and preset flags of `debate`. Starts no program or server, makes no request and needs no key.

    \b
      crossfire inspect-tools --role proposer -m gemini --preset research
    """
    from crossfire.cli.inspecting import show

    show(flags, tools=True)
