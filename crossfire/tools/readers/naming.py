"""The names that models see. They say nothing of where the user keeps things."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath


def shown_name(path: Path, *, within: str = "") -> str:
    """Of a file, or of the file `within` a folder. Both paths are absolute."""
    here, home = Path.cwd(), Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111  never raises
    file = path / within
    spells_out_home = here in home.parents and file.is_relative_to(home)
    if file.is_relative_to(here) and not spells_out_home:
        return printable(file.relative_to(here).as_posix())
    if file.is_relative_to(home) and home.is_relative_to(path):
        return printable(file.relative_to(home).as_posix())
    return printable(PurePosixPath(path.name, within).as_posix())


def printable(name: str) -> str:
    """A file's name may hold line ends, escape sequences, and bytes that are no text at all."""
    return "".join(char if char.isprintable() else " " if char.isspace() else "\ufffd" for char in name)


def made_unique(names: Sequence[str]) -> list[str]:
    """A repeat gets a number before its suffix, which still tells its kind."""
    taken, seen, unique = set(names), set(), []
    for name in names:
        if name in seen:
            path, number = PurePosixPath(name), 2
            while (name := str(path.with_name(f"{path.stem} ({number}){path.suffix}"))) in taken:
                number += 1
        taken.add(name)
        seen.add(name)
        unique.append(name)
    return unique
