"""What the reader of one format gives back."""

from typing import NamedTuple


class Extracted(NamedTuple):
    """Remarks are worded to follow the file's name."""

    text: str
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class NotReadable(Exception):
    """The message follows the file's name, and says what to do."""


def short_list(items: list[str], most: int = 5) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
