"""Finds the paths that a failed check speaks of, and that the sandbox kept from it."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from crossfire.domain.files import home_dir
from crossfire.workspace.check.sandbox import Access
from crossfire.workspace.check.visibility import is_too_wide

MOST = 3
_QUOTED = re.compile(r"""(?=['"`‘]([^'"`‘’\n]{2,400})['"`’])""")
_WORD = re.compile(r"""[^\s'"`‘’:;,=()<>\[\]]{2,400}""")


def hidden_paths(output: str, access: Access, unversioned: Collection[Path]) -> tuple[str, ...]:
    """`output` is as the user sees it: paths start from the workspace, or from `~`."""
    found: dict[str, None] = {}
    for word in dict.fromkeys([*_QUOTED.findall(output), *_WORD.findall(output)]):
        written = word.rstrip(".")
        if written.startswith("~/"):
            path = home_dir() / written[2:]
        else:
            path = (access.workspace or access.scratch.copy) / written
        if _is_hidden(path, written, access, unversioned):
            found[os.path.realpath(path)] = None
    return tuple(found)[:MOST]


def _is_hidden(path: Path, written: str, access: Access, unversioned: Collection[Path]) -> bool:
    if not os.path.exists(path):  # noqa: PTH110 - never raises
        return False
    real = Path(os.path.realpath(path))
    if is_too_wide(real) or real in access.scratch.base.parents:
        return False
    if not (access.workspace and access.is_in_workspace(real)):
        return not access.shows(real) and not (access.workspace and real in access.workspace.parents)
    if not any(place in unversioned for place in (real, *real.parents)):  # the candidate may have deleted it
        return False
    # A secret or a large ignored file, which the copy lacks. A bare word may match a folder's name by chance.
    is_lent = any(map(real.is_relative_to, access.lent))
    is_copied = os.path.lexists(access.scratch.copy / real.relative_to(access.workspace))
    return not (is_lent or is_copied or written.isalnum())
