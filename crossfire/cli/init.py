"""`crossfire init`."""

import click


@click.command("init", short_help="Write a commented crossfire.toml, or set up your roundtable.")
@click.argument("what", type=click.Choice(["roundtable"]), required=False)
def command(what: str | None) -> None:
    """Write a commented crossfire.toml in this folder.

    `init roundtable` instead asks who sits at your roundtable, and saves that in your user config.
    """
    if what:
        from crossfire.cli.wizard import set_up_again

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
