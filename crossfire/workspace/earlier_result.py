"""Carries a run's result over to the run that revises it, whose workspace may have changed in between."""

from typing import NamedTuple

from crossfire.text.differences import gaps
from crossfire.workspace.frozen import FileStore, StoredFile, Tree
from crossfire.workspace.swapping import executable


class Carried(NamedTuple):
    tree: str  # in the new run's folder; empty if nothing of the result is left to apply
    conflicts: tuple[str, ...]  # files that stay as the workspace has them


class _Hunk(NamedTuple):
    start: int
    end: int
    lines: tuple[str, ...]


def carry_over(name: str, source: FileStore, target: FileStore, *, has_workspace: bool) -> Carried:
    """Raises UsageError."""
    then, now = (store.manifest(is_required=has_workspace) for store in (source, target))
    tree: Tree = {}
    conflicts = []
    for path, result in source.tree(name).items():
        current = now.files.get(path)
        base, theirs = (source.get(stored) if stored else None for stored in (then.files.get(path), result))
        ours = target.get(current) if current else None
        data = theirs
        if ours not in (base, theirs):
            # With no workspace the result's text is its files, so it would not show what was merged in.
            data = None
            if has_workspace and base is not None and ours is not None and theirs is not None:
                data = _merged(base, ours, theirs)
            if data is None:
                conflicts.append(path)
                continue
        kept, original = current or result, then.files.get(path)
        if current and original and result and result.mode & ~original.mode & ~current.mode & 0o100:
            kept = current._replace(mode=executable(current.mode))
        if data != ours or (current and kept != current):
            tree[path] = StoredFile(target.put(data), kept.mode) if kept and data is not None else None
    return Carried(target.save_tree(tree) if tree else "", tuple(conflicts))


def _merged(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sets of changes, or None where they touch each other."""
    if b"\0" in base:  # binary, or UTF-16, whose lines do not end at a byte
        return None
    lines = _lines(base)
    merged: list[str] = []
    position = -1
    for hunk in sorted({*_hunks(lines, _lines(ours)), *_hunks(lines, _lines(theirs))}):
        if hunk.start <= position:
            return None
        merged += [*lines[max(0, position) : hunk.start], *hunk.lines]
        position = hunk.end
    return "\n".join([*merged, *lines[max(0, position) :]]).encode("latin-1")


def _lines(data: bytes) -> list[str]:
    return data.decode("latin-1").split("\n")


def _hunks(old: list[str], new: list[str]) -> list[_Hunk]:
    return [_Hunk(start, end, tuple(new[new_start:new_end])) for start, end, new_start, new_end in gaps(old, new)]
