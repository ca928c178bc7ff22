"""Describes what a folder should hold. Nothing here writes to the disk."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from crossfire.workspace.frozen import FileStore, Manifest, StoredFile, Tree, parents

Read = Callable[[StoredFile], bytes]


class Spooled(NamedTuple):
    """A stretch of an open file."""

    descriptor: int
    offset: int
    size: int

    def read(self) -> bytes:
        return os.pread(self.descriptor, self.size, self.offset)


class File(NamedTuple):
    content: bytes | StoredFile | Spooled | Path  # a path is copied, and passed over if it has gone
    mode: int = 0o644
    time_ns: int | None = None  # None for the time of writing, so that every build tool sees a change


class Link(NamedTuple):
    target: str


class Directory(NamedTuple):
    """Needed only for one that may be empty: the parents of every entry are implied."""


Entry = File | Link | Directory
Layout = dict[str, Entry]  # by relative path, with forward slashes


def bytes_of(content: bytes | StoredFile | Spooled, read: Read) -> bytes:
    if isinstance(content, StoredFile):
        return read(content)
    return content.read() if isinstance(content, Spooled) else content


def no_store(stored: StoredFile) -> bytes:
    raise LookupError(f"there is no store that holds {stored.digest}")


@dataclass(frozen=True)
class Files:
    """A frozen project, and a candidate's changes to it."""

    manifest: Manifest = field(default_factory=Manifest)
    changes: Mapping[str, File | None] = field(default_factory=dict)  # None deletes
    read: Read = no_store

    @classmethod
    def of(cls, store: FileStore, manifest: Manifest, tree: Tree) -> Self:
        changes = {path: stored and File(stored, stored.mode) for path, stored in tree.items()}
        return cls(manifest, changes, store.get)


def copy_of(path: Path) -> File:
    """With its mode and its time. Raises OSError."""
    status = path.stat()
    return File(path, status.st_mode & 0o777, status.st_mtime_ns)


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


def folders_above(paths: Iterable[str]) -> set[str]:
    nearest = {path.rpartition("/")[0] for path in paths} - {""}
    return nearest.union(*map(parents, nearest))


def laid_over(layout: Layout, changes: Mapping[str, Entry | None]) -> Layout:
    """What stands in a change's way gives way: a file or link where it needs a folder, or the reverse."""
    added = {path: entry for path, entry in changes.items() if entry is not None}
    result = dict(layout)
    for path in (*changes, *folders_above(added)):
        if not isinstance(result.get(path), Directory):
            result.pop(path, None)
    were_folders = tuple(f"{path}/" for path in folders_above(result) if isinstance(added.get(path), File | Link))
    if were_folders:
        result = {path: entry for path, entry in result.items() if not path.startswith(were_folders)}
    return result | added
