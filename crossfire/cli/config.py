"""The commands that write, check and explain the config, the list of models and the manual."""

from typing import TYPE_CHECKING, Any

import click

from crossfire.cli.flags import parameters_of, request_from
from crossfire.formats.debate.request import ROLES, DebateRequest

if TYPE_CHECKING:
    from pathlib import Path


def _seat_flags(role_help: str) -> list[click.Parameter]:
    """Those of `debate`."""

    def flags(*wanted: str) -> list[click.Parameter]:
        return parameters_of(DebateRequest, lambda field: bool(field.option and field.option.section in wanted))

    return [
        click.Option(["--role"], type=click.Choice(ROLES, case_sensitive=False), help=role_help),
        *flags("models", "local"),
        click.Option(["--no-judge"], is_flag=True, help="Seat no judge."),
        *parameters_of(DebateRequest, lambda field: field.name == "preset"),
        *flags("presets", "config"),
    ]


@click.command("init")
@click.argument("what", type=click.Choice(["roundtable"]), required=False)
def init(what: str | None) -> None:
    """Write a commented crossfire.toml in this folder.

    `init roundtable` instead asks who sits at your roundtable, and saves that in your user config.
    """
    if what:
        from crossfire.cli.roundtable import set_up_again

        set_up_again()
    else:
        _write_starter()


def _write_starter() -> None:
    from pathlib import Path

    from crossfire.config.editing import starter_config
    from crossfire.config.settings import CONFIG_NAME, load_own_settings
    from crossfire.domain.errors import UsageError

    text = starter_config(load_own_settings())
    try:
        with Path(CONFIG_NAME).open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise UsageError(f"{CONFIG_NAME} exists already and was left as it is. Move it away to start anew.") from None
    except OSError as error:
        raise UsageError(f"Cannot write {CONFIG_NAME} here: {error.strerror}.") from None
    click.echo(f"Wrote {CONFIG_NAME}. After editing it, check it with `crossfire validate-config`.", err=True)


@click.command("validate-config")
@click.option("--config", metavar="FILE", help="The config to check. Default: the nearest crossfire.toml.")
def validate_config(config: str | None) -> None:
    """Check the config for every mode and format, and show the seats that it gives. Makes no request."""
    import shlex
    import sys
    from pathlib import Path

    from crossfire.cli.model_tables import seat_lines, without_repeated_spares
    from crossfire.cli.streams import consent_prompt
    from crossfire.config.catalogue import load_catalogue
    from crossfire.config.choosing import Overrides
    from crossfire.config.roles import MODES
    from crossfire.config.roles import ROLES as LOOP_ROLES
    from crossfire.config.seats import build_setup
    from crossfire.config.settings import load_settings
    from crossfire.service.inputs import configured_roles
    from crossfire.text.phrases import printable
    from crossfire.views.tables import width_of

    settings = load_settings(Path(config) if config else None, consent=consent_prompt())
    catalogue = load_catalogue(settings)
    warnings = list(settings.warnings)
    try:
        setups = {
            mode: build_setup(settings, catalogue, Overrides(), roles=list(LOOP_ROLES), mode=mode, warn=warnings.append)
            for mode in MODES
        }
        for name, roles in configured_roles(settings).items():
            setups[name] = build_setup(settings, catalogue, Overrides(), roles=roles, mode=None, warn=warnings.append)
    finally:
        for warning in dict.fromkeys(warnings):
            click.echo(f"Warning: {warning}", err=True)

    click.echo("Files, the strongest first:")
    for layer in settings.layers:
        click.echo(f"  {printable(layer.path)}")
    modes_by_table: dict[str, list[str]] = {}
    for mode, setup in setups.items():
        roster = setup.roster if mode in MODES else without_repeated_spares(setup.roster)
        modes_by_table.setdefault("\n  ".join(seat_lines(roster, width_of(sys.stdout) - 2)), []).append(mode)
    for table, modes in modes_by_table.items():
        click.echo(f"\nSeats for {', '.join(modes)}:\n  {table}")

    click.echo()
    for name, endpoint in {name: at for setup in setups.values() for name, at in setup.endpoints.items()}.items():
        key = f"with the key in {endpoint.api_key_env}" if endpoint.api_key_env else "with no key"
        click.echo(f"{name}: {endpoint.base_url}, {key}")
    for name, program in settings.programs.items():
        if program.command:
            click.echo(printable(f"Program {name}: {shlex.join(program.command)}"))
    for name, server in settings.mcp_servers.items():
        click.echo(printable(f"MCP server {name}: {shlex.join((server.command, *server.args))}"))
    shared = setups[MODES[0]]
    for folder in shared.prompt_dirs:
        click.echo(f"Prompts: {printable(folder)}")
    cap = "none" if shared.limits.max_cost is None else f"${shared.limits.max_cost:g}"
    click.echo(f"Cap: {cap}. Search: {'on' if shared.search else 'off'}. Private: {'yes' if shared.private else 'no'}.")
    click.echo("The config is valid.")


@click.command(
    "inspect-policy",
    params=_seat_flags("Show this role alone."),
)
def inspect_policy(role: str | None, **flags: Any) -> None:
    """Show each debate role's preset, the layer that it comes from, and the program's own settings that result.

    Takes the seat and preset flags of `debate`. Starts no program, makes no request and needs no key.

    \b
      crossfire inspect-policy -m claude --proposer-preset research --turn-preset p-1=plan
    """
    from crossfire.cli.inspecting import show

    show(request_from(DebateRequest, flags), role, tools=False)


@click.command(
    "inspect-tools",
    params=_seat_flags("The role to show. Default: all three."),
)
def inspect_tools(role: str | None, **flags: Any) -> None:
    """Show the tools and MCP servers of a debate role, and where each comes from.

    Takes the seat and preset flags of `debate`. Starts no program or server, makes no request and needs no key.

    \b
      crossfire inspect-tools --role proposer -m gemini --preset research
    """
    from crossfire.cli.inspecting import show

    show(request_from(DebateRequest, flags), role, tools=True)


@click.command("models")
@click.argument("word", default="")
@click.option("--config", metavar="FILE", help="Also read the pricing.json beside this config.")
def models(word: str, config: str | None) -> None:
    """List OpenRouter's models, or those whose id holds WORD.

    Shows the window in tokens and the price in USD per million, from the stored list. `crossfire prices` refreshes it.
    """
    import sys
    from pathlib import Path

    from crossfire.cli.model_tables import model_lines
    from crossfire.config.catalogue import load_catalogue
    from crossfire.config.settings import Settings, project_config
    from crossfire.domain.errors import CrossfireError
    from crossfire.views.tables import width_of

    # The config is not read: a broken one is a reason to look an id up.
    settings = Settings(layers=(), path=project_config(Path(config) if config else None))
    catalogue = load_catalogue(settings)
    for warning in settings.warnings:
        click.echo(f"Warning: {warning}", err=True)
    wanted = word.strip().lower().removeprefix("openrouter:")
    found = {name: facts for name, facts in catalogue.models.items() if wanted in name.lower()}
    if not found:
        match = catalogue.nearest(wanted)
        hint = f"The nearest is {match}." if match else "`crossfire prices` refreshes the list."
        raise CrossfireError(f"No model's id holds {word!r}. {hint}")
    heading, *rows = model_lines(found, width_of(sys.stdout))
    if sys.stdout.isatty():
        rows = [heading, *rows, f"\nAs of {catalogue.fetched_at:%Y-%m-%d}; `crossfire prices` refreshes the list."]
    click.echo("\n".join(rows))


@click.command("prices")
@click.option("--config", metavar="FILE", help="Write beside this config. Default: the nearest crossfire.toml.")
def prices(config: str | None) -> None:
    """Refresh pricing.json from OpenRouter's model list. Needs no key.

    The file goes beside the project's config, or else in your cache folder.
    """
    import asyncio
    from pathlib import Path

    from crossfire.backends.clients import fetch_models
    from crossfire.config.catalogue import Catalogue, pricing_destination
    from crossfire.config.schema import openrouter_base_url
    from crossfire.config.settings import project_config
    from crossfire.domain.errors import CrossfireError, UsageError
    from crossfire.domain.files import write_atomically
    from crossfire.text.phrases import printable

    path = pricing_destination(project_config(Path(config) if config else None))
    catalogue = Catalogue.from_listing(asyncio.run(fetch_models(openrouter_base_url(), timeout=30.0)))
    if not any(facts.price for facts in catalogue.models.values()):
        raise CrossfireError(printable(f"The model list holds no prices, so {path} was left as it is."))
    try:
        write_atomically(path, catalogue.as_json())
    except OSError as error:
        raise UsageError(printable(f"Cannot write {path}: {error.strerror}.")) from None
    click.echo(printable(f"Wrote {len(catalogue.models)} models to {path}."), err=True)


def _pages(folder: str = "docs") -> "dict[str, Path]":
    from crossfire.domain.files import shipped

    return {path.stem: path for path in sorted(shipped(folder).glob("*.md"))}


def _complete(ctx: click.Context, param: click.Parameter, begun: str) -> list[str]:
    return [topic for topic in _pages() if topic.startswith(begun)]


@click.command("docs")
@click.argument("topic", required=False, shell_complete=_complete)
def docs(topic: str | None) -> None:
    """Print the manual's page on TOPIC, or list the topics."""
    import sys

    from crossfire.cli.displays import print_text
    from crossfire.domain.errors import UsageError
    from crossfire.text.phrases import suggest
    from crossfire.views.tables import columns, width_of

    pages = _pages()
    if topic is None:
        rows = [[name, path.read_text("utf-8").split("\n")[0].lstrip("# ")] for name, path in pages.items()]
        click.echo("\n".join(columns(rows, 2, width_of(sys.stdout))))
        return
    pages = _pages("docs/internals") | pages
    name = topic.lower().removesuffix(".md").removeprefix("internals/")
    if name not in pages:
        raise UsageError(f"The manual has no page {topic!r}. {suggest(topic, pages)}")
    print_text(pages[name].read_text("utf-8"))
