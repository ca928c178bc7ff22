"""Finds what must stay hidden within the folders that a sandbox shows."""

import os
import re
import stat
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from crossfire.documents.readers.folders import is_kept_by_a_tool, is_secret_name
from crossfire.workspace.check.extras import is_environment

MAX_ENTRIES = 50_000  # of one folder, the outermost first: a data set may hold millions
_CREDENTIALS = """
    credentials credentials.toml .npmrc etc/npmrc .condarc condarc pip.conf pkgs/urls pkgs/urls.txt
    conda-meta/state etc/conda/activate.d var/db var/log var/mysql var/lib .env .netrc
"""
_SETTINGS = ("config", "config.toml", "conf/settings.xml")  # Cargo, mise and Maven need these, and allow tokens in them
_SETS_A_SECRET = re.compile(rb"""(?i)(?:token|password|secret|key)["']?\s*=|://[^/\s]+:[^/\s]+@|<server>|<password>""")
_XML_COMMENT = re.compile(rb"(?s)<!--.*?(?:-->|\Z)")
_SYSTEM_SETTINGS = """
    /etc/environment /etc/gitconfig /etc/pip.conf /etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc
    /usr/local/var
"""


def is_secret(path: Path) -> bool:
    """By its name or that of a folder above it, also where a link leads."""
    for form in (path, Path(os.path.realpath(path))):
        if is_secret_name(form.name, is_folder=os.path.isdir(form)):  # noqa: PTH112 - never raises
            return True
        if any(is_secret_name(folder.name, is_folder=True) for folder in form.parents):
            return True
    return False


def in_toolchain(folder: Path) -> Iterator[Path]:
    """Only known places, since libraries are full of certificates and of modules named for secrets."""
    for path in (folder / name for name in _CREDENTIALS.split()):
        if os.path.exists(path):  # noqa: PTH110 - never raises
            yield path
    yield from filter(_sets_a_secret, (folder / name for name in _SETTINGS))


def in_folder(folder: Path) -> Iterator[Path]:
    """Secrets by name, git's own files, and sockets, which even a read-only folder leaves open."""

    def is_private(entry: os.DirEntry[str]) -> bool:
        is_special = not (entry.is_dir() or entry.is_file())
        return is_special or entry.name == ".git" or is_secret_name(entry.name, is_folder=entry.is_dir())

    return _search(folder, is_private)


def in_system() -> Iterator[Path]:
    """Settings that may hold credentials, and all that are closed to other users, since root may run the check."""
    yield from map(Path, _SYSTEM_SETTINGS.split())
    yield from filter(_sets_a_secret, [Path("/etc/maven/settings.xml")])
    yield from _search(Path("/etc"), lambda entry: not entry.stat().st_mode & stat.S_IROTH)


def _sets_a_secret(settings: Path) -> bool:
    with suppress(OSError):
        return settings.is_file() and bool(_SETS_A_SECRET.search(_XML_COMMENT.sub(b"", settings.read_bytes())))
    return False


def _search(top: Path, is_private: Callable[[os.DirEntry[str]], bool]) -> Iterator[Path]:
    waiting, seen = deque([top]), 0
    while waiting and seen < MAX_ENTRIES:
        with suppress(OSError), os.scandir(waiting.popleft()) as entries:
            for entry in entries:
                seen += 1
                if entry.is_symlink():  # it leads nowhere unless its target is shown too
                    continue
                if is_private(entry):
                    yield Path(entry.path)
                elif entry.is_dir() and is_environment(Path(entry.path)):
                    yield from in_toolchain(Path(entry.path))
                elif entry.is_dir() and not is_kept_by_a_tool(entry.name):
                    waiting.append(Path(entry.path))
