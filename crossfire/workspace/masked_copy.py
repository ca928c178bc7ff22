"""The copy of a workspace that an agent program is given, which its model can read."""

import os
from contextlib import suppress
from pathlib import Path

from crossfire.text.decoding import decode
from crossfire.text.masks import Masks
from crossfire.workspace.frozen import FileStore


def write_masked_copy(store: FileStore, masks: Masks, folder: Path) -> None:
    """Into an empty folder. A file that holds a secret and cannot be masked is left out, as is one that git filters."""

    def write(path: str, data: bytes | None, mode: int) -> None:
        masked = None if data is None or path in manifest.left_out else masked_content(data, masks)
        if masked is not None:
            target = folder / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(masked)
            target.chmod(mode & 0o777)

    manifest = store.manifest()
    late = manifest.late
    if late:
        late.recover()
        for path, (_, _, mode) in late.disk.stamps.items():
            write(path, late.read(path), mode)
    for path, stored in manifest.frozen.items():
        write(path, store.get(stored), stored.mode)
    for path, destination in manifest.links.items():  # last, so that nothing is written through one
        link = folder / path
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(os.path.relpath(folder / destination, link.parent))


def masked_content(data: bytes, masks: Masks) -> bytes | None:
    """None if it holds a secret that cannot be masked."""
    if not masks.may_hide(data):
        return data
    with suppress(ValueError):
        decoded = decode(data)
        masked = masks.hide(decoded.text)
        if masked != decoded.text:
            return decoded.encode(masked)
    text = data.decode("latin-1")  # such as a database, with its strings as they are
    return data if masks.hide(text) == text else None
