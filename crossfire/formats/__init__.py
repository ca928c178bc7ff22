"""Who is asked what, in which order. A format depends on its options and its steps' results, and on nothing else."""

from importlib import import_module
from typing import Any

from crossfire.domain.errors import UsageError
from crossfire.formats.base import Format

NAMES = ("refine", "debate", "roundtable", "teams", "baseline")


def format_named(name: str) -> Format[Any]:
    if name not in NAMES:
        raise UsageError(f"This Crossfire does not know the format {name!r}. Upgrade it.")
    found: Format[Any] = import_module(f"{__name__}.{name}").FORMAT
    return found
