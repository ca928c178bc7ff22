"""Reads what a model's command has changed in its copy."""

import os
import stat
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from crossfire.documents.readers.extraction import MB, megabytes, short_list
from crossfire.documents.readers.folders import Rules, is_ignored, is_kept_by_a_tool, rules_above, rules_within
from crossfire.workspace.check.folder import Folder
from crossfire.workspace.check.layout import parent_of
from crossfire.workspace.frozen import label, parents

MAX_FILES = 2000
MAX_FILE_BYTES = 5 * MB
MAX_BYTES = 50 * MB
_NOT_PLAIN = "they are links or special files"
_CACHE_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg", "conda-meta/history")


@dataclass
class Touched:
    """Paths are relative to the workspace. What git ignores and tools' caches are left out without a word."""

    # The regular files that the command changed, made or newly staged, with content and mode, or deleted (None).
    files: dict[str, tuple[bytes, int] | None] = field(default_factory=dict)
    staged: set[str] = field(default_factory=set)  # the new paths in git's index, also those of earlier commands
    left_out: list[str] = field(default_factory=list)  # sentences for the model, on changes that are not in `files`


class Ignored:
    """By the rules of the user's own folder, which no command can change."""

    def __init__(self, root: Path | None) -> None:
        self._root = root
        self._rules: dict[str, Rules | None] = {}  # by folder; None for one that is ignored

    def __contains__(self, path: str) -> bool:
        if is_kept_by_a_tool(path) or path.endswith(".pyc"):
            return True
        if self._root is None:
            return False
        rules = self._within(self._root, parent_of(path))
        return rules is None or is_ignored(rules, self._root / path, is_folder=False)

    def _within(self, root: Path, folder: str) -> Rules | None:
        if folder not in self._rules:
            above = self._within(root, parent_of(folder)) if folder else rules_above(root)
            if above is None or (folder and is_ignored(above, root / folder, is_folder=True)):
                self._rules[folder] = None
            else:
                self._rules[folder] = rules_within(root / folder, above)
        return self._rules[folder]


def read_touched(
    folder: Folder, place: str, paths: Collection[str], own: Collection[str], staged: set[str], ignored: Ignored
) -> Touched:
    """`place` is the project's in the folder. Of `paths`, those that are its `own` always count, and come first."""
    caches: dict[str, bool] = {}

    def is_cache(parent: str) -> bool:
        if parent not in caches:
            caches[parent] = any(folder.status(f"{place}{parent}/{marker}") for marker in _CACHE_MARKERS)
        return caches[parent]

    wanted = [path for path in paths if path in own or not (any(map(is_cache, parents(path))) or path in ignored)]
    wanted.sort(key=lambda path: (path not in own, path not in staged, path))
    touched, bytes_left = Touched(staged=staged), MAX_BYTES
    left_out = defaultdict(list)
    for path in wanted:
        mode, size, _ = folder.status(place + path) or (0, 0, 0)
        if not mode or stat.S_ISDIR(mode):
            touched.files[path] = None
        elif not stat.S_ISREG(mode):
            left_out[_NOT_PLAIN].append(path)
        elif size > MAX_FILE_BYTES:
            left_out[f"they are over {megabytes(MAX_FILE_BYTES)}"].append(path)
        elif len(touched.files) >= MAX_FILES or size > bytes_left:
            left_out[f"one command may change {MAX_FILES:,} files and {megabytes(MAX_BYTES)}"].append(path)
        else:
            try:
                with folder.reading(place + path) as file:
                    if os.fstat(file.fileno()).st_nlink > 1:
                        left_out[_NOT_PLAIN].append(path)
                    else:
                        touched.files[path] = (file.read(size), mode & 0o777)
                        bytes_left -= size
            except OSError:
                left_out["they cannot be read"].append(path)
    for reason, names in left_out.items():
        touched.left_out.append(f"These are no part of your change, as {reason}: {short_list([*map(label, names)])}.")
    return touched
