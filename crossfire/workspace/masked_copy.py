"""The copy of a workspace that an agent program is given, which its model can read."""

from contextlib import suppress
from pathlib import Path

from crossfire.text.decoding import decode
from crossfire.text.masks import Masks
from crossfire.workspace.frozen import FileStore


def write_masked_copy(store: FileStore, masks: Masks, folder: Path) -> None:
    """A file that holds a secret and cannot be masked is left out, and so is one that git filters."""
    manifest = store.manifest()
    store.fill(folder, manifest, {})
    for path, stored in manifest.files.items():
        file = folder / path
        data = file.read_bytes()
        masked = None if path in manifest.left_out else masked_content(data, masks)
        if masked != data:
            file.unlink()  # it may be read-only
            if masked is not None:
                file.write_bytes(masked)
                file.chmod(stored.mode)


def masked_content(data: bytes, masks: Masks) -> bytes | None:
    """None if it holds a secret that cannot be masked."""
    with suppress(ValueError):
        decoded = decode(data)
        masked = masks.hide(decoded.text)
        if masked != decoded.text:
            return decoded.encode(masked)
    text = data.decode("latin-1")  # such as a database, with its strings as they are
    return data if masks.hide(text) == text else None
