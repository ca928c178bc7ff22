"""Puts stand-in agent programs into a folder for PATH, and reads their books."""

import json
import os
import shlex
import sys
import time
from pathlib import Path

from tests.support.agent_path import without_agents

NAMES = ("claude", "codex", "gemini", "cursor-agent", "replayed-claude-acp", "replayed-codex-acp")


class StandIns:
    def __init__(self, root):
        self.bin, self.books = root / "bin", root / "books"
        for folder in (self.bin, self.books / "sessions"):
            folder.mkdir(parents=True)
        self.path = os.pathsep.join([str(self.bin), without_agents("/usr/bin:/bin")])
        script = Path(__file__).with_name("stand_in.py")
        for name in NAMES:
            command = shlex.join(map(str, [sys.executable, "-I", "-S", "-X", "utf8", script, self.books, name]))
            (self.bin / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (self.bin / name).chmod(0o755)

    def log_out(self):
        (self.books / "logged-out").touch()

    def forget_sessions(self):
        for file in (self.books / "sessions").iterdir():
            file.unlink()

    def entries(self, key):
        """The key is "arguments" for each start, "prompt" for each turn, "received" for each line of JSON."""
        log = self.books / "log.jsonl"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [entry for entry in map(json.loads, lines) if key in entry]

    def all(self, key):
        return [entry[key] for entry in self.entries(key)]

    def survivors(self):
        return [pid for pid in {*self.all("pid"), *self.all("grandchild")} if _is_alive(pid)]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)


def _is_alive(pid):
    try:
        os.kill(pid, 0)
        return sys.platform != "linux" or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False
