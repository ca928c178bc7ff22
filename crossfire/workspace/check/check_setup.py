"""Sets up a check's copy, home and variables, so that it finds its tools, gets no keys and tests the candidate."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crossfire.domain.files import home_dir
from crossfire.domain.results import WorkspaceSpec
from crossfire.workspace.check import environments, extras, sandbox
from crossfire.workspace.check.scratch import Scratch

_ALLOWED = """
    PATH LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES TZ USER LOGNAME LD_LIBRARY_PATH DYLD_LIBRARY_PATH
    LIBRARY_PATH CPATH PKG_CONFIG_PATH CC CXX SDKROOT DEVELOPER_DIR SSL_CERT_FILE SSL_CERT_DIR
    PYTHONPATH PYTHONUSERBASE PYENV_ROOT PYENV_VERSION CONDA_PREFIX UV_PYTHON_INSTALL_DIR
    CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOROOT GOPATH GOMODCACHE NVM_DIR NODE_PATH VOLTA_HOME PNPM_HOME
    JAVA_HOME DOTNET_ROOT GEM_HOME GEM_PATH RBENV_ROOT RBENV_VERSION ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR
"""
# Version managers and package stores look for these under $HOME.
_TOOLCHAINS = """
    .pyenv .cargo .rustup .nvm .volta .bun .rbenv .rvm .gem .asdf .tool-versions .sdkman .ghcup .opam go/pkg/mod go/bin
    .m2/repository .nuget/packages .local/bin .local/lib .local/share/uv/python .local/share/mise .config/mise
    .cache/ms-playwright .cache/node/corepack Library/Python
"""
_IN_HOME = re.compile(r"""(?:~|\$HOME|\$\{HOME\})"?/([^\s"';&|<>():]+)""")

_USUAL_NAMES = (".venv", "venv", "env")
_PRINT_SITES = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')"


def inherited() -> dict[str, str]:
    return {"PATH": os.defpath} | {name: os.environ[name] for name in _ALLOWED.split() if name in os.environ}


def private(scratch: Scratch) -> dict[str, str]:
    return {
        "HOME": str(scratch.home),
        "XDG_CACHE_HOME": str(scratch.home / ".cache"),
        **dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(scratch.temp)),
        "TERM": "dumb",
        "NO_COLOR": "1",
        "CI": "1",  # test runners that would watch for changes run once
        "GIT_CEILING_DIRECTORIES": str(scratch.base),
        "UV_NO_SYNC": "1",  # or `uv run` would point the user's environment at the copy
        "PYTHONDONTWRITEBYTECODE": "1",  # or bytecode would land in the user's environment, through its links
        "PYTHONUNBUFFERED": "1",  # so that a check that is stopped has shown how far it got
    }


def link_toolchains(scratch: Scratch, command: str) -> list[Path]:
    """Links the toolchains of the user's home, and what the command names there. Returns what was linked."""
    linked = []
    for name in sorted({*_TOOLCHAINS.split(), *map(os.path.normpath, _IN_HOME.findall(command))}):
        original, link = home_dir() / name, scratch.home / name
        with suppress(OSError):
            if original.exists() and link.resolve().is_relative_to(scratch.home):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(original)
                linked.append(original)
    return linked


class Launch(NamedTuple):
    command: str
    wrapper: list[str]
    env: dict[str, str]


class CheckSetup:
    """Surveys the live workspace once, and then prepares any number of copies."""

    def __init__(self, spec: WorkspaceSpec, *, sandboxed: bool) -> None:
        self._spec, self._sandboxed, self._command = spec, sandboxed, spec.verify or ""
        self.root = Path(spec.root).resolve() if spec.root and Path(spec.root).is_dir() else None
        self.passed = {name: os.environ[name] for name in spec.verify_env if name in os.environ}
        self._inherited = inherited()
        self._extras = extras.survey(self.root, sandboxed=sandboxed) if self.root else extras.Extras()
        self._active = self._active_environment()
        if self._active:
            self._inherited["PATH"] = f"{self._active / 'bin'}{os.pathsep}{self._inherited['PATH']}"
            if environments.is_virtual(self._active):
                self._inherited["VIRTUAL_ENV"] = self._inherited["UV_PROJECT_ENVIRONMENT"] = str(self._active)
        values = (self._inherited | self.passed).values()
        self._named = [*_paths_in(_words(self._command)), *_paths_in(values)]
        self._outside = [
            path for path in environments.venvs_of(self._named) if not (self.root and path.is_relative_to(self.root))
        ]

    def prepare(self, scratch: Scratch) -> Launch:
        linked = link_toolchains(scratch, self._command)
        # A workspace that has gone since the survey leaves nothing to lend, and no place to stand in.
        root = self.root if self.root and self.root.is_dir() else None
        lent = self._link_dependencies(root, scratch) if root else []
        wrapper = []
        if self._sandboxed:
            reached = (
                p for folder in self._outside + self._extras.environments for p in environments.outside_paths(folder)
            )
            links = filter(Path.is_symlink, self._extras.files)
            needed = [*self._named, *linked, *reached, *links]
            if root:
                needed.append(root)
            wrapper = sandbox.wrapper(scratch, place=root or scratch.copy, lent=lent, needed=needed)
        env = self._inherited | private(scratch) | self.passed
        translated = {name: scratch.translate(value) for name, value in env.items()}
        return Launch(scratch.translate(self._command), wrapper, translated)

    def notices(self) -> Iterator[str]:
        if not self.root:
            if self._spec.root:
                yield f"{self._spec.root} is gone, so the check runs without its environment and ignored files."
            return
        large = [str(path.relative_to(self.root)) for path in self._extras.left_out]
        if large:
            names = ", ".join(large[:5])
            if len(large) > 5:
                names += f" and {len(large) - 5} more"
            yield f"Ignored by git and too large to copy for each check, so left out: {names}."
        sites, is_virtual = self._sites(self.root)
        name = environments.stray_install(sites, self.root)
        if name:
            yield (
                f"The check's Python has {name} installed, but not as an editable install of this workspace, so it may "
                "test that copy and not the candidates. Run `pip install -e .` in the workspace."
            )
        elif not self._sandboxed and not is_virtual and environments.names_for(self.root, sites):
            yield (
                "The check's Python has an editable install of the workspace outside any virtual environment, so it "
                "may test the original and not the candidates. Use a virtual environment, or the sandbox."
            )

    def _active_environment(self) -> Path | None:
        """The workspace's own comes first: the one that is active may only be where Crossfire is installed."""
        own = [path for path in self._extras.environments if path.parent == self.root]
        variable = os.environ.get("VIRTUAL_ENV")
        active = Path(variable).resolve() if variable else None
        if active in own or not own:
            return active if active and active.is_dir() else None
        return next((path for name in _USUAL_NAMES for path in own if path.name == name), own[0])

    def _link_dependencies(self, root: Path, scratch: Scratch) -> list[Path]:
        """Returns the folders that the sandbox is to mount in it."""
        lent, twins = [], {}
        if not self._sandboxed:
            names = {
                path: environments.names_for(root, environments.site_folders(path))
                for path in self._outside + self._extras.environments
            }
            editable = [path for path in self._outside if names[path]]
            twins = {path: scratch.base / f"environment-{number}" for number, path in enumerate(editable)}
            scratch.moves = dict.fromkeys({str(root), str(self._spec.root)}.union(*names.values()), str(scratch.copy))
            scratch.moves[str(scratch.base)] = str(scratch.base)  # the temp folder may lie in the workspace
        for path in filter(Path.is_dir, self._extras.environments):
            place = scratch.free_path(path.relative_to(root))
            if not place:
                continue
            if self._sandboxed:
                lent.append(path)
            elif environments.is_virtual(path):
                twins[path] = place
            else:
                place.symlink_to(path)
        for path, twin in twins.items():
            scratch.moves |= dict.fromkeys((str(path), str(path.resolve())), str(twin))
        for path, twin in twins.items():
            environments.mirror(path, twin, scratch)
        for path in self._extras.node_modules:
            lent += extras.lend_node_modules(path, root, scratch, sandboxed=self._sandboxed)
        extras.copy_files(self._extras.files, root, scratch)
        return lent

    def _sites(self, root: Path) -> tuple[list[Path], bool]:
        """Where the check's Python finds packages, and whether that is a virtual environment."""
        words = _words(self._command)
        programs = [root / word for word in words if "/" in word]
        python = next((word for word in words if re.fullmatch(r"(?:/.*/)?python[\d.]*", word)), "python3")
        found = shutil.which(python, path=self._inherited["PATH"])
        if found:
            programs.append(Path(found))
        virtual = environments.venvs_of(programs)
        if virtual:
            return environments.site_folders(virtual[0]), True
        if found and any(path.exists() for path in (root / "pyproject.toml", root / "setup.py")):
            with suppress(OSError, subprocess.SubprocessError):
                env = self._inherited | {"HOME": str(home_dir()), "PYTHONDONTWRITEBYTECODE": "1"}
                said = subprocess.check_output(
                    [found, "-I", "-B", "-c", _PRINT_SITES],
                    stdin=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=env,
                    timeout=20,
                )
                return list(map(Path, os.fsdecode(said).splitlines())), False
        return [], False


def _words(command: str) -> list[str]:
    words = shlex.shlex(command, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    try:
        return list(words)
    except ValueError:  # sh will say what is wrong with it
        return command.split()


def _paths_in(texts: Iterable[str]) -> Iterator[Path]:
    """Full paths, also within a list of folders, an option's value or a nested command."""
    for text in texts:
        for part in dict.fromkeys([*re.split(r"[:=]", text), *re.split(r"""[\s:=,;'"()]""", text)]):
            if part.startswith("/") and os.path.lexists(part):
                yield Path(part)
