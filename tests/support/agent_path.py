"""A PATH on which no real agent program can be found: one would spend its owner's account."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

REAL_PROGRAMS = ("claude", "codex", "gemini", "agent", "cursor-agent", "claude-agent-acp", "codex-acp")


def without_agents(path):
    """A folder that holds one gives way to a folder of links to everything else in it."""
    folders = [Path(folder) for folder in path.split(os.pathsep) if Path(folder).is_absolute()]
    return os.pathsep.join(str(_mirror(folder) if _holds_one(folder) else folder) for folder in folders)


def _holds_one(folder):
    return any(os.path.lexists(folder / name) for name in REAL_PROGRAMS)


@cache
def _mirror(folder):
    mirror = Path(tempfile.mkdtemp(prefix="crossfire-path-"))
    atexit.register(shutil.rmtree, mirror, ignore_errors=True)
    for entry in folder.iterdir():
        if entry.name not in REAL_PROGRAMS:
            (mirror / entry.name).symlink_to(entry)
    return mirror
