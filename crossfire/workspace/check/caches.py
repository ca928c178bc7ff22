"""Build caches: what is taken from the user's own, and what is kept of a run on the untouched project.

Only that run fills a cache for others, so no candidate can change what a later one is built from.
"""

import os
import re
import shlex
import sys
import time
import tomllib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from crossfire.documents.readers.extraction import MB
from crossfire.domain.files import home_dir
from crossfire.workspace.check.extras import NODE_CACHES
from crossfire.workspace.check.layout import File, Layout, copy_of, parent_of
from crossfire.workspace.check.scratch import HOME, TEMP, children

GO_CACHE = f"{HOME}/.cache/go-build"
MAX_GO_BYTES = 1000 * MB  # of the user's cache, the most recently used first
MAX_CARGO_BYTES = 4000 * MB
MAX_GO_MODULES = 5  # that are built beforehand
_GO_IDLE_NS = 2 * 3600 * 10**9  # Go renews the time of an entry that it uses, if that is over an hour old

_NODE = "|".join(map(re.escape, sorted(NODE_CACHES)))
_CACHE = re.compile(
    rf"{HOME}/(?:\.cache|Library/Caches)/|{TEMP}/(?:jest[^/]*|node-compile-cache)/"
    rf"|.*/(?:__pycache__/|\.mypy_cache/|\.ruff_cache/|node_modules/(?:{_NODE})/|\.eslintcache\Z|[^/]*\.tsbuildinfo\Z)"
)
_EMITTED = re.compile(r".*\.(?:[cm]?jsx?|d\.[cm]?ts|json)(?:\.map)?\Z")  # by the TypeScript compiler
_CARGO_UNIT = re.compile(r"(.+)-([0-9a-f]{16})")


def is_compiled(project: Collection[str]) -> bool:
    """Whether a cold cache costs so much that it is worth a run of its own to fill it."""
    return bool(_folders_with("go.mod", project) or _folders_with("Cargo.toml", project))


def build_command(project: Collection[str]) -> str:
    """Compiles the project with its tests, and runs none."""
    modules = _folders_with("go.mod", project)[:MAX_GO_MODULES]
    steps = [f"(cd ./{shlex.quote(folder)} && go test -exec=true ./...)" for folder in modules]
    if "Cargo.toml" in project:
        steps.append("cargo test --no-run --offline")
    return "; ".join(steps)


def from_go(project: Collection[str], most_bytes: int) -> Layout:
    """Copies of the user's entries, dated back so that `worth_keeping` can tell which ones the project uses."""
    if not _folders_with("go.mod", project):
        return {}
    entries = []
    for path in _go_cache().glob("[0-9a-f][0-9a-f]/*-[ad]"):
        with suppress(OSError):
            if path.is_file():
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
    layout: Layout = {}
    bytes_left, idle = min(most_bytes, MAX_GO_BYTES), time.time_ns() - _GO_IDLE_NS
    for _, size, path in sorted(entries, reverse=True):
        bytes_left -= size
        if bytes_left < 0:
            break
        layout[f"{GO_CACHE}/{path.parent.name}/{path.name}"] = File(path, time_ns=idle)
    return layout


def from_cargo(target: Path, place: str, most_bytes: int) -> Layout:
    """What the user has built of other people's crates. The project's own hold its secrets and its earlier versions."""
    layout: Layout = {}
    bytes_left, theirs = min(most_bytes, MAX_CARGO_BYTES), _fetched_crates(target.with_name("Cargo.lock"))
    if target.is_symlink():
        return layout
    for profile in sorted(deps.parent for deps in target.glob("*/deps")):  # debug comes before release
        units = filter(None, (_CARGO_UNIT.fullmatch(path.name) for path in children(profile / ".fingerprint")))
        wanted = {unit[2] for unit in units if unit[1] in theirs}
        files = [file for path in _outputs(profile, wanted) for file in _files_in(path)]
        with suppress(OSError):
            size = sum(file.stat().st_size for file in files)
            if size <= bytes_left:  # all or nothing, since Cargo does not miss a part of a build script's output
                layout |= {f"{place}/{file.relative_to(target)}": copy_of(file) for file in files}
                bytes_left -= size
    return layout


def worth_keeping(files: Collection[str], written: Collection[str], copy: str, project: Collection[str]) -> list[str]:
    """The caches among the `files` that a folder holds after a run, of which the run has `written` some.

    `copy` is the project's place in that folder, with a closing slash. All else goes, as with a fresh checkout.
    """
    targets = tuple(f"{copy}{folder}target/" for folder in _folders_with("Cargo.toml", project))
    # With its record of a build at hand, the compiler does not emit files again, even if they are missing.
    keeps_emitted = any(path.endswith(".tsbuildinfo") for path in written)

    def is_cache(path: str) -> bool:
        if path.startswith(targets):
            return True
        is_emitted = keeps_emitted and path.startswith(copy) and _EMITTED.match(path)
        return path in written and bool(is_emitted or _CACHE.match(path))

    return [path for path in files if is_cache(path) and path.removeprefix(copy) not in project]


def bytecode_of(deleted: Iterable[str], caches: Iterable[str]) -> list[str]:
    """Left in place, it would keep a deleted package importable."""
    modules = [path.removesuffix(".py") for path in deleted if path.endswith(".py")]
    stems = tuple(f"{parent_of(module)}/__pycache__/{module.rpartition('/')[2]}." for module in modules)
    return [path for path in caches if path.startswith(stems)]


def _folders_with(name: str, project: Collection[str]) -> list[str]:
    """Each with a closing slash, or empty for the top. The outermost come first."""
    found = [path.removesuffix(name) for path in project if path == name or path.endswith(f"/{name}")]
    return sorted(found, key=lambda folder: (folder.count("/"), folder))


def _go_cache() -> Path:
    if os.environ.get("GOCACHE", "").startswith("/"):
        return Path(os.environ["GOCACHE"])
    if sys.platform == "darwin":
        return home_dir() / "Library/Caches/go-build"
    return Path(os.environ.get("XDG_CACHE_HOME") or home_dir() / ".cache", "go-build")


def _fetched_crates(lock: Path) -> set[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        packages = tomllib.loads(lock.read_text("utf-8"))["package"]
        own = {package["name"] for package in packages if "source" not in package}
        return {package["name"] for package in packages} - own
    return set()


def _outputs(profile: Path, hashes: Collection[str]) -> Iterator[Path]:
    """Those of the units with these hashes, and those of no unit."""
    for folder in (profile / name for name in (".fingerprint", "build", "deps")):
        if not (profile.is_symlink() or folder.is_symlink()):
            for path in children(folder):
                unit = _CARGO_UNIT.match(path.name)
                if unit is None or unit[2] in hashes:
                    yield path


def _files_in(path: Path) -> Iterator[Path]:
    if path.is_symlink():
        return
    if path.is_file():
        yield path
    for child in children(path):
        yield from _files_in(child)
