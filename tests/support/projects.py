"""Small projects on disk, and a checker that records what it is given."""

import asyncio
import tempfile
from pathlib import Path

from crossfire.domain.results import CheckReport, WorkspaceSpec
from crossfire.tools.workspace import Snapshot, Workbench


def write(root, files):
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def contents(root):
    paths = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def block(path, body="", action=""):
    return f'```path="{path}" {action}\n{body}```\n'


def edit(path, old, new):
    return block(path, f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n", "edit")


class RecordingChecker:
    def __init__(self):
        self.seen = []

    async def run(self, fill):
        await asyncio.sleep(0.01)
        with tempfile.TemporaryDirectory() as folder:
            fill(Path(folder))
            self.seen.append(contents(Path(folder)))
        return CheckReport(command="check", passed=True, exit_code=0, seconds=0, output="")


class Project:
    def __init__(self, folder, files, task="Mend it.", context=(), **spec):
        self.root, self.run_dir = write(folder / "project", files), folder / "run"
        self.told = []
        snapshot = Snapshot.take(self.root, warn=self.told.append, say=self.told.append)
        self.documents = snapshot.documents(context)
        snapshot.freeze(self.run_dir)
        self.checker = RecordingChecker() if "verify" in spec else None
        self.workbench = Workbench(self.run_dir, WorkspaceSpec(root=str(self.root), **spec), task, self.checker)

    def try_out(self, reply, shown_whole=None):
        return asyncio.run(self.workbench.try_out(reply, shown_whole))
