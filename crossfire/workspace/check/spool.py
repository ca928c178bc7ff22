"""Keeps the late files of a large workspace for its copies, which must all be alike whatever the user edits."""

import os
import tempfile
from collections.abc import Callable

from crossfire.workspace.check.disk_space import unusable
from crossfire.workspace.check.layout import File, Spooled
from crossfire.workspace.frozen import LateFiles


class Spool:
    """One temp file with no name, which is far quicker to make than a file for each."""

    def __init__(self) -> None:
        self._descriptors: list[int] = []

    def fill(self, late: LateFiles | None, mask: Callable[[bytes], bytes | None] = bytes) -> dict[str, File]:
        """A file for which `mask` gives None is left out. Blocks, and raises Halt."""
        if late is None:
            return {}
        late.recover()
        files = {}
        try:
            with tempfile.TemporaryFile(prefix="crossfire-") as spool:
                descriptor = os.dup(spool.fileno())
                self._descriptors.append(descriptor)
                offset = 0
                for path, (_, _, mode) in late.disk.stamps.items():
                    data = late.read(path)
                    content = None if data is None else mask(data)
                    if content is not None:
                        files[path] = File(Spooled(descriptor, offset, len(content)), mode & 0o777)
                        offset += spool.write(content)
        except OSError as error:
            raise unusable(error.strerror) from None
        return files

    def close(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.pop())
