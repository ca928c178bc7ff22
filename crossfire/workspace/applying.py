"""Writes a candidate's files into the user's folder: all of them, or none."""

from collections.abc import Mapping
from pathlib import Path

from crossfire.documents.readers.extraction import short_list
from crossfire.domain.errors import UsageError, describe_error
from crossfire.domain.files import is_run_folder
from crossfire.workspace.frozen import FileStore, StoredFile, Tree, digest_of, label, parents, unsafe_reason
from crossfire.workspace.swapping import NotRestored, Plan, swap_in

_NO_FILE = "not a regular file"  # equal to no hash


def apply_tree(run_dir: Path, root: Path, tree: str) -> list[str]:
    """Returns the paths that were written or deleted: not those that held the result already. Raises UsageError."""
    if not tree:
        return []
    store = FileStore(run_dir)
    try:
        frozen = store.manifest().files
        pending = _pending(root, store.tree(tree), frozen)
        changed = [
            label(path)
            for path, stored in pending.items()
            if _state(root, path) not in (_digest(frozen.get(path)), _digest(stored))
        ]
        if changed:
            raise UsageError(
                f"Nothing was applied, since these changed after the run began: {short_list(changed, 10)}."
            )
        plan: Plan = {
            path: stored and (str(store.locate(stored)), _gained_mode(stored, frozen.get(path)))
            for path, stored in pending.items()
        }
        swap_in(root, plan)
    except NotRestored as error:
        name, reason = error.args
        raise UsageError(f"Applying failed, and {label(name)} was not put back: {reason}. Apply again.") from None
    except OSError as error:
        raise UsageError(f"Nothing was applied. {describe_error(error)}") from None
    return list(pending)


def is_applied(run_dir: Path, root: Path, tree: str) -> bool:
    store = FileStore(run_dir)
    try:
        return bool(tree) and not _pending(root, store.tree(tree), store.manifest(is_required=False).files)
    except (OSError, UsageError):
        return False


def _pending(root: Path, tree: Tree, frozen: Mapping[str, StoredFile]) -> Tree:
    if not root.is_dir():
        raise UsageError(f"Nothing was applied: the workspace {label(str(root))} is no longer there.")
    for path in tree:
        reason = unsafe_reason(path) or _barrier(root, path)
        if reason:
            raise UsageError(f"Nothing was applied: {label(path)} {reason}.")
    return {path: stored for path, stored in tree.items() if not _holds(root, path, stored, frozen.get(path))}


def _holds(root: Path, path: str, stored: StoredFile | None, original: StoredFile | None) -> bool:
    if _state(root, path) != _digest(stored):
        return False
    return not (stored and original and _gained_mode(stored, original) & ~(root / path).stat().st_mode & 0o100)


def _gained_mode(stored: StoredFile, original: StoredFile | None) -> int:
    """What else there is of an existing file's mode stays as the user has it now."""
    return stored.mode & ~original.mode if original else stored.mode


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
