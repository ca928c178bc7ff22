"""Linux: an empty file system, into which only what is readable is mounted. No network and no other processes."""

import os
from dataclasses import dataclass
from pathlib import Path

from crossfire.domain.files import home_dir
from crossfire.workspace.check.layout import Directory, File
from crossfire.workspace.check.sandbox.access import Access, existing
from crossfire.workspace.check.scratch import Scratch

_ISOLATION = "--unshare-all --cap-drop ALL --die-with-parent --new-session --as-pid-1 --dev /dev --proc /proc"
# When this first process ends, the kernel ends all others, and bubblewrap returns only after that. So nothing writes to
# the copy once a command is over.
_INIT = ("/bin/sh", "-c", 'exec 4>&2 2>/dev/null; (exec "$@" 2>&4 4>&-); exit', "sh")
_SYSTEM = """
    /usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /sys /nix/store /gnu/store /run/current-system
    /var/cache/fontconfig /var/lib/ca-certificates /var/lib/gems /var/lib/texmf
"""
_TEMP = Path("/tmp")


@dataclass(frozen=True)
class Bubblewrap:
    program: str
    name = "bubblewrap"
    can_mount = True

    @property
    def system(self) -> list[Path]:
        return existing(_SYSTEM)

    def wrapper(self, access: Access) -> list[str]:
        scratch, home = access.scratch, home_dir()
        arguments: list[str | Path] = [self.program, *_ISOLATION.split()]
        private = [_TEMP, Path("/var/tmp")]
        if os.path.isdir(home) and home != home.parent:  # noqa: PTH112 - never raises
            private.append(home.resolve())  # Java looks its home up in the user database, and writes there
        for folder in sorted(set(private)):
            arguments += ["--bind", scratch.system_temp, folder] if folder == _TEMP else ["--tmpfs", folder]

        for path, is_readable in access.rules.items():
            arguments += ["--ro-bind-try", path, path] if is_readable else _cover(path, scratch)
        for link, target in _links_to([home, *access.readable]).items():
            if not (access.shows(link) or access.is_in_workspace(link) or link in private):
                arguments += ["--symlink", target, link]

        place = access.workspace or scratch.copy
        arguments += _repository_above(access)
        arguments += ["--bind", scratch.copy, place]
        for lent in access.lent:
            arguments += ["--ro-bind-try", lent, lent]
        lent_paths = set(access.lent)
        for path in sorted(access.hidden):
            if not lent_paths.isdisjoint(path.parents):
                arguments += _cover(path, scratch)
        arguments += ["--bind", scratch.base, scratch.base, "--remount-ro", "/", "--chdir", place]
        return [*map(str, arguments), *_INIT]


def _repository_above(access: Access) -> list[str | Path]:
    """For a workspace that is a subfolder: the copy's own .git, in the place of the user's."""
    scratch, depth = access.scratch, access.scratch.prefix.count("/")
    if not (access.workspace and 0 < depth <= len(access.workspace.parents)) or scratch.is_free(scratch.top / ".git"):
        return []
    place = access.workspace.parents[depth - 1] / ".git"
    if access.shows(place.parent) and not os.path.isdir(place):  # noqa: PTH112 - a folder cannot be mounted on a file
        return []
    scratch.add_mount(scratch.top / ".git", Directory())
    return ["--bind", scratch.top / ".git", place]


def _cover(path: Path, scratch: Scratch) -> list[str | Path]:
    if os.path.isdir(path):  # noqa: PTH112 - never raises
        return ["--tmpfs", path]
    if not os.path.exists(path):  # noqa: PTH110
        return []
    if path.name == "settings.xml":  # Maven does not start if it is empty
        blank = scratch.base / path.name
        scratch.add_mount(blank, File(b"<settings/>\n"))
        return ["--ro-bind", blank, path]
    return ["--dev-bind", os.devnull, path]


def _links_to(paths: list[Path]) -> dict[Path, Path]:
    """Every link that is followed on the way to these paths, with its target as it is written."""
    links: dict[Path, Path] = {}
    seen: set[Path] = set()
    waiting = list(paths)
    while waiting:
        path = waiting.pop()
        if path in seen:
            continue
        seen.add(path)
        waiting.append(path.parent)
        if os.path.islink(path):  # noqa: PTH114 - never raises
            link = Path(os.path.realpath(path.parent), path.name)
            links[link] = link.readlink()
            waiting.append(link.parent / links[link])
    return links
