"""Small projects on disk, and a checker that records what it is given."""

import asyncio
import os
import subprocess
import tempfile
from pathlib import Path

from crossfire.domain.results import CheckReport, WorkspaceSpec
from crossfire.workspace import Snapshot, Workbench
from crossfire.workspace.check.folder import Folder
from crossfire.workspace.check.layout import File, Link, laid_over


def write(root, files):
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def git(root, *arguments):
    who = ("-c", "user.name=Tess", "-c", "user.email=tess@example.org")
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(["git", *who, *arguments], cwd=root, env=env, check=True, capture_output=True).stdout.decode()


def commit(root, files, message="Work"):
    """None deletes a file."""
    write(root, {name: content for name, content in files.items() if content is not None})
    for name in (name for name, content in files.items() if content is None):
        (root / name).unlink()
    git(root, "add", "-A")
    git(root, "commit", "--allow-empty", "-m", message)
    return root


def branched(root, before, after, message="Work"):
    """A repository whose branch `work` makes this change to `main`."""
    git(write(root, {}), "init", "-b", "main")
    git(commit(root, before, "Start"), "switch", "-c", "work")
    return commit(root, after, message)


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

    def close(self):
        pass

    async def run(self, files):
        await asyncio.sleep(0.01)
        with tempfile.TemporaryDirectory() as folder:
            project = {path: File(stored, stored.mode) for path, stored in files.manifest.files.items()}
            for path, target in files.manifest.links.items():
                project[path] = Link(os.path.relpath(f"/{target}", Path("/", path).parent))
            Folder(Path(folder)).reset(laid_over(project, files.changes), files.read)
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

    def try_out(self, reply, shown_whole=None, may_cut=False):
        return asyncio.run(self.workbench.try_out(reply, shown_whole, may_cut))
