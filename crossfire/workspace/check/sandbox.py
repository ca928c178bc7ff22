"""Bubblewrap: no network, no other processes, a read-only system, and the copy in the workspace's place."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from crossfire.documents.readers.folders import is_secret_name
from crossfire.domain.files import home_dir, user_config_dir
from crossfire.workspace.check.extras import caches_in
from crossfire.workspace.check.scratch import Scratch, children

_ISOLATION = "--ro-bind / / --dev /dev --proc /proc --unshare-all --cap-drop ALL --die-with-parent --new-session"
_TEMP = (Path("/tmp"), Path("/var/tmp"))
_SOCKETS = Path("/run")  # a socket can be reached through a read-only mount, Docker's and the desktop's among them
_SECRETS_IN_HOME = """
    .config/gh .config/gcloud .config/git/credentials .config/hub .config/op .config/rclone .config/sops .config/fish
    .config/pip .config/uv .config/pypoetry/auth.toml .config/containers .config/github-copilot .config/cursor
    .config/google-chrome .config/chromium .config/BraveSoftware .mozilla .thunderbird .pki .oci .terraform.d .pip
    .local/share/keyrings .local/share/uv/credentials .local/share/fish .cache/huggingface/token
    .cache/huggingface/stored_tokens .huggingface .cargo/credentials .cargo/credentials.toml .gem/credentials
    .m2/settings.xml .gradle/gradle.properties .claude .claude.json .codex .gemini .cursor .gitconfig .Xauthority
    .bashrc .bash_profile .profile .zshrc .zshenv .zprofile
"""


def unavailable_reason() -> str | None:
    """Why there can be no sandbox here, or None."""
    program = shutil.which("bwrap")
    if not program:
        return "bubblewrap is not installed"
    probe = [program, *_ISOLATION.split(), "--tmpfs", "/tmp", "/bin/sh", "-c", ":"]
    try:
        done = subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, env={}, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start ({type(error).__name__})"
    said = done.stderr.decode("utf-8", "replace").strip().partition("\n")[0] or f"exit {done.returncode}"
    return f"bubblewrap does not work here ({said})" if done.returncode else None


def wrapper(scratch: Scratch, *, place: Path, lent: Sequence[Path], needed: Iterable[Path]) -> list[str]:
    """The copy appears at `place`, with the `lent` folders of the original in it, read-only.

    `needed` are paths that must stay in sight even if they lie in a folder that the sandbox replaces.
    """
    arguments: list[str | Path] = [shutil.which("bwrap") or "bwrap", *_ISOLATION.split()]
    for folder in filter(_is_real_folder, (*_TEMP, _SOCKETS)):
        arguments += ["--tmpfs", folder]
    in_sight = sorted({top for path in needed for top in _replaced(path) if not top.is_relative_to(scratch.base)})
    for path in in_sight:
        arguments += ["--ro-bind-try", path, path]
    for path in _secrets(place):
        arguments += ["--tmpfs", path] if path.is_dir() else ["--dev-bind", os.devnull, path]
    arguments += ["--bind", scratch.copy, place]
    for path in lent:
        arguments += ["--ro-bind-try", path, path]
        for cache in caches_in(path):
            arguments += ["--tmpfs", cache]
    arguments += ["--bind", scratch.base, scratch.base, "--chdir", place]
    return list(map(str, arguments))


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _replaced(path: Path) -> Iterator[Path]:
    """In a temp folder, the whole subfolder that holds the path, since a program needs what lies around it."""
    for form in {Path(os.path.normpath(path)), Path(os.path.realpath(path))}:
        for temp in _TEMP:
            if temp in form.parents:
                yield temp / form.relative_to(temp).parts[0]
        if _SOCKETS in form.parents and os.path.isdir(form):  # noqa: PTH112 - never raises
            yield form


def _secrets(place: Path) -> list[Path]:
    """By name alone: those of the home, and such files as .env in the current folder and above the workspace."""
    home = home_dir()
    found = [user_config_dir(), *(home / name for name in _SECRETS_IN_HOME.split())]
    for folder in {home, Path(os.curdir), *place.parents} - set(_TEMP):
        found += [path for path in children(folder) if is_secret_name(path.name, is_folder=os.path.isdir(path))]  # noqa: PTH112
    real = {Path(os.path.realpath(path)) for path in found if os.path.exists(path)}  # noqa: PTH110
    return sorted(
        path
        for path in real
        if not place.is_relative_to(path) and real.isdisjoint(path.parents) and (path.is_dir() or path.is_file())
    )
