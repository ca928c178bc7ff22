"""The folders of one check, and how paths in the workspace translate to them."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from crossfire.workspace.check.disk_space import DISK_FULL, unusable


@dataclass
class Scratch:
    base: Path
    moves: dict[str, str] = field(default_factory=dict)  # the user's folders, and what stands in for each

    @property
    def copy(self) -> Path:
        return self.base / "project"

    @property
    def home(self) -> Path:
        return self.base / "home"

    @property
    def temp(self) -> Path:
        return self.base / "tmp"

    def translate(self, text: str) -> str:
        return replace_folders(text, self.moves)

    def free_path(self, relative: str | Path) -> Path | None:
        """A place in the copy with its parents made, or None if the candidate took it or a link is on the way."""
        place = self.copy / relative
        if os.path.lexists(place) or os.path.realpath(place) != str(place):
            return None
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            return None
        return place


@contextmanager
def scratch_folders() -> Iterator[Scratch]:
    """Raises Halt if the temp folder cannot take them, or what is written into them."""
    try:
        scratch = Scratch(Path(tempfile.mkdtemp(prefix="crossfire-check-")).resolve())
    except OSError as error:
        raise unusable(error.strerror) from None
    try:
        for folder in (scratch.copy, scratch.home / ".cache", scratch.temp):
            folder.mkdir(parents=True)
        yield scratch
    except OSError as error:
        if error.errno in DISK_FULL or not scratch.base.is_dir():
            raise unusable(error.strerror) from None
        raise
    finally:
        _remove(scratch.base)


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


def _remove(base: Path) -> None:
    shutil.rmtree(base, ignore_errors=True)
    if not base.exists():
        return
    for parent, folders, _ in os.walk(base):  # a check may leave folders without write permission
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                with suppress(OSError):
                    folder.chmod(stat.S_IRWXU)
    shutil.rmtree(base, ignore_errors=True)
