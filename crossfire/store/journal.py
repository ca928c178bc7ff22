"""`events.jsonl`: append-only, one event a line. A record exists once its newline does."""

import asyncio
import json
import os
from collections.abc import Iterator
from pathlib import Path

from crossfire.domain import events
from crossfire.domain.errors import UsageError
from crossfire.domain.events import Event, from_json, to_json
from crossfire.domain.state import RunState
from crossfire.store.upgrade import JournalUpgrade, Line, version_line


class JournalFile:
    """The writer. Only the holder of the run's lock may have one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("a+b", buffering=0)
        self._file.seek(0)
        content = self._file.readall()
        whole_lines = content[: content.rfind(b"\n") + 1]  # a crash may have torn the last line
        self._file.truncate(len(whole_lines))
        self._version_line = version_line(whole_lines)
        self._written, self._synced, self._syncing = 0, -1, asyncio.Lock()

    @property
    def is_in_place(self) -> bool:
        """A file that was deleted or moved still takes what is written."""
        try:
            return os.path.samestat(os.fstat(self._file.fileno()), self._path.stat())
        except OSError:
            return False

    def append(self, event: Event) -> None:
        if self._version_line:
            self._write(self._version_line)
            self._version_line = None
        self._write(to_json(event))

    def _write(self, line: Line) -> None:
        data = memoryview(json.dumps(line, ensure_ascii=False).encode(errors="replace") + b"\n")
        while data:
            data = data[self._file.write(data) :]
        self._written += 1

    async def sync(self) -> None:
        """Steps that end together share one sync."""
        wanted = self._written
        async with self._syncing:
            if self._synced < wanted:
                written = self._written
                await asyncio.to_thread(os.fsync, self._file.fileno())
                self._synced = written

    def close(self) -> None:
        self._file.close()


def replay_journal(path: Path) -> Iterator[tuple[Event, RunState]]:
    """Each event with the state that includes it. Needs no lock, and changes nothing. Raises UsageError."""
    try:
        lines = path.read_bytes().split(b"\n")[:-1]
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if not lines:
        raise UsageError(f"{path} is empty: the run ended before it began. Start a new one.")
    state, upgrade = None, JournalUpgrade()
    for number, line in enumerate(lines, 1):
        try:
            found = _read_line(path, line, upgrade)
            if state is None and not (found and isinstance(found[0], events.RunStarted)):
                raise ValueError("the first event is not run_started")
            for event in found:
                if isinstance(event, events.RunStarted):
                    state = RunState(event)
                else:
                    assert state
                    state.apply(event)
                yield event, state
        except (ValueError, LookupError, TypeError, RecursionError):
            remedy = f"To go on from before the damage, copy the run folder and keep lines 1 to {number - 1} there."
            if state is None:
                remedy = "That line holds the run's settings, so it cannot go on. Start a new run."
            raise UsageError(f"{path} is damaged at line {number}, and was left as it is.\n{remedy}") from None


def read_journal(path: Path) -> tuple[list[Event], RunState]:
    steps = list(replay_journal(path))
    return [event for event, _ in steps], steps[-1][1]


def _read_line(path: Path, line: bytes, upgrade: JournalUpgrade) -> list[Event]:
    """Events that this version does not know are left out."""
    if not line.strip():
        return []
    data = json.loads(line)
    if data["event"] == events.RunStarted.name and data["schema_version"] > events.SCHEMA_VERSION:
        raise UsageError(f"{path} was written by a newer Crossfire. Upgrade to read it.")
    found = [from_json(upgraded) for upgraded in upgrade.upgraded(data)]
    return [event for event in found if event is not None]
