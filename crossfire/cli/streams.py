"""What the process's streams are attached to."""

import os
import shutil
import sys
from collections.abc import Callable

import click


def shares_one_pipe() -> bool:
    """Whether stdout and stderr are the same pipe or file, as after `2>&1`."""
    try:
        return not sys.stdout.isatty() and os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except (OSError, ValueError):
        return False


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def consent_prompt() -> Callable[[str], bool] | None:
    """Nothing asks a question without a terminal."""
    from crossfire.views.words import harmless

    return (lambda question: click.confirm(harmless(question), err=True)) if can_ask() else None


def program_name() -> str:
    """How the user can call this program again."""
    started_as = sys.argv[0]
    return "crossfire" if shutil.which("crossfire") or not os.access(started_as, os.X_OK) else started_as
