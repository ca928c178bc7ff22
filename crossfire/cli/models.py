"""`crossfire models`."""

import click


@click.command("models")
@click.argument("word", default="")
@click.option("--config", metavar="FILE", help="Also read the pricing.json beside this config.")
def command(word: str, config: str | None) -> None:
    """List OpenRouter's models, or those whose id holds WORD.

    Shows the window in tokens and the price in USD per million, from the stored list. `crossfire prices` refreshes it.
    """
    import sys
    from pathlib import Path

    from crossfire.config.catalogue import load_catalogue
    from crossfire.config.settings import Settings, project_config
    from crossfire.config.tables import model_lines
    from crossfire.domain.errors import CrossfireError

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
    heading, *rows = model_lines(found)
    if sys.stdout.isatty():
        rows = [heading, *rows, f"\nAs of {catalogue.fetched_at:%Y-%m-%d}; `crossfire prices` refreshes the list."]
    click.echo("\n".join(rows))
