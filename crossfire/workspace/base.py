"""The project as it was before the change under review, as a tree on top of the frozen workspace."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crossfire.documents.readers.folders import is_secret_path
from crossfire.edits.git_diffs import FilePatch
from crossfire.text.decoding import decode
from crossfire.text.secrets import is_key_file
from crossfire.workspace.disk_files import MAX_FILE_BYTES
from crossfire.workspace.frozen import FileStore, StoredFile, Tree, parents, unsafe_reason
from crossfire.workspace.git import Entry, Git
from crossfire.workspace.snapshot import Overlay

_LINK_OR_SUBMODULE = ("120000", "160000")


class Base(NamedTuple):
    undo: Overlay  # takes the change out of the workspace
    is_exact: bool = True  # False if some of the change stays, such as a link or a submodule


ReadBase = Callable[[], Base | None]


def base_from_git(git: Git, entries: Sequence[Entry]) -> Base:
    """Raises UsageError."""
    sides = [side for entry in entries for side in entry if side]
    earlier = [entry.before for entry in entries if entry.before and entry.before.mode not in _LINK_OR_SUBMODULE]
    blobs = git.blobs((side.blob for side in earlier), MAX_FILE_BYTES)
    undo: dict[str, tuple[bytes, int] | None] = {entry.after.path: None for entry in entries if entry.after}
    for side in earlier:
        undo[side.path] = (blobs[side.blob], int(side.mode, 8) & 0o777) if side.blob in blobs else None
    has_all_files = all(side.blob in blobs for side in earlier)
    return Base(undo, has_all_files and not any(side.mode in _LINK_OR_SUBMODULE for side in sides))


def base_from_diff(root: Path, undone: Sequence[tuple[FilePatch, str]], *, is_whole: bool) -> Base | None:
    """`undone` has each patch that fits the workspace, with its file's text from before."""
    if not undone:
        return None
    undo: dict[str, tuple[bytes, int] | None] = {patch.new: None for patch, _ in undone if patch.new}
    for patch, before in undone:
        if patch.old:
            undo[patch.old] = before.encode(), _mode_before(root, patch)
    return Base(undo, is_whole)


def _mode_before(root: Path, patch: FilePatch) -> int:
    if patch.modes[0]:
        return 0o755 if patch.modes[0] == "100755" else 0o644
    for path in filter(None, (patch.old, patch.new)):
        with suppress(OSError):
            return (root / path).stat().st_mode & 0o777
    return 0o644


def freeze_base(store: FileStore, base: Base) -> tuple[str, bool]:
    """The name of its tree, and whether that undoes all of the change. The workspace must be frozen already."""
    manifest, is_exact = store.manifest(), base.is_exact
    tree: Tree = {}
    for path, file in base.undo.items():
        is_closed = any(step in manifest.left_out or step in manifest.links for step in (*parents(path), path))
        if is_closed or unsafe_reason(path) or (file and _is_secret(path, file[0])):
            is_exact = False
        elif file:
            tree[path] = StoredFile(store.put(file[0]), file[1])
        else:
            tree[path] = None
    return store.save_tree(tree), is_exact


def _is_secret(path: str, data: bytes) -> bool:
    with suppress(ValueError):
        if is_key_file(decode(data).text):
            return True
    return is_secret_path(path)
