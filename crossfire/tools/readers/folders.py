"""Lists a folder's files, and why some are left out, without reading them."""

import os
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from crossfire.domain.errors import UsageError
from crossfire.domain.files import is_run_folder
from crossfire.tools.readers.ignoring import Rules, is_ignored, rules_above, rules_within
from crossfire.tools.readers.limits import MAX_FOLDER_ENTRIES
from crossfire.tools.readers.secrets import is_secret_name

_TOOL_NAMES = frozenset(
    """.git .hg .svn .jj .venv .tox .nox .eggs node_modules __pycache__ __MACOSX .DS_Store .mypy_cache .pytest_cache
    .ruff_cache .hypothesis .ipynb_checkpoints .gradle .terraform .next .idea .cache""".split()  # noqa: SIM905
)
_TOOL_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")  # of environments and caches under any name


class Reason(StrEnum):
    IGNORED = "ignored by git"
    SECRET = "secret"
    LINK_OUTSIDE = "link leading outside"
    LINK_INSIDE = "link within the folder"  # its target has an entry of its own, and is judged there
    RUN_FOLDER = "run folder"
    TOOL = "kept by a tool"
    SPECIAL = "not a regular file"
    UNREADABLE = "unreadable"


class Entry(NamedTuple):
    path: str  # relative to the root, with forward slashes
    left_out: Reason | None = None
    is_folder: bool = False  # only of one that is left out whole: nothing within it is listed
    size: int = 0  # only of a file that is taken


def walk(root: Path) -> Iterator[Entry]:
    """A folder's files by name, then its subfolders by name. Follows no link below the root.

    Raises OSError if the root cannot be listed, and UsageError past MAX_FOLDER_ENTRIES.
    """
    top, room = root.resolve(), MAX_FOLDER_ENTRIES
    pending = [(top, "", rules_above(top))]
    while pending:
        folder, prefix, inherited = pending.pop()
        try:
            with os.scandir(folder) as listing:
                children = sorted(islice(listing, room + 1), key=lambda child: child.name)
        except OSError:
            if folder == top:
                raise
            yield Entry(prefix.removesuffix("/"), Reason.UNREADABLE, is_folder=True)
            continue
        if (room := room - len(children)) < 0:
            raise UsageError(f"{root} holds more than {MAX_FOLDER_ENTRIES:,} files and folders. Name a part of it.")
        rules, below = rules_within(folder, inherited), []
        for child in children:
            entry = _judge(child, prefix + child.name, top, rules)
            if entry.is_folder and not entry.left_out:
                below.append((Path(child), f"{entry.path}/", rules))
            else:
                yield entry
        pending += reversed(below)


def _judge(child: os.DirEntry[str], relative: str, top: Path, rules: Rules) -> Entry:
    try:
        is_folder = child.is_dir(follow_symlinks=False)
        reason = _reason(child, top, rules, is_folder=is_folder)
        return Entry(relative, reason, is_folder, 0 if reason or is_folder else child.stat().st_size)
    except OSError:
        return Entry(relative, Reason.UNREADABLE)


def _reason(child: os.DirEntry[str], top: Path, rules: Rules, *, is_folder: bool) -> Reason | None:
    path = Path(child)
    if child.name in _TOOL_NAMES or (is_folder and any(os.path.lexists(path / name) for name in _TOOL_MARKERS)):
        return Reason.TOOL
    if is_secret_name(child.name, is_folder=is_folder):
        return Reason.SECRET
    if is_folder and is_run_folder(path):
        return Reason.RUN_FOLDER
    if is_ignored(rules, path, is_folder=is_folder):
        return Reason.IGNORED
    if child.is_symlink():
        return Reason.LINK_INSIDE if Path(os.path.realpath(path)).is_relative_to(top) else Reason.LINK_OUTSIDE
    return None if is_folder or child.is_file() else Reason.SPECIAL
