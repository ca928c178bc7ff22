"""Files behind a git filter, which differ from what git holds by design. The filter itself is never run."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from crossfire.documents.readers.git_settings import filters_of, without_outputs
from crossfire.workspace.disk_files import MAX_FILE_BYTES
from crossfire.workspace.git import Entry, Git

LFS_POINTER = re.compile(r"version https://git-lfs\.github\.com/spec/v1\n(?:ext-.*\n)*oid sha256:(\w{64})\nsize \d+\n?")


def without_touched(git: Git, root: Path, entries: Sequence[Entry]) -> list[Entry]:
    """A filtered file that was only touched stands for its version in the index, which is mostly no change."""
    on_disk = [after.path for before, after in entries if after and after.mode and not after.blob]
    indexed = git.indexed(filters_of(root, on_disk))
    blobs = git.blobs((blob for blob, _ in indexed.values()), MAX_FILE_BYTES) if indexed else {}
    kept = []
    for before, after in entries:
        if after and after.path in indexed:
            blob, size = indexed[after.path]
            with suppress(OSError):
                if blob in blobs and _is_stored_as(root / after.path, blobs[blob], size):
                    after = after._replace(blob=blob)
        if before != after:
            kept.append(Entry(before, after))
    return kept


def _is_stored_as(file: Path, stored: bytes, size: int) -> bool:
    """`size` is what the file had when it was added."""
    if file.is_symlink() or not file.is_file():
        return False
    pointer = LFS_POINTER.fullmatch(stored[:1024].decode(errors="replace"))
    if pointer:
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest() == pointer[1]
    if file.stat().st_size > MAX_FILE_BYTES:
        return False
    data = file.read_bytes()
    cells = without_outputs(data) if file.suffix == ".ipynb" else None
    if cells:
        return cells == without_outputs(stored)
    lines = iter(data.splitlines())
    return len(data) == size and all(line in lines for line in stored.splitlines())
