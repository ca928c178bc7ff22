"""Small projects for the check to run on, and the two ways of running it."""

import sys
import venv
from pathlib import Path

import pytest

from crossfire.workspace import Snapshot
from crossfire.workspace.check import File, Files, NoSandbox, find_sandbox
from crossfire.workspace.frozen import FileStore

WRONG, RIGHT = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
SOURCES = {
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n',
    "src/calc/__init__.py": WRONG,
    "tests/check.py": "from calc import add\nassert add(2, 3) == 5, f'the sum is {add(2, 3)}'\n",
}


def require_sandbox():
    try:
        find_sandbox()
    except NoSandbox as error:
        pytest.skip(error.explanation)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


def candidate(files):
    return Files(changes={name: None if text is None else File(text.encode()) for name, text in files.items()})


def frozen(root, run_dir, changes=None):
    Snapshot.take(root, warn=print, say=print).freeze(run_dir)
    store = FileStore(run_dir)
    return Files(store.manifest(), candidate(changes or {}).changes, store.get)


def environment(folder, *, editable=None):
    """A real virtual environment with a package `runner` and its script, and what `pip install -e` leaves."""
    venv.create(folder, symlinks=True)
    site = folder / "lib" / f"python{sys.version_info.major}.{sys.version_info.minor}" / "site-packages"
    write(site, {"runner/__init__.py": "from runpy import run_path\n", "calc-1.dist-info/RECORD": ""})
    if editable:
        write(site, {"__editable__.calc-1.pth": f"{editable}/src\n"})
    write(folder, {"bin/runner": f"#!{folder}/bin/python\nimport runner\nrunner.run_path('tests/check.py')\n"})
    (folder / "bin/runner").chmod(0o755)
    return site


def contents(folder):
    return {
        path: (path.lstat().st_mode, path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes())
        for path in Path(folder).rglob("*")
    }
