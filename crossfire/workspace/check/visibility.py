"""Decides what a sandbox shows outside the project: the system, toolchains, and what the user has named."""

import os
from collections.abc import Iterable
from pathlib import Path

from crossfire.domain.files import home_dir, user_config_dir
from crossfire.workspace.check import private_files, toolchains

# These hold everyone's things, so a command that names one does not mean all that is in it.
_SHARED = """
    /home /Users /root /mnt /media /Volumes /srv /opt /run /run/user /var /var/lib /var/tmp /tmp
    /private /private/tmp /private/var /private/var/tmp
"""
_PROVIDED = (Path("/dev"), Path("/proc"))  # by the sandbox itself


class Visibility:
    def __init__(self, system: Iterable[Path], root: Path | None) -> None:
        self.readable = set(system)
        self.hidden = {home_dir(), user_config_dir(), *private_files.in_system()}
        self._system = tuple(f"{os.path.realpath(path)}/" for path in self.readable)
        self._root, self._home = root, _real(home_dir())
        self._searched: set[Path] = set()
        self._program_folders: set[Path] = set()

    def add_toolchains(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if self._show(path):
                self.hidden.update(private_files.in_toolchain(path))

    def add_search_path(self, folders: list[Path]) -> None:
        for folder in folders:
            self._add_installation(_real(folder))
        self.add_files(folders)
        self.add_programs(toolchains.linked_programs(folders))

    def add_programs(self, programs: Iterable[Path]) -> None:
        for program in programs:
            real = os.path.realpath(program)
            if self._is_system(real) and self._is_system(str(program)):  # most are, and there are hundreds
                continue
            self._add_installation(Path(real).parent)
            self._show(program)

    def add_files(self, paths: Iterable[Path]) -> None:
        """The user's own files and folders, but not the secrets among them."""
        for path in paths:
            if self._show(path):
                self._hide_secrets_in(path)

    def grant(self, paths: Iterable[Path]) -> None:
        """What the user has asked to show, even if it is a secret."""
        for path in filter(os.path.exists, paths):
            self.readable.add(path)
            self._hide_secrets_in(path)

    def _add_installation(self, programs: Path) -> None:
        if programs not in self._program_folders:
            self._program_folders.add(programs)
            self.add_toolchains(toolchains.installation_of(programs))

    def _show(self, path: Path) -> bool:
        if not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH112, PTH113 - these never raise
            return False
        real = _real(path)
        if is_too_wide(real) or private_files.is_secret(path) or real.is_relative_to(_real(user_config_dir())):
            return False
        self.readable.add(path)
        return True

    def _hide_secrets_in(self, path: Path) -> None:
        real = _real(path)
        is_in_project = self._root is not None and real.is_relative_to(self._root)
        if not (real in self._searched or is_in_project or self._is_system(str(real))):
            self._searched.add(real)
            self.hidden.update(private_files.in_folder(real))

    def _is_system(self, real: str) -> bool:
        is_in_home = real.startswith(f"{self._home}/")
        return f"{real}/".startswith(self._system) and not is_in_home


def is_too_wide(real: Path) -> bool:
    if _real(home_dir()).is_relative_to(real) or str(real) in _SHARED.split():
        return True
    return any(map(real.is_relative_to, _PROVIDED))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
