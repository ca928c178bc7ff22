"""`crossfire docs`: the pages of the manual."""

import sys
from pathlib import Path

import click

from crossfire.cli.displays import print_text
from crossfire.domain.errors import UsageError
from crossfire.domain.files import shipped
from crossfire.text.phrases import suggest
from crossfire.views.tables import columns, width_of


def pages_in(folder: str = "docs") -> "dict[str, Path]":
    return {path.stem: path for path in sorted(shipped(folder).glob("*.md"))}


def print_page(topic: str | None) -> None:
    pages = pages_in()
    if topic is None:
        rows = [[name, path.read_text("utf-8").split("\n")[0].lstrip("# ")] for name, path in pages.items()]
        click.echo("\n".join(columns(rows, 2, width_of(sys.stdout))))
        return
    pages = pages_in("docs/internals") | pages
    name = topic.lower().removesuffix(".md").removeprefix("internals/")
    if name not in pages:
        raise UsageError(f"The manual has no page {topic!r}. {suggest(topic, pages)}")
    print_text(pages[name].read_text("utf-8"))
