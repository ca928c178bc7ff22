"""Syntax errors in Python, JSON and TOML, and in changes to JavaScript, Go, Rust and Java. No code is run."""

import ast
import json
import re
import threading
import tomllib
import warnings
from typing import NamedTuple

from crossfire.context.outline import error_lines
from crossfire.text.languages import language_of

_JSON_WITH_COMMENTS = re.compile(r"(?:^|/)(?:[tj]sconfig[^/]*|\.eslintrc|\.?devcontainer|deno|\.vscode/[^/]*)\.json$")
# The grammar of TypeScript rejects too much sound code to be among these.
_BY_GRAMMAR = ("js", "jsx", "go", "rs", "java")
_WARNING_FILTERS = threading.Lock()  # they belong to the whole process


class Flaw(NamedTuple):
    message: str
    line: int | None = None

    def describe(self, name: str) -> str:
        return f"{name}, line {self.line}: {self.message}" if self.line else f"{name}: {self.message}"


def file_error(path: str, text: str, before: str | None = None) -> str | None:
    """An error that was there before, such as the syntax of a newer Python, is not the change's fault."""
    language = language_of(path)
    if _JSON_WITH_COMMENTS.search(path):
        return None
    if language in _BY_GRAMMAR:
        return _grammar_error(path, text, before)
    flaw = find_flaw(language, text, is_file=True)
    if not flaw or (before and _was_there(flaw, language, text, before)):
        return None
    return flaw.describe(path)


def _grammar_error(path: str, text: str, before: str | None) -> str | None:
    """A grammar may not know the project's dialect, so it is trusted only if it could read the file before."""
    lines = error_lines(path, text) if before else None
    if not before or not lines or error_lines(path, before) != []:
        return None
    return Flaw("invalid syntax", lines[0]).describe(path)


def _was_there(flaw: Flaw, language: str, text: str, before: str) -> bool:
    known = find_flaw(language, before, is_file=True)
    if not known or not flaw.line:
        return flaw == known
    lines = text.split("\n")
    return lines[min(flaw.line, len(lines)) - 1] in before.split("\n")


def find_flaw(language: str, text: str, *, is_file: bool) -> Flaw | None:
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
        return Flaw(error.msg, error.lineno)
    except ValueError as error:
        place = re.search(r" \(at line (\d+), column \d+\)$", str(error))
        return Flaw(str(error)[: place.start()], int(place[1])) if place else Flaw(str(error))
    except (RecursionError, MemoryError):
        return Flaw("nested too deeply to parse")
    return None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")
