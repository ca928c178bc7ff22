import asyncio
import json
import os

import pytest

from crossfire.domain.errors import UsageError
from crossfire.domain.events import Notice, RunStarted, Status, to_json
from crossfire.domain.spec import RunSpec, Setup
from crossfire.store.journal import JournalFile, read_journal

SPEC = RunSpec(format="refine", title="A toast", options={}, setup=Setup(roster={}))
STARTED = RunStarted(at=5.0, crossfire_version="1", spec=SPEC)
NOTICE = Notice(message="one\u2028two\x85three\r\nfour 🚢")


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "events.jsonl", STARTED, NOTICE)


def write(path, *events):
    journal = JournalFile(path)
    for event in events:
        journal.append(event)
    journal.close()
    return path


def test_a_torn_last_line_is_no_record_and_the_writer_cuts_it_off(path):
    whole = path.read_bytes()
    assert read_journal(path)[0] == [STARTED, NOTICE]
    for end in range(whole.index(b"\n") + 1, len(whole)):
        path.write_bytes(whole[:end])
        assert read_journal(path)[0] == [STARTED]
        assert path.read_bytes() == whole[:end]
        assert write(path, NOTICE).read_bytes() == whole


def test_events_and_fields_of_a_later_version_are_skipped(path):
    path.write_bytes(path.read_bytes() + b'{"event": "novelty"}\n{"event": "status", "message": "m", "mood": 1}\n')
    assert read_journal(path)[0] == [STARTED, NOTICE, Status(message="m")]


@pytest.mark.parametrize(
    "line",
    [
        b"{torn",
        b"\xff\xfe",
        b"\0\0\0",
        b"[]",
        b"7",
        b'{"event": "notice"}',
        b'{"event": "call_finished", "call": 9, "charge": {}}',
        pytest.param(b"[" * 100_000, id="deep"),
    ],
)
def test_damage_is_named_by_its_line(path, line):
    path.write_bytes(path.read_bytes() + line + b"\n")
    with pytest.raises(UsageError, match=r"(?s)damaged at line 3.*keep lines 1 to 2"):
        read_journal(path)


@pytest.mark.parametrize(
    ("first", "words"),
    [
        ("", "is empty"),
        (json.dumps(to_json(NOTICE)) + "\n", "(?s)line 1,.*Start a new run"),
        (json.dumps(to_json(STARTED) | {"schema_version": 99}) + "\n", "newer Crossfire"),
    ],
)
def test_a_journal_that_does_not_begin_as_one(path, first, words):
    path.write_text(first)
    with pytest.raises(UsageError, match=words):
        read_journal(path)


def test_steps_that_end_together_share_a_sync_and_none_returns_unsynced(path, monkeypatch):
    journal, synced = JournalFile(path), []
    monkeypatch.setattr(os, "fsync", lambda _: synced.append(path.stat().st_size))

    async def step():
        journal.append(NOTICE)
        written = path.stat().st_size
        await journal.sync()
        return synced[-1] >= written

    async def steps():
        return [*await asyncio.gather(*(step() for _ in range(20))), await step()]

    assert all(asyncio.run(steps()))
    assert len(synced) == 3  # the first step's, one for the other nineteen, and the late one's
    journal.close()
