"""Makes the git repository of a copy. It holds the frozen files and none of the user's history or settings.

History can hold a secret that was deleted long ago, and whatever a command can read, it can print.
"""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crossfire.domain.errors import UsageError
from crossfire.workspace.check.layout import Directory, File, Layout, Link, Read, bytes_of, copy_of
from crossfire.workspace.git import Git

MAX_DISTANCE = 20_000  # commits since the nearest tag
_CONFIG = """\
[core]
repositoryformatversion = 0
filemode = true
compression = 1
[user]
name = Crossfire
email = crossfire@localhost
[gc]
auto = 0
[maintenance]
auto = false
"""
_AS_THEY_ARE = "* -text -eol -filter -ident -working-tree-encoding\n"  # the commit holds the bytes of the working tree


class Origin(NamedTuple):
    """The names that a copy takes over from the user's repository."""

    branch: str = "main"
    default_branch: str | None = None
    tag: str | None = None
    distance: int = 0  # as many empty commits follow the tag, so that tools work out the same version number


def origin_of(root: Path) -> Origin | None:
    """None if the workspace is in no repository."""
    try:
        git = Git(root)
        tag, distance = git.nearest_tag() or (None, 0)
        default = git.default_branch()
        return Origin(
            git.current_branch or git.head[:10],
            default.short_name if default else None,
            tag,
            min(distance, MAX_DISTANCE),
        )
    except UsageError:
        return None


def build(folder: Path, files: Mapping[str, File | Link], read: Read, origin: Origin, settings: str) -> Layout:
    """Builds it in an empty folder that no command can reach. Returns the layout of `.git`; none if git is missing."""
    program = shutil.which("git")
    if not program:
        return {}
    for name in ("objects", "refs", "info"):
        (folder / name).mkdir()
    (folder / "HEAD").write_bytes(os.fsencode(f"ref: refs/heads/{origin.branch}\n"))
    (folder / "config").write_text(_CONFIG + settings)
    (folder / "info/attributes").write_text(_AS_THEY_ARE)
    env = {"GIT_DIR": str(folder), "GIT_CONFIG_NOSYSTEM": "1", "HOME": str(folder)}
    quiet = subprocess.DEVNULL
    importing = subprocess.Popen([program, "fast-import", "--depth=0"], stdin=subprocess.PIPE, stderr=quiet, env=env)
    with suppress(BrokenPipeError), importing:
        assert importing.stdin
        importing.stdin.writelines(_stream(files, read, origin))
    if importing.returncode or subprocess.call([program, "read-tree", "HEAD"], stderr=quiet, env=env, cwd=folder):
        return {}
    paths = {f".git/{path.relative_to(folder)}": path for path in folder.rglob("*")}
    return {name: Directory() if path.is_dir() else copy_of(path) for name, path in paths.items()}


def exclusions(paths: Iterable[str], names: Iterable[str]) -> File:
    """For `info/exclude`: these very paths, and these names anywhere."""
    lines = ["/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in paths if "\n" not in path]
    return File(os.fsencode("".join(f"{line}\n" for line in (*sorted(names), *lines))))


def _stream(files: Mapping[str, File | Link], read: Read, origin: Origin) -> Iterator[bytes]:
    signature = f"Crossfire <crossfire@localhost> {int(time.time())} +0000"
    commit = os.fsencode(f"commit refs/heads/{origin.branch}\ncommitter {signature}\n") + _data(b"The project\n")
    yield commit
    for path, entry in files.items():
        if isinstance(entry, Link):
            mode, content = b"120000", os.fsencode(entry.target)
        else:
            assert not isinstance(entry.content, Path)
            mode = b"100755" if entry.mode & 0o100 else b"100644"
            content = bytes_of(entry.content, read)
        quoted = re.sub(rb'["\\\n]', lambda found: b"\\%03o" % found[0][0], os.fsencode(path))
        yield b'M %s inline "%s"\n' % (mode, quoted) + _data(content)
    if origin.tag:
        yield os.fsencode(f"tag {origin.tag}\nfrom refs/heads/{origin.branch}\ntagger {signature}\n") + _data(b"")
    yield commit * origin.distance
    if origin.default_branch and origin.default_branch != origin.branch:
        kind = "remotes" if origin.default_branch.startswith("origin/") else "heads"
        yield os.fsencode(f"reset refs/{kind}/{origin.default_branch}\nfrom refs/heads/{origin.branch}\n\n")


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)
