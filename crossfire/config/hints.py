"""Wording shared by the messages about mistakes."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(word: str, valid: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(word.lower(), list(valid), n=1)), None)


def suggest(word: str, valid: Iterable[str]) -> str:
    names = list(valid)
    match = nearest(word, names)
    return f"Did you mean {match!r}?" if match else f"Valid names: {', '.join(names)}."


def printable(text: object) -> str:
    """Text from a file may hold escape sequences, which a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))
