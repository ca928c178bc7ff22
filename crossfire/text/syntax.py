"""Syntax errors in Python, JSON and TOML. Code is parsed, never run."""

import ast
import json
import re
import textwrap
import threading
import tomllib
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from crossfire.text.changes import Block, language_of
from crossfire.text.decoding import unix_lines
from crossfire.text.edits import opens_with_group

_NAMES = {"py": "Python", "json": "JSON", "toml": "TOML"}
_JSON_WITH_COMMENTS = re.compile(r"(?:^|/)(?:[tj]sconfig[^/]*|\.eslintrc|\.?devcontainer|deno|\.vscode/[^/]*)\.json$")
_DEFINITION = re.compile(r"^(?:def|async def|class) ", re.MULTILINE)
_WARNING_FILTERS = threading.Lock()  # they belong to the whole process


class _Flaw(NamedTuple):
    message: str
    line: int | None = None

    def describe(self, name: str) -> str:
        return f"{name}, line {self.line}: {self.message}" if self.line else f"{name}: {self.message}"


def file_error(path: str, text: str, before: str | None = None) -> str | None:
    """An error that was there before, such as the syntax of a newer Python, is not the change's fault."""
    language = language_of(path)
    if _JSON_WITH_COMMENTS.search(path) or not (flaw := _flaw(language, text, is_file=True)):
        return None
    if before and (known := _flaw(language, before, is_file=True)):
        lines = text.split("\n")
        if lines[min(flaw.line, len(lines)) - 1] in before.split("\n") if flaw.line else flaw == known:
            return None
    return flaw.describe(path)


def block_errors(blocks: Sequence[Block]) -> list[str]:
    """Of a reply that is tried on no project: its files if it names any, and otherwise all of its code."""
    blocks = [replace(block, action="edit") if opens_with_group(block.body) else block for block in blocks]
    if files := [block for block in blocks if block.path is not None]:
        errors = (file_error(block.path or "", block.body) for block in files if block.action == "write")
        return [error for error in errors if error]
    return [
        flaw.describe(f"block {number} ({_NAMES[block.language]})")
        for number, block in enumerate(blocks, 1)
        if block.action == "write" and block.body.strip() and not block.is_transcript
        if (flaw := _flaw(block.language, textwrap.dedent(block.body), is_file=False))
    ]


def unfenced_python(reply: str) -> list[Block]:
    """Asked for code alone, small models leave out the fence. A sentence can parse too, so it must define something."""
    body = unix_lines(reply).strip("\n") + "\n"
    return [Block(body, "py")] if _DEFINITION.search(body) and not _flaw("py", body, is_file=True) else []


def _flaw(language: str, text: str, *, is_file: bool) -> _Flaw | None:
    try:
        if language == "py":
            # Only a whole file is compiled, which finds a stray `return`: a snippet may be part of a function.
            with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
                compile(text, "<reply>", "exec", 0 if is_file else ast.PyCF_ONLY_AST, dont_inherit=True)
        elif language == "json":
            json.loads(text, parse_int=str, parse_constant=_refuse_constant)
        elif language == "toml":
            tomllib.loads(text)
    except (SyntaxError, json.JSONDecodeError) as error:
        return _Flaw(error.msg, error.lineno)
    except ValueError as error:
        place = re.search(r" \(at line (\d+), column \d+\)$", str(error))
        return _Flaw(str(error)[: place.start()], int(place[1])) if place else _Flaw(str(error))
    except (RecursionError, MemoryError):
        return _Flaw("nested too deeply to parse")
    return None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")
