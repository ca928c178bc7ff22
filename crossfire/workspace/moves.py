"""Finds out which new files are deleted ones under another name."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Mapping

_MOST_HOLDERS = 8  # a line that more files have tells nothing, and counting it would take quadratic time


def moves(gone: Mapping[str, bytes], new: Mapping[str, bytes]) -> dict[str, str]:
    """From the old path to the new. As in git, the two have the same content, or half of their lines in common."""
    found: dict[str, str] = {}
    left = dict(new)
    for by_name in (True, False):
        equals: defaultdict[tuple[str, bytes], list[str]] = defaultdict(list)
        for path, data in left.items():
            equals[posixpath.basename(path) if by_name else "", data].append(path)
        for path, data in gone.items():
            targets = equals[posixpath.basename(path) if by_name else "", data]
            if path not in found and targets and (data or by_name):  # all empty files are equal
                found[path] = targets.pop()
                del left[found[path]]
    rest = {path: data for path, data in gone.items() if path not in found}
    return found | (_similar(rest, left) if rest else {})


def _similar(gone: Mapping[str, bytes], new: Mapping[str, bytes]) -> dict[str, str]:
    lines = {path: _lines(data) for path, data in new.items()}
    holders: defaultdict[bytes, list[str]] = defaultdict(list)
    for path, own in lines.items():
        for line in own:
            holders[line].append(path)
    found = {}
    for path, data in gone.items():
        own = _lines(data)
        votes = Counter(other for line in own if len(holders[line]) <= _MOST_HOLDERS for other in holders[line])
        best = max(sorted(other for other in votes if other in lines), key=votes.__getitem__, default=None)
        if best and len(own & lines[best]) * 2 >= max(len(own), len(lines[best])):
            found[path] = best
            del lines[best]
    return found


def _lines(data: bytes) -> set[bytes]:
    return {line.strip() for line in data.splitlines()} - {b""}
