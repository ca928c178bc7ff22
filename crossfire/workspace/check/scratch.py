"""The folders of one copy, what they are to hold, and how paths in the workspace translate to them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from crossfire.workspace.check.layout import Directory, Entry, Layout, folders_above
from crossfire.workspace.frozen import parents

TOP, HOME, TEMP, SYSTEM_TEMP = "project", "home", "tmp", "system-tmp"


@dataclass
class Scratch:
    base: Path  # a command can change all that is in it
    prefix: str = ""  # the workspace's path within its repository, with a closing slash
    moves: dict[str, str] = field(default_factory=dict)  # the user's folders, and what stands in for each
    layout: Layout = field(default_factory=dict)  # relative to `base`
    mounts: Layout = field(default_factory=dict)  # the part of it without which no command can start
    _folders: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        for folder in (self.copy, self.home / ".cache", self.temp, self.system_temp):
            self.add_mount(folder, Directory())

    @property
    def top(self) -> Path:
        """Stands for the top of the repository."""
        return self.base / TOP

    @property
    def copy(self) -> Path:
        return self.top / self.prefix

    @property
    def home(self) -> Path:
        return self.base / HOME

    @property
    def temp(self) -> Path:
        return self.base / TEMP

    @property
    def system_temp(self) -> Path:
        """Stands for /tmp, where a sandbox can mount it there."""
        return self.base / SYSTEM_TEMP

    def translate(self, text: str) -> str:
        return replace_folders(text, self.moves)

    def key(self, place: Path) -> str:
        """Its name in the layout."""
        return str(place).removeprefix(f"{self.base}/")

    def is_free(self, place: Path) -> bool:
        """Whether nothing is planned there, and no file or link is on the way."""
        key = self.key(place)
        if key in self.layout or key in self._folders:
            return False
        return all(folder in self._folders or folder not in self.layout for folder in parents(key))

    def add(self, place: Path, entry: Entry) -> None:
        """Unless the place is taken."""
        if self.is_free(place):
            self.add_all({self.key(place): entry})

    def add_mount(self, place: Path, entry: Entry) -> None:
        self.add(place, entry)
        self.mounts[self.key(place)] = entry

    def add_all(self, layout: Layout) -> None:
        self.layout |= layout
        self._folders |= folders_above(layout)
        self._folders.update(key for key, entry in layout.items() if isinstance(entry, Directory))


def replace_folders(text: str, moves: Mapping[str, str]) -> str:
    """Replaces whole paths only: /a/b is part of neither /a/bc nor /x/a/b."""
    if not moves:
        return text
    folders = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
    return re.sub(rf"(?<![\w.~-])(?:{folders})(?:(?<=/)|(?![\w.+@-]))", lambda found: moves[found[0]], text)


def children(folder: Path) -> list[Path]:
    """Empty if the folder is gone or closed to us."""
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []
