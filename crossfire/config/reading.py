"""Reading one config file, however it was saved, and saying plainly what is wrong with it."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from crossfire.config.hints import printable
from crossfire.config.schema import ConfigFile
from crossfire.domain.errors import UsageError
from crossfire.text.decoding import decode, unix_lines

MAX_CONFIG_BYTES = 1_000_000

_PROBLEMS = {
    "missing": "is missing",
    "model_type": "must be a [table]",
    "dict_type": "must be a [table]",
    "list_type": 'must be a list, such as ["vendor/model"]',
    "string_type": "must be text in quotes",
    "bool_type": "must be true or false, without quotes",
    "int_type": "must be a whole number, without quotes",
    "float_type": "must be a number, without quotes",
}


def read_config(path: Path) -> ConfigFile:
    try:
        return ConfigFile.model_validate(_read_toml(path))
    except ValidationError as error:
        raise UsageError(printable(f"{path}: {first_problem(error)}")) from None


def read_text(path: Path, max_bytes: int) -> str:
    """Raises ValueError with the reason, worded to follow the file's name."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None
    if len(data) > max_bytes:
        raise ValueError(f"is larger than {max_bytes:,} bytes")
    try:
        return unix_lines(decode(data).text).lstrip("\ufeff")
    except ValueError:
        raise ValueError("is not text that can be read; save it as UTF-8") from None


def first_problem(error: ValidationError) -> str:
    """Names the key and never its value, which may be a secret that was pasted in the wrong place."""
    first = error.errors()[0]
    key = ".".join(part for part in first["loc"] if isinstance(part, str) and part != "[key]")
    problem = _PROBLEMS.get(first["type"]) or first["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{key or 'the file'} {problem}{'' if problem.endswith(('.', '?')) else '.'}"


def _read_toml(path: Path) -> dict[str, Any]:
    text = ""
    try:
        text = read_text(path, MAX_CONFIG_BYTES)
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        problem = f"is not valid TOML: {_with_line_and_hint(str(error), text)}"
    except RecursionError:
        problem = "is nested too deeply."
    except ValueError as error:
        problem = f"{error}."
    raise UsageError(printable(f"{path} {problem}"))


def _with_line_and_hint(message: str, text: str) -> str:
    lines = text.rstrip("\n").split("\n")
    message = message.replace("at end of document", f"at line {len(lines)}, the end of the file")
    found = re.search(r"at line (\d+)", message)
    line = lines[min(int(found[1]), len(lines)) - 1] if found else ""
    if re.search("[“”‘’]", line):
        return f"{message}. Use straight quotes."
    if "\u00a0" in line:
        return f"{message}. That line holds a no-break space; use an ordinary one."
    if "\\" in line:
        return f"{message}. Write a Windows path in 'single quotes'."
    return f"{message}."
