"""Renames that git has not been told of: a tracked file is gone, and an untracked one is like it."""

import stat
from collections.abc import Callable, Sequence
from pathlib import Path

from crossfire.workspace.git import Entry, Git, Side
from crossfire.workspace.snapshot import MAX_SHOWN_BYTES

MOST_COMPARED = 3000  # files on each side
_PLAIN, _EXECUTABLE = "100644", "100755"


def with_renames(git: Git, root: Path, entries: Sequence[Entry], read: Callable[[str], bytes | None]) -> list[Entry]:
    """`read` gives a plain file of the working tree, unless it is too large."""
    gone = {old.path: old for old, new in entries if old and not new and old.mode in (_PLAIN, _EXECUTABLE)}
    fresh = {new.path: new for old, new in entries if new and not old and new.mode in ("", _PLAIN, _EXECUTABLE)}
    if not gone or not fresh or max(len(gone), len(fresh)) > MOST_COMPARED:
        return list(entries)
    blobs = git.blobs((side.blob for side in gone.values()), MAX_SHOWN_BYTES)
    # A file that is only taken out of the index is both gone and untracked.
    sources = {path: path for path in fresh if path in gone and read(path) is not None}
    before = {path: blobs.get(side.blob) for path, side in gone.items() if path not in sources}
    after = ((path, read(path)) for path in fresh if path not in sources)
    sources |= git.renames(before.items(), after)

    moved = set(sources.values())
    paired = []
    for old, new in entries:
        if new and not old and new.path in sources:
            source = gone[sources[new.path]]
            paired.append(Entry(source, new._replace(mode=new.mode or _mode_on_disk(git, root, source, new))))
        elif new or not old or old.path not in moved:
            paired.append(Entry(old, new))
    return paired


def _mode_on_disk(git: Git, root: Path, old: Side, new: Side) -> str:
    if not git.trusts_modes:
        return old.mode
    return _EXECUTABLE if (root / new.path).stat().st_mode & stat.S_IXUSR else _PLAIN
