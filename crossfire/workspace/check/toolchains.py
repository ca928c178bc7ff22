"""Finds the programs that a check may start, with their libraries and package caches."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from crossfire.domain.files import home_dir

# Version managers and package stores look for these under $HOME.
_IN_HOME = """
    .pyenv .conda/envs .local/bin .local/lib .local/share/uv/python .local/share/uv/tools Library/Python
    .nvm .fnm .local/share/fnm .volta .bun .yarn/berry/cache .cache/node/corepack .cache/ms-playwright
    .cargo .rustup go/pkg/mod go/bin .sdkman .jenv .m2/repository .m2/wrapper .nuget/packages
    .rbenv .rvm .gem .ghcup .opam .asdf .tool-versions .local/share/mise .config/mise
"""
_NAMED_BY = """
    PYENV_ROOT CONDA_PREFIX UV_PYTHON_INSTALL_DIR CARGO_HOME RUSTUP_HOME GOROOT GOMODCACHE NVM_DIR VOLTA_HOME PNPM_HOME
    JAVA_HOME DOTNET_ROOT GEM_HOME GEM_PATH RBENV_ROOT ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR SDKROOT DEVELOPER_DIR
"""
_PARTS_NAMED_BY = {"GOPATH": ("pkg/mod", "bin"), "PYTHONUSERBASE": ("lib", "bin")}  # the rest is the user's own
VARIABLES = (*_NAMED_BY.split(), *_PARTS_NAMED_BY)

# What marks a folder as one installation of Python, conda, Node, Go, Rust, a JDK, Maven, Ruby, Homebrew or MacPorts.
_MARKERS = """
    pyvenv.cfg conda-meta lib/python3*/os.py lib/pypy3*/os.py include/node/node.h src/runtime/runtime.go lib/rustlib
    lib/jrt-fs.jar lib/tools.jar bin/m2.conf lib/ruby/gems Cellar libexec/macports
"""
_LIBRARIES = ("lib", "lib64", "libexec", "include")
_ABOVE_A_PROJECT = (
    "node_modules",
    ".python-version",
    ".nvmrc",
    ".node-version",
    ".tool-versions",
    "rust-toolchain.toml",
)


def in_home() -> list[Path]:
    return [home_dir() / name for name in _IN_HOME.split()]


def package_stores(env: Mapping[str, str]) -> dict[str, str]:
    """By their own paths, and not through a link in another home: build caches record where a package's source lies."""
    stores = {"CARGO_HOME": home_dir() / ".cargo"}
    if "GOPATH" not in env:
        stores["GOMODCACHE"] = home_dir() / "go/pkg/mod"
    return {name: str(folder) for name, folder in stores.items() if os.path.isdir(folder)}  # noqa: PTH112


def named_by(env: Mapping[str, str]) -> Iterator[Path]:
    for name in VARIABLES:
        for folder in folders_in(env.get(name, "")):
            yield from (folder / part for part in _PARTS_NAMED_BY.get(name, (".",)))


def above(root: Path) -> list[Path]:
    """What tools search a project's parent folders for."""
    return [folder / name for folder in root.parents for name in _ABOVE_A_PROJECT]


def folders_in(search_path: str) -> list[Path]:
    return [Path(folder) for folder in search_path.split(os.pathsep) if folder.startswith("/")]


def linked_programs(folders: Iterable[Path]) -> Iterator[Path]:
    """The programs in these folders that are installed elsewhere, as pipx and update-alternatives leave them."""
    for folder in {os.path.realpath(folder) for folder in folders}:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_symlink() and is_program(entry.path):
                    yield Path(entry.path)


def is_program(path: str | Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)  # noqa: PTH113 - never raises


def interpreter_of(script: Path) -> Path | None:
    with suppress(OSError), script.open("rb") as file:
        line = file.readline(256)
        if line.startswith(b"#!/") and b"\0" not in line:
            return Path(os.fsdecode(line[2:].split()[0]))
    return None


def installation_of(programs: Path) -> list[Path]:
    """What the programs of one `bin` folder need beside them."""
    prefix = programs.parent
    if programs.name not in ("bin", "sbin", "condabin") or prefix == home_dir():
        return []
    with suppress(OSError):
        if prefix.name != ".local" and any(any(prefix.glob(marker)) for marker in _MARKERS.split()):
            return [prefix]
    return [prefix / name for name in _LIBRARIES]
