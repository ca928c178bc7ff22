"""Paths within a workspace, which are relative and have forward slashes."""

import re
import unicodedata

MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 800

# With the spellings that Windows takes for the same folder.
_GIT = re.compile(r"(?:\.git|git~1)[. ]*(?::.*)?", re.DOTALL)


def folded(path: str) -> str:
    """Equal for names that some file system takes for the same."""
    if path.isascii():
        return path.lower()
    return "".join(char for char in unicodedata.normalize("NFC", path).casefold() if unicodedata.category(char) != "Cf")


def parents(path: str) -> list[str]:
    """From the top down, without the root."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def tidied(written: str) -> str:
    """A model's path without `./`, doubled slashes or backslashes."""
    path = written.replace("\\", "/")
    return "/" * path.startswith("/") + "/".join(part for part in path.split("/") if part not in ("", "."))


def unsafe_reason(path: str) -> str | None:
    """Why nothing may be written at this path, whatever the workspace holds."""
    parts = path.replace("\\", "/").split("/")
    if path.startswith(("/", "\\", "~/")) or ".." in parts or re.match(r"[A-Za-z]:", path):
        return "lies outside the workspace"
    if any(_GIT.fullmatch(folded(part)) for part in parts):
        return "leads into .git"
    if "\0" in path or any(part in ("", ".") for part in path.split("/")):
        return "is not a file's name"
    return None


def is_fit_for_new_file(path: str) -> bool:
    data = path.encode(errors="replace")
    is_short = len(data) <= MAX_PATH_BYTES and all(len(name) <= MAX_NAME_BYTES for name in data.split(b"/"))
    return is_short and path.isprintable()


def label(path: str) -> str:
    """For a message."""
    return "".join(char if char.isprintable() else "?" for char in path[:200]) or '""'
