"""The variables and the home folder that a check is given: enough to find its tools, and no keys."""

import os
import re
from contextlib import suppress
from pathlib import Path

from crossfire.tools.verify.scratch import Scratch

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
        original, link = Path.home() / name, scratch.home / name
        with suppress(OSError):
            if original.exists() and link.resolve().is_relative_to(scratch.home):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(original)
                linked.append(original)
    return linked
