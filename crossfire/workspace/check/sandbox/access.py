"""What a confined command may reach, in terms that every sandbox can enforce."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from crossfire.workspace.check.scratch import Scratch


@dataclass(frozen=True)
class Access:
    """It writes to the scratch folders alone, and has no network. It can read nothing that is not named here."""

    scratch: Scratch
    readable: Collection[Path]  # these may be links, or lie behind links
    hidden: Collection[Path] = ()  # within those. A path that is in both is readable
    workspace: Path | None = None  # the live one, for which the copy stands in
    lent: Collection[Path] = ()  # what the copy borrows from it, read-only

    @cached_property
    def rules(self) -> Mapping[Path, bool]:
        """Whether each real path can be read. Folders come before what they hold, and the innermost rule decides."""
        wanted = {Path(os.path.realpath(path)): False for path in self.hidden}
        wanted |= {Path(os.path.realpath(path)): True for path in self.readable}
        rules: dict[Path, bool] = {}
        for path, is_readable in sorted(wanted.items()):
            if not self.is_in_workspace(path) and _decide(rules, path) != is_readable:
                rules[path] = is_readable
        return rules

    def is_in_workspace(self, path: Path) -> bool:
        return self.workspace is not None and path.is_relative_to(self.workspace)

    def shows(self, path: Path) -> bool:
        """For a real path outside the workspace."""
        return path.is_relative_to(self.scratch.base) or _decide(self.rules, path)


class Sandbox(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def system(self) -> Collection[Path]:
        """What any program needs to read."""

    @property
    def can_mount(self) -> bool:
        """Whether the copy appears at the workspace's path, with what is lent in it."""

    def wrapper(self, access: Access) -> list[str]:
        """The words to put before a command, which is started in the copy."""


def existing(paths: str) -> list[Path]:
    return [Path(path) for path in paths.split() if os.path.exists(path)]  # noqa: PTH110 - never raises


def _decide(rules: Mapping[Path, bool], path: Path) -> bool:
    return next((rules[place] for place in (path, *path.parents) if place in rules), False)
