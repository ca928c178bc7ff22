"""The files of a large workspace that stay in the user's folder, where size and time tell whether one has changed."""

import os
import stat
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from crossfire.documents.readers.extraction import MB
from crossfire.domain.errors import UsageError
from crossfire.workspace.git import Git

MAX_FILE_BYTES = 50 * MB  # a larger one is left out of a workspace

# Windows has only the last, and needs only that.
_FLAGS = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)

Stamp = tuple[int, int, int]  # size, modification time in nanoseconds, and mode


class OnDisk(NamedTuple):
    data: bytes
    is_unchanged: bool


class DiskFiles:
    def __init__(self, root: str, stamps: Mapping[str, Stamp], commit: str = "") -> None:
        """`commit`, if any, holds those of the files that git tracks, as they were when they were stamped."""
        self.root, self.stamps, self.commit = root, stamps, commit
        self._is_plain: dict[str, bool] = {}  # by folder

    def read(self, path: str) -> OnDisk | None:
        """None if no plain file is there now. Follows no link."""
        file = os.path.join(self.root, path)  # noqa: PTH118 - a Path would take longer than the reading
        if not self._leads_through_no_link(path.rpartition("/")[0]):
            return None
        try:
            descriptor = os.open(file, _FLAGS)
        except (OSError, ValueError):
            return None
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
                return None
            data = os.read(descriptor, status.st_size + 1)
        except OSError:
            return None
        finally:
            os.close(descriptor)
        size, time_ns, _ = self.stamps[path]
        return OnDisk(data, len(data) == size and status.st_mtime_ns == time_ns)

    def skim(self, path: str) -> bytes:
        """Empty if it cannot be read. With none of the tests of `read`, so it is only for choosing among files."""
        try:
            descriptor = os.open(f"{self.root}/{path}", _FLAGS)
            try:
                return os.read(descriptor, self.stamps[path][0])
            finally:
                os.close(descriptor)
        except OSError:
            return b""

    def changed(self) -> list[str]:
        """And those that are gone."""
        return [path for path in self.stamps if not self._is_unchanged(path)]

    def committed(self, paths: Collection[str]) -> dict[str, bytes]:
        """The earlier content of those that git can give back. One that it converts, as LFS does, has another size."""
        if not (paths and self.commit):
            return {}
        try:
            names = {path: self._blobs[path] for path in paths if path in self._blobs}
            blobs = Git(Path(self.root)).blobs(names.values(), MAX_FILE_BYTES) if names else {}
        except UsageError:
            return {}
        found = {path: blobs[name] for path, name in names.items() if name in blobs}
        return {path: data for path, data in found.items() if len(data) == self.stamps[path][0]}

    @cached_property
    def _blobs(self) -> dict[str, str]:
        with suppress(UsageError):
            return Git(Path(self.root)).blobs_in(self.commit)
        return {}

    def _is_unchanged(self, path: str) -> bool:
        try:
            status = os.lstat(os.path.join(self.root, path))  # noqa: PTH118
        except (OSError, ValueError):
            return False
        size, time_ns, _ = self.stamps[path]
        return status.st_size == size and status.st_mtime_ns == time_ns

    def _leads_through_no_link(self, folder: str) -> bool:
        if folder and folder not in self._is_plain:
            is_link = Path(self.root, folder).is_symlink()
            self._is_plain[folder] = not is_link and self._leads_through_no_link(folder.rpartition("/")[0])
        return not folder or self._is_plain[folder]
