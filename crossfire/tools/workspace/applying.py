"""Writes a candidate's files into the user's folder: all of them, or none."""

import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from crossfire.domain.errors import UsageError, describe_error
from crossfire.domain.files import is_run_folder
from crossfire.tools.readers.extraction import short_list
from crossfire.tools.workspace.frozen import FileStore, StoredFile, Tree, digest_of, label, parents, unsafe_reason

_NO_FILE = "not a regular file"  # equal to no hash


def apply_tree(run_dir: Path, root: Path, tree: str) -> list[str]:
    """Returns the paths that were written or deleted: not those that held the result already. Raises UsageError."""
    if not tree:
        return []
    store = FileStore(run_dir)
    try:
        pending, frozen = _pending(root, store.tree(tree)), store.manifest().files
        if changed := [label(path) for path in pending if _state(root, path) != _digest(frozen.get(path))]:
            raise UsageError(
                f"Nothing was applied, since these changed after the run began: {short_list(changed, 10)}."
            )
        _write_all(root, pending, store)
    except OSError as error:
        raise UsageError(f"Nothing was applied. {describe_error(error)}") from None
    return list(pending)


def is_applied(run_dir: Path, root: Path, tree: str) -> bool:
    try:
        return bool(tree) and not _pending(root, FileStore(run_dir).tree(tree))
    except (OSError, UsageError):
        return False


def _pending(root: Path, tree: Tree) -> Tree:
    if not root.is_dir():
        raise UsageError(f"Nothing was applied: the workspace {label(str(root))} is no longer there.")
    for path in tree:
        if reason := unsafe_reason(path) or _barrier(root, path):
            raise UsageError(f"Nothing was applied: {label(path)} {reason}.")
    return {path: stored for path, stored in tree.items() if _state(root, path) != _digest(stored)}


def _barrier(root: Path, path: str) -> str | None:
    if any((root / step).is_symlink() for step in (*parents(path), path)):
        return "leads through a link"
    return "lies in a run folder" if any(is_run_folder(root / step) for step in parents(path)) else None


def _digest(stored: StoredFile | None) -> str | None:
    return stored.digest if stored else None


def _state(root: Path, path: str) -> str | None:
    target = root / path
    if target.is_file():
        return digest_of(target.read_bytes())
    return _NO_FILE if target.exists() else None


def _write_all(root: Path, tree: Tree, store: FileStore) -> None:
    """All that takes space is written first, so that swapping the files in, and back, needs only renames."""
    with ExitStack() as undo:
        with ExitStack() as scratch, ExitStack() as swaps:
            staged = [_stage(root, path, stored, store, scratch, undo) for path, stored in tree.items()]
            for target, draft, backup in staged:
                if backup:
                    swaps.callback(_restore, backup, target)
                else:
                    swaps.callback(target.unlink, missing_ok=True)
                if draft:
                    draft.replace(target)
                else:
                    target.unlink()
            swaps.pop_all()
        undo.pop_all()
    for path in (path for path, stored in tree.items() if not stored):
        with suppress(OSError):  # as git does, remove the folders that a deletion leaves empty
            for folder in reversed(parents(path)):
                (root / folder).rmdir()


def _stage(
    root: Path, path: str, stored: StoredFile | None, store: FileStore, scratch: ExitStack, undo: ExitStack
) -> tuple[Path, Path | None, Path | None]:
    target, draft, backup = root / path, None, None
    for folder in (root / step for step in parents(path)):
        if not folder.is_dir():
            folder.mkdir()
            undo.callback(folder.rmdir)
    if target.exists():
        backup = _beside(target, scratch)
        shutil.copy2(target, backup)
    if stored:
        draft = _beside(target, scratch)
        draft.touch(0o600 if backup else 0o777 if stored.mode & 0o100 else 0o666, exist_ok=False)  # less the umask
        draft.write_bytes(store.get(stored))
        if backup:
            shutil.copymode(target, draft)
    return target, draft, backup


def _beside(target: Path, scratch: ExitStack) -> Path:
    path = target.with_name(f".crossfire-{os.urandom(6).hex()}.tmp")
    scratch.callback(path.unlink, missing_ok=True)
    return path


def _restore(backup: Path, target: Path) -> None:
    try:
        if not target.exists() or target.read_bytes() != backup.read_bytes():
            backup.replace(target)
    except OSError as error:
        name = label(str(target))
        raise UsageError(f"Applying failed, and {name} was not put back: {error.strerror}. Apply again.") from None
