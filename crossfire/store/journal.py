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


class JournalFile:
    """The writer. Only the holder of the run's lock may have one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("a+b", buffering=0)
        self._file.seek(0)
        self._file.truncate(self._file.readall().rfind(b"\n") + 1)  # a crash may have torn the last line
        self._written, self._synced, self._syncing = 0, -1, asyncio.Lock()

    @property
    def is_in_place(self) -> bool:
        """A file that was deleted or moved still takes what is written."""
        try:
            return os.path.samestat(os.fstat(self._file.fileno()), self._path.stat())
        except OSError:
            return False

    def append(self, event: Event) -> None:
        data = memoryview(json.dumps(to_json(event), ensure_ascii=False).encode(errors="replace") + b"\n")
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
    state = None
    for number, line in enumerate(lines, 1):
        try:
            event = _read_line(path, line)
            if state is None:
                if not isinstance(event, events.RunStarted):
                    raise ValueError("the first event is not run_started")
                state = RunState(event)
            elif event:
                state.apply(event)
        except (ValueError, LookupError, TypeError, RecursionError):
            remedy = f"To go on from before the damage, copy the run folder and keep lines 1 to {number - 1} there."
            if state is None:
                remedy = "That line holds the run's settings, so it cannot go on. Start a new run."
            raise UsageError(f"{path} is damaged at line {number}, and was left as it is.\n{remedy}") from None
        if event:
            yield event, state


def read_journal(path: Path) -> tuple[list[Event], RunState]:
    steps = list(replay_journal(path))
    return [event for event, _ in steps], steps[-1][1]


def _read_line(path: Path, line: bytes) -> Event | None:
    if not line.strip():
        return None
    data = json.loads(line)
    if data["event"] == events.RunStarted.name and data["schema_version"] > events.SCHEMA_VERSION:
        raise UsageError(f"{path} was written by a newer Crossfire. Upgrade to read it.")
    return from_json(data)
