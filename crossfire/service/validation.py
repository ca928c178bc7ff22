"""Holds a call's keywords to their annotations, as click holds a command's flags to their types."""

import os
import reprlib
from collections.abc import Mapping
from typing import Any, Required, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter, ValidationError

from crossfire.domain.errors import UsageError
from crossfire.text.phrases import suggest


def checked_keywords(keywords: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """`keywords` is a TypedDict. Raises UsageError."""
    hints = get_type_hints(keywords, include_extras=True)
    for name in given:
        if name not in hints:
            raise UsageError(f"There is no keyword {name!r}. {suggest(name, list(hints))}")
    for name, hint in hints.items():
        if get_origin(hint) is Required:
            if name not in given:
                raise UsageError(f"The keyword {name!r} is missing.")
            hints[name] = get_args(hint)[0]
    return {name: checked(name, hints[name], value) for name, value in given.items()}


def checked(name: str, hint: Any, value: object) -> Any:
    """The value as click would give it: a path as a string, and a list as a tuple. Raises UsageError."""
    try:
        valid = TypeAdapter(hint).validate_python(value, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if first["type"] in ("sequence_str", "is_instance_of"):
            problem = "should be a list"
        elif first["type"] == "too_short":
            problem = "should name at least one"
        place = "".join(f"[{index}]" for index in first["loc"])
        raise UsageError(f"{name}{place} {problem}, but is {reprlib.repr(first['input'])}.") from None
    return tuple(valid) if isinstance(valid, list) else valid


def as_argument(text: str) -> str:
    if "\0" in text:
        raise ValueError("should hold no NUL")
    return text


def as_path(value: object) -> str:
    path = os.fspath(value) if isinstance(value, str | os.PathLike) else None
    if not isinstance(path, str) or not path.strip():
        raise ValueError("should be a path")
    if path == "-":
        raise ValueError("should name a file, since the library uses neither stdin nor stdout")
    as_argument(path)
    if path.startswith("~") and os.path.expanduser(path) == path and not os.path.lexists(path):  # noqa: PTH111
        raise ValueError("should start with a home folder that exists")
    return path
