"""A folder that untrusted commands write to, and that is brought back to a layout by changing only what differs.

A command may leave a link anywhere in it. So every path is opened one name at a time, and no link is followed.
"""

import os
import secrets
import shutil
import stat
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from crossfire.workspace.check.layout import (
    Directory,
    Entry,
    File,
    Layout,
    Link,
    Read,
    bytes_of,
    folders_above,
    parent_of,
)

MAX_DEPTH = 100  # what lies deeper is neither read nor kept
BLOCK_BYTES = 4096  # the least that an entry takes of the disk
_SECOND = 10**9

# Mode, size, modification time, change time and inode. No program can set the change time, so no write goes unseen.
Signature = tuple[int, int, int, int, int]
_A_FOLDER: Signature = (stat.S_IFDIR, 0, 0, 0, 0)
_TOO_DEEP: Signature = (0, 0, 0, 0, 0)


class Folder:
    def __init__(self, base: Path) -> None:
        """`base` is an empty folder."""
        self._base = base
        self._seen: dict[str, Signature] = {}  # a folder comes before what it holds
        self._times: dict[str, int] = {}  # of the files that were removed
        self._placed: Layout = {}  # the files and links whose content is known

    def scan(self) -> set[str]:
        """After a command: the files and links that it made, changed or deleted."""
        before, self._seen = self._seen, {}
        with suppress(OSError):  # the folder itself is gone
            if not self._base.is_symlink():
                self._base.chmod(stat.S_IRWXU)
            self._seen = self._survey(reopen=True)
        changed = {path for path, signature in self._seen.items() if before.get(path) != signature}
        if len(self._seen) - sum(path not in before for path in changed) < len(before):
            changed |= before.keys() - self._seen.keys()
        for path in changed:
            self._placed.pop(path, None)
        return {path for path in changed if {before.get(path), self._seen.get(path)} - {None, _A_FOLDER}}

    def size(self, *, afresh: bool = False) -> int:
        """As of the last scan. A command may be running while it is measured `afresh`."""
        seen = self._survey(reopen=False) if afresh else self._seen
        return sum([signature[1] for signature in seen.values()]) + BLOCK_BYTES * len(seen)

    def files(self) -> list[str]:
        return [path for path, signature in self._seen.items() if stat.S_ISREG(signature[0])]

    def status(self, path: str) -> tuple[int, int, int] | None:
        """Mode, size and modification time, as of the last scan."""
        return self._seen[path][:3] if path in self._seen else None

    @contextmanager
    def reading(self, path: str) -> Iterator[BinaryIO]:
        """Raises OSError unless it is a regular file."""
        with self._open(parent_of(path)) as parent:
            descriptor = os.open(_name_of(path), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        with os.fdopen(descriptor, "rb") as file:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise OSError(f"{path} is not a regular file")
            yield file

    def adopt(self, path: str, file: File) -> None:
        """Notes that what a command wrote there equals `file`, so that it need not be written again."""
        self._placed[path] = file

    def reset(self, layout: Layout, read: Read) -> None:
        """Afterwards it holds the layout and nothing else."""
        folders = folders_above(layout)
        self.remove([path for path in self._seen if path not in layout and path not in folders])
        self._put(layout, read)

    def update(self, changes: Mapping[str, Entry | None], read: Read) -> None:
        """Leaves all other paths alone. None deletes a file or a link."""
        gone = [path for path, entry in changes.items() if entry is None and self._seen.get(path) != _A_FOLDER]
        self.remove(gone)
        self._put({path: entry for path, entry in changes.items() if entry is not None}, read)

    def remove(self, paths: Iterable[str]) -> None:
        wanted = {path for path in paths if path in self._seen}
        gone, outermost = set(), defaultdict(list)
        has_folders = any(self._seen[path] == _A_FOLDER for path in wanted)
        for path in self._seen if has_folders else wanted:
            parent = parent_of(path)
            if parent in gone:
                gone.add(path)
            elif path in wanted:
                gone.add(path)
                outermost[parent].append(_name_of(path))
        for parent, names in outermost.items():
            with self._open(parent) as descriptor:
                for name in names:
                    _delete(name, descriptor)
        for path in gone:
            self._times[path] = self._seen.pop(path)[2]
            self._placed.pop(path, None)

    def _put(self, layout: Layout, read: Read) -> None:
        folders = folders_above(layout)
        differing = {path: entry for path, entry in layout.items() if self._placed.get(path) != entry}
        folders.update(path for path, entry in differing.items() if isinstance(entry, Directory))
        missing = sorted(path for path in folders if self._seen.get(path) != _A_FOLDER)
        entries = {path: entry for path, entry in differing.items() if isinstance(entry, File | Link)}
        self.remove([*missing, *entries])
        for path in missing:
            with self._open(parent_of(path)) as parent:
                os.mkdir(_name_of(path), dir_fd=parent)
            self._seen[path] = _A_FOLDER
        by_parent = defaultdict(list)
        for path in entries:
            by_parent[parent_of(path)].append(path)
        for folder, paths in by_parent.items():
            with self._open(folder) as parent:
                for path in paths:
                    self._write(path, entries[path], parent, read)

    def _write(self, path: str, entry: File | Link, parent: int, read: Read) -> None:
        name, time_before = _name_of(path), self._times.pop(path, 0)
        if isinstance(entry, Link):
            os.symlink(entry.target, name, dir_fd=parent)
        elif isinstance(entry.content, Path):
            try:
                source = entry.content.open("rb")
            except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError):
                return
            with source, _creating(name, parent, entry, time_before) as file:
                shutil.copyfileobj(source, file, 1 << 20)
        else:
            data = bytes_of(entry.content, read)
            with _creating(name, parent, entry, time_before) as file:
                file.write(data)
        self._seen[path] = _signature(os.lstat(name, dir_fd=parent))
        self._placed[path] = entry

    @contextmanager
    def _open(self, folder: str) -> Iterator[int]:
        descriptor = _open_folder(str(self._base), None)
        try:
            for name in filter(None, folder.split("/")):
                outer, descriptor = descriptor, _open_folder(name, descriptor)
                os.close(outer)
            yield descriptor
        finally:
            os.close(descriptor)

    def _survey(self, *, reopen: bool) -> dict[str, Signature]:
        found: dict[str, Signature] = {}

        def visit(descriptor: int, prefix: str, depth: int) -> None:
            folders = []
            with os.scandir(descriptor) as entries:
                for entry in entries:
                    try:
                        status = entry.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    if stat.S_ISDIR(status.st_mode):
                        folders.append((entry.name, status.st_mode))
                    else:
                        found[prefix + entry.name] = _signature(status)
            for name, mode in folders:
                found[prefix + name] = _TOO_DEEP
                if depth == MAX_DEPTH:
                    continue
                with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                    if reopen and mode & stat.S_IRWXU != stat.S_IRWXU:
                        os.chmod(name, mode | stat.S_IRWXU, dir_fd=descriptor)
                    inner = _open_folder(name, descriptor)
                    try:
                        found[prefix + name] = _A_FOLDER
                        visit(inner, f"{prefix}{name}/", depth + 1)
                    finally:
                        os.close(inner)

        with self._open("") as top:
            visit(top, "", 0)
        return found


def delete_folder(folder: Path) -> None:
    """As much of it as can be deleted."""
    with suppress(OSError):
        parent = _open_folder(str(folder.parent), None)
        try:
            _delete(folder.name, parent)
        finally:
            os.close(parent)


def _delete(name: str, parent: int) -> None:
    """Unlike shutil.rmtree, it copes with folders that are closed to their owner, and with any depth."""
    if not stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
        os.unlink(name, dir_fd=parent)
        return
    waiting = [name]

    def delete(name: str, outer: int, depth: int) -> None:
        os.chmod(name, stat.S_IRWXU, dir_fd=outer)
        if depth == MAX_DEPTH:
            waiting.append(secrets.token_hex(8))
            os.rename(name, waiting[-1], src_dir_fd=outer, dst_dir_fd=parent)
            return
        descriptor = _open_folder(name, outer)
        try:
            with os.scandir(descriptor) as listing:
                entries = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in listing]
            for inner, is_folder in entries:
                if is_folder:
                    delete(inner, descriptor, depth + 1)
                else:
                    os.unlink(inner, dir_fd=descriptor)
        finally:
            os.close(descriptor)
        os.rmdir(name, dir_fd=outer)

    while waiting:
        delete(waiting.pop(), parent, 0)


@contextmanager
def _creating(name: str, parent: int, entry: File, time_before: int) -> Iterator[BinaryIO]:
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent)
    with os.fdopen(descriptor, "wb") as file:
        yield file
        file.flush()
        os.fchmod(descriptor, entry.mode)
        time_ns = _later_than(time_before) if entry.time_ns is None else entry.time_ns
        os.utime(descriptor, ns=(time_ns, time_ns))


def _later_than(time_before: int) -> int:
    """Now, but in another second than the version before: Python and mypy compare whole seconds and sizes."""
    now = time.time_ns()
    if now // _SECOND <= time_before // _SECOND <= now // _SECOND + 60:
        return (time_before // _SECOND + 1) * _SECOND
    return now


def _open_folder(name: str, parent: int | None) -> int:
    return os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)


def _signature(status: os.stat_result) -> Signature:
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _name_of(path: str) -> str:
    return path.rpartition("/")[2]
