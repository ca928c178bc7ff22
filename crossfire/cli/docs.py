"""`crossfire docs`."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pathlib import Path


def _pages() -> "dict[str, Path]":
    from crossfire.domain.files import shipped

    return {path.stem: path for path in sorted(shipped("docs").glob("*.md"))}


def _complete(ctx: click.Context, param: click.Parameter, begun: str) -> list[str]:
    return [topic for topic in _pages() if topic.startswith(begun)]


@click.command("docs", short_help="Print a page of the manual.")
@click.argument("topic", required=False, shell_complete=_complete)
def command(topic: str | None) -> None:
    """Print the manual's page on TOPIC, or list the topics."""
    from crossfire.cli.displays import print_text
    from crossfire.domain.errors import UsageError
    from crossfire.text.phrases import suggest
    from crossfire.views.words import columns

    pages = _pages()
    if topic is None:
        rows = [[name, path.read_text("utf-8").split("\n")[0].lstrip("# ")] for name, path in pages.items()]
        click.echo("\n".join(columns(rows, left=2)))
    elif page := pages.get(topic.lower().removesuffix(".md")):
        print_text(page.read_text("utf-8"))
    else:
        raise UsageError(f"The manual has no page {topic!r}. {suggest(topic, pages)}")
