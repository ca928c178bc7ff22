"""Copies of a project that live in memory, for tests that need no real shell."""

import asyncio
import json

from crossfire.domain.copies import Changed, CommandRun
from crossfire.domain.events import fingerprint_of


class MemoryCopies:
    """`shell(command, files)` gives an exit code and an output, and may change `files`, which holds the whole copy."""

    def __init__(self, files=None, shell=lambda command, files: (0, ""), can_run=True, seconds=0.0):
        self.project, self.shell, self.can_run, self.seconds = dict(files or {}), shell, can_run, seconds
        self.trees = {"": {}}
        self.commands, self.repros, self.released = [], [], []

    def files(self, tree):
        return {path: text for path, text in (self.project | self.trees[tree]).items() if text is not None}

    def tree_of(self, files):
        paths = self.project.keys() | files.keys()
        changes = {path: files.get(path) for path in paths if files.get(path) != self.project.get(path)}
        tree = fingerprint_of([json.dumps(changes, sort_keys=True)]) if changes else ""
        self.trees[tree] = changes
        return tree

    def texts(self, tree):
        return self.trees[tree]

    def edit(self, tree, path, old, new):
        text = self.files(tree).get(path, "")
        if text.count(old) != 1:
            return Changed(tree, f"The text is not in {path} exactly once.", is_refused=True)
        return self.write(tree, path, text.replace(old, new))

    def write(self, tree, path, content):
        return Changed(self.tree_of(self.files(tree) | {path: content}), f"Changed {path}.")

    async def run(self, owner, tree, command):
        await asyncio.sleep(self.seconds)
        self.commands.append(command)
        files = self.files(tree)
        return self._ran(command, files), Changed(self.tree_of(files), "")

    async def release(self, owner):
        self.released.append(owner)

    async def reproduce(self, tree, command):
        self.repros.append((tree, command))
        return self._ran(command, self.files(tree))

    def _ran(self, command, files):
        exit_code, output = self.shell(command, files)
        return CommandRun(exit_code=exit_code, seconds=self.seconds, output=output)
