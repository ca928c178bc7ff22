"""What a check needs from the live workspace beyond the project's own files: ignored files, links, packages."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path

from crossfire.documents.readers.extraction import MAX_WORKSPACE_ENTRIES, MB
from crossfire.documents.readers.folders import Reason, holds_secret, is_secret_name, walk
from crossfire.domain.errors import UsageError
from crossfire.workspace.check.layout import Layout, Link, copy_of
from crossfire.workspace.check.scratch import children

MAX_BYTES = 200 * MB
MAX_FILES = 10_000
MAX_MOUNTS = 80  # bubblewrap's start slows with the square of their number
_BYTES_PER_FILE = 50_000  # take about as long to copy as an empty file takes to make
_LONGEST_SETTINGS = 64 * 1024
NODE_CACHES = frozenset({".cache", ".tmp", ".vite", ".vite-temp", ".vitest"})
_BUILD_MARKERS = ("CMakeCache.txt", "meson-private")  # such a build folder names the original sources by full path


Mask = Callable[[bytes], bytes | None]  # gives None for content with a secret that cannot be masked


@dataclass
class Extras:
    files: list[Path] = field(default_factory=list)  # and links
    environments: list[Path] = field(default_factory=list)
    node_modules: list[Path] = field(default_factory=list)
    cargo_targets: list[Path] = field(default_factory=list)
    left_out: list[Path] = field(default_factory=list)  # for their size
    unversioned: list[Path] = field(default_factory=list)  # all that is not among the project's own files


def survey(root: Path, *, can_mount: bool) -> Extras:
    extras, ignored = Extras(), []
    with suppress(OSError, UsageError):
        for entry in walk(root, MAX_WORKSPACE_ENTRIES):
            if not entry.left_out:
                continue
            path = root / entry.path
            extras.unversioned.append(path)
            if entry.left_out in (Reason.LINK_INSIDE, Reason.LINK_OUTSIDE, Reason.IGNORED, Reason.TOOL, Reason.SECRET):
                if is_environment(path):
                    extras.environments.append(path)
                elif path.name == "node_modules":
                    extras.node_modules.append(path)
                elif path.name == "target" and os.path.lexists(path.with_name("Cargo.toml")):
                    extras.cargo_targets.append(path)
                elif entry.left_out not in (Reason.TOOL, Reason.SECRET):
                    ignored.append(path)
    if not can_mount:
        ignored = [path for path in ignored if not any(os.path.lexists(path / name) for name in _BUILD_MARKERS)]
    bytes_left = MAX_BYTES
    for size, files, path in sorted(map(_measure, ignored)):
        if size > bytes_left or len(extras.files) + len(files) > MAX_FILES:
            extras.left_out.append(path)
        else:
            bytes_left -= size
            extras.files += filterfalse(_is_secret, files)
    return extras


def is_environment(path: Path) -> bool:
    return any(os.path.lexists(path / marker) for marker in ("pyvenv.cfg", "conda-meta"))


def borrowed(files: list[Path], root: Path, mask: Mask | None) -> Layout:
    """Times are kept, so that a build tool sees the project's files as newer than what was built before."""
    layout: Layout = {}
    for path in files:
        name = path.relative_to(root).as_posix()
        with suppress(OSError):
            if path.is_symlink():
                layout[name] = _relinked(path, root)
            elif mask is None:
                layout[name] = copy_of(path)
            else:
                masked = mask(path.read_bytes())
                if masked is not None:  # held in memory, since the user's file may gain a secret later
                    layout[name] = copy_of(path)._replace(content=masked)
    return layout


def needs_mask(path: Path, mask: Mask) -> bool:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_BYTES:
            data = path.read_bytes()
            return mask(data) != data
    return False


def lend_node_modules(original: Path, root: Path, *, can_mount: bool) -> tuple[Layout, list[Path]]:
    """Plans a folder of the copy's own, where tools can keep caches. Returns what it holds, and what it borrows.

    Links to the project's own packages lead to the candidate's.
    """
    if original.is_symlink() and original.resolve().name != "node_modules":
        return {}, []  # it may lead to any of the user's folders
    layout: Layout = {}
    packages = []
    for path in _packages(original):
        name = path.relative_to(original).as_posix()
        with suppress(OSError):
            if path.is_symlink():
                layout[name] = _relinked(path, root)
            elif path.is_file():
                layout[name] = copy_of(path)
            elif can_mount:
                packages.append(path)
            else:
                layout[name] = Link(str(path))
    if not can_mount:
        return layout, [original]
    if len(packages) > MAX_MOUNTS:  # a few packages hold most of the bulk, so the rest are quick to copy
        contents = {package: list(_all_within(package)) for package in packages}
        packages.sort(key=lambda package: sum(map(_cost_of_copying, contents[package])), reverse=True)
        for package in packages[MAX_MOUNTS:]:
            layout |= _copies_of(contents[package], f"{original}/")
    return layout, packages[:MAX_MOUNTS]


def _cost_of_copying(entry: os.DirEntry[str]) -> int:
    with suppress(OSError):
        return entry.stat(follow_symlinks=False).st_size + _BYTES_PER_FILE
    return 0


def _all_within(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _all_within(entry.path)
            else:
                yield entry


def _copies_of(entries: list[os.DirEntry[str]], prefix: str) -> Layout:
    layout: Layout = {}
    for entry in entries:
        key = entry.path.removeprefix(prefix)
        with suppress(OSError):
            if entry.is_symlink():
                layout[key] = Link(str(Path(entry).readlink()))
            elif entry.is_file():
                layout[key] = copy_of(Path(entry))
    return layout


def linked_packages(node_modules: Path) -> list[Path]:
    """Those that `npm link` or a `file:` dependency leaves outside it."""
    inside = node_modules.resolve()
    links = [path for path in _packages(node_modules) if path.is_symlink() and os.path.isfile(path / "package.json")]  # noqa: PTH113
    return [path for path in links if not path.resolve().is_relative_to(inside)]


def _packages(node_modules: Path) -> Iterator[Path]:
    for path in children(node_modules):
        if (path.name.startswith("@") or path.name == ".bin") and not path.is_symlink():
            yield from children(path)
        elif path.name not in NODE_CACHES:
            yield path


def _relinked(link: Path, root: Path) -> Link:
    target = Path(os.path.realpath(link))
    return Link(os.path.relpath(target, link.parent) if target.is_relative_to(root) else str(target))


def _is_secret(path: Path) -> bool:
    """The walk has judged its name. That leaves where a link leads, and keys in a file of local settings."""
    if path.is_symlink():
        target = Path(os.path.realpath(path))
        return is_secret_name(target.name) or any(is_secret_name(part, is_folder=True) for part in target.parts)
    with suppress(OSError):
        return path.stat().st_size <= _LONGEST_SETTINGS and holds_secret(path.read_text("utf-8", "replace"))
    return False


def _measure(path: Path) -> tuple[int, list[Path], Path]:
    size, files = 0, []
    try:
        for file in _files(path):
            size += file.lstat().st_size
            files.append(file)
            if size > MAX_BYTES or len(files) > MAX_FILES:
                break
    except UsageError:
        size = MAX_BYTES + 1
    except OSError:
        pass
    return size, files, path


def _files(path: Path) -> Iterator[Path]:
    if path.is_symlink() or path.is_file():
        if path.suffix != ".pyc":
            yield path
    elif path.is_dir():
        for entry in walk(path):
            if entry.left_out in (None, Reason.IGNORED, Reason.LINK_INSIDE, Reason.LINK_OUTSIDE):
                yield from _files(path / entry.path)
