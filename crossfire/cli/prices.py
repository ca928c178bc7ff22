"""`crossfire prices`."""

import click


@click.command("prices")
@click.option("--config", metavar="FILE", help="Write beside this config. Default: the nearest crossfire.toml.")
def command(config: str | None) -> None:
    """Refresh pricing.json from OpenRouter's model list. Needs no key.

    The file goes beside the project's config, or else in your cache folder.
    """
    import asyncio
    from pathlib import Path

    from crossfire.backends.listing import fetch_models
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
