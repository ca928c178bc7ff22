"""`crossfire validate-config`."""

import click


@click.command("validate-config", short_help="Check the config, and show the seats that it gives.")
@click.option("--config", metavar="FILE", help="The config to check. Default: the nearest crossfire.toml.")
def command(config: str | None) -> None:
    """Check the config for every mode and format, and show the seats that it gives. Makes no request."""
    import shlex
    from pathlib import Path

    from crossfire.cli.streams import consent_prompt
    from crossfire.config.catalogue import load_catalogue
    from crossfire.config.choosing import Overrides
    from crossfire.config.roles import MODES, ROLES
    from crossfire.config.seats import build_setup
    from crossfire.config.settings import load_settings
    from crossfire.config.tables import seat_lines, without_repeated_spares
    from crossfire.library.preparing.configured import configured_castings
    from crossfire.text.phrases import printable

    settings = load_settings(Path(config) if config else None, consent=consent_prompt())
    catalogue = load_catalogue(settings)
    warnings = list(settings.warnings)
    try:
        setups = {
            mode: build_setup(settings, catalogue, Overrides(), roles=list(ROLES), mode=mode, warn=warnings.append)
            for mode in MODES
        }
        for name, roles in configured_castings(settings).items():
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
        modes_by_table.setdefault("\n  ".join(seat_lines(roster)), []).append(mode)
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
