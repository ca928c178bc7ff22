"""`crossfire init`."""

import click


@click.command("init")
def command() -> None:
    """Write a commented crossfire.toml in this folder."""
    from pathlib import Path

    from crossfire.config.settings import CONFIG_NAME, load_own_settings
    from crossfire.config.starter import starter_config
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
