"""Keeps the late files of a large workspace for its copies, which must all be alike whatever the user edits."""

import os
import tempfile
from contextlib import suppress

from crossfire.text.decoding import decode
from crossfire.text.masks import Masks
from crossfire.workspace.check.disk_space import unusable
from crossfire.workspace.check.layout import File, Spooled
from crossfire.workspace.frozen import LateFiles
from crossfire.workspace.late_texts import learn_secrets
from crossfire.workspace.masked_copy import masked_content


class Spool:
    """One temp file with no name, which is far quicker to make than a file for each."""

    def __init__(self) -> None:
        self._descriptors: list[int] = []

    def fill(self, late: LateFiles | None, masks: Masks, *, is_masked: bool) -> dict[str, File]:
        """The masks learn every file's secrets, since a command can print any of them. Blocks, and raises Halt."""
        if late is None:
            return {}
        late.recover()
        files = {}
        may_need_masks = set()
        try:
            with tempfile.TemporaryFile(prefix="crossfire-") as spool:
                descriptor = os.dup(spool.fileno())
                self._descriptors.append(descriptor)
                offset = 0
                for path, (_, _, mode) in late.disk.stamps.items():
                    data = late.read(path)
                    if data is None:
                        continue
                    has_secrets = False
                    with suppress(ValueError):
                        has_secrets = learn_secrets(late, path, decode(data).text, masks)
                    if has_secrets or not data.isascii() or b"\0" in data:
                        may_need_masks.add(path)
                    files[path] = File(Spooled(descriptor, offset, len(data)), mode & 0o777)
                    offset += spool.write(data)
        except OSError as error:
            raise unusable(error.strerror) from None
        return _masked(files, may_need_masks, masks) if is_masked else files

    def close(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.pop())


def _masked(files: dict[str, File], may_need_masks: set[str], masks: Masks) -> dict[str, File]:
    """Only now that all are known, since a secret of one file may stand in another without being recognised."""
    masked = {}
    for path, file in files.items():
        assert isinstance(file.content, Spooled)
        data = file.content.read()
        content: bytes | None = data
        if path in may_need_masks or masks.holds_known(data.decode()):
            content = masked_content(data, masks)
        if content is not None:
            masked[path] = file if content == data else File(content, file.mode)
    return masked
