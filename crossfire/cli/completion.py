"""What the shell offers for the values of flags and arguments."""

import click
from click.shell_completion import CompletionItem

from crossfire.domain.errors import UsageError
from crossfire.domain.files import is_run_folder, runs_dir


def complete_values(command: click.Command) -> click.Command:
    """Goes by each parameter's placeholder, so that a new flag needs nothing of its own."""
    for param in command.params:
        completer = _runs if param.name == "run" else _BY_PLACEHOLDER.get(param.metavar or "")
        if completer:
            param.shell_complete = completer  # type: ignore[method-assign]
    return command


def _files(ctx: click.Context, incomplete: str) -> list[CompletionItem]:
    return [CompletionItem(incomplete, type="file")]


def _folders(ctx: click.Context, incomplete: str) -> list[CompletionItem]:
    return [CompletionItem(incomplete, type="dir")]


def _runs(ctx: click.Context, incomplete: str) -> list[CompletionItem]:
    folders = [str(path) for path in sorted(runs_dir().glob("*")) if is_run_folder(path)]
    offers = [CompletionItem(name) for name in ("last", *folders) if name.startswith(incomplete)]
    return offers or _folders(ctx, incomplete)


def _models(ctx: click.Context, incomplete: str) -> list[CompletionItem]:
    # The config loads pydantic, which would make every other press of Tab slow.
    from crossfire.config.catalogue import load_catalogue
    from crossfire.config.settings import load_own_settings

    try:
        models = load_catalogue(load_own_settings()).models
    except UsageError:
        return []
    return [CompletionItem(model) for model in models if model.startswith(incomplete)]


_BY_PLACEHOLDER = {"FILE": _files, "PATH": _files, "DIR": _folders, "MODEL": _models, "SEAT": _models}
