"""Every run of this user, in whatever folder, and a search over their tasks and results.

A short file names the places that hold runs. The index is only a cache of what is there, and may be deleted.
"""

import hashlib
import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from crossfire.domain.files import JOURNAL, is_run_folder, runs_dir, user_cache_dir, user_config_dir

INDEX = "history-1.sqlite"
_SCHEMA = """
    create table if not exists places (path text primary key, changed integer);
    create table if not exists runs (
        path text unique, id text, place text, size integer,
        started real, kind text, state text, cost real, title text);
    create index if not exists by_start on runs (started);
    create index if not exists by_id on runs (id);
    create index if not exists by_state on runs (state);
    create virtual table if not exists words using fts5 (text);
"""


class Summary(NamedTuple):
    started: float
    kind: str
    state: str  # empty for a folder that is no run, or none yet
    cost: float
    title: str
    text: str = ""  # that is searched


class Entry(NamedTuple):
    path: str
    id: str
    started: float
    kind: str
    state: str
    cost: float
    title: str


def id_of(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]


def remember_place(run: Path) -> None:
    """A run that cannot be noted is still a run."""
    run = run.resolve()
    place = str(run.parent if run.parent == runs_dir().resolve() else run)
    with suppress(OSError):
        if place.isprintable() and place not in _places():
            user_config_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
            with (user_config_dir() / "run-folders").open("a", encoding="utf-8") as listing:
                listing.write(f"{place}\n")


def _places() -> list[str]:
    try:
        return (user_config_dir() / "run-folders").read_text("utf-8", "replace").splitlines()
    except OSError:
        return []


class History:
    """Its methods block. A request costs time for each place and each unfinished run, but not for each run."""

    def __init__(self, summarize: Callable[[Path], Summary]) -> None:
        self._summarize = summarize

    def entries(self, query: str = "", limit: int = -1, offset: int = 0) -> list[Entry]:
        """The newest first. Each word of the query must begin a word of the task or the result."""
        words = " ".join(f'"{word}"*' for word in re.findall(r"\w+", query)[:20])
        wanted = "and rowid in (select rowid from words where words match :words)" if words else ""
        select = f"select {', '.join(Entry._fields)} from runs where state != '' {wanted} order by started desc"
        with self._fresh() as index:
            while True:
                rows = index.execute(f"{select} limit {limit:d} offset {offset:d}", {"words": words}).fetchall()
                if not sum(self._update(index, row[0]) for row in rows):
                    return [Entry(*row) for row in rows]

    def path_of(self, run_id: str) -> Path | None:
        with self._fresh() as index:
            row = index.execute("select path from runs where id = ? and state != ''", [run_id]).fetchone()
        return Path(row[0]) if row else None

    @contextmanager
    def _fresh(self) -> Iterator[sqlite3.Connection]:
        with closing(_open()) as index, index:
            known = dict(index.execute("select path, changed from places").fetchall())
            for place in dict.fromkeys([*_places(), str(runs_dir().resolve())]):
                _, changed = _stat(place)
                if changed != known.get(place) and place.isprintable():
                    self._scan(index, place)
                    index.execute("replace into places values (?, ?)", [place, changed])
            unfinished = "select path from runs where state < 'finished' or state > 'finished'"
            for (path,) in index.execute(unfinished).fetchall():
                self._update(index, path)
            yield index

    def _scan(self, index: sqlite3.Connection, place: str) -> None:
        found = (
            {place} if is_run_folder(Path(place)) else {str(each) for each in Path(place).glob("*") if each.is_dir()}
        )
        listed = {path for (path,) in index.execute("select path from runs where place = ?", [place])}
        for path in filter(str.isprintable, found - listed):
            index.execute(
                "insert or ignore into runs (path, id, place, state) values (?, ?, ?, '')",
                [path, id_of(Path(path)), place],
            )
        for path in listed - found:
            self._update(index, path)

    def _update(self, index: sqlite3.Connection, path: str) -> bool:
        """Whether anything has changed. A run that is said to be live may have died since."""
        row, size, state = index.execute("select rowid, size, state from runs where path = ?", [path]).fetchone()
        now, _ = _stat(f"{path}/{JOURNAL}")
        if now == size and state not in ("running", "paused") and now >= 0:
            return False
        index.execute("delete from words where rowid = ?", [row])
        if not Path(path).is_dir():
            index.execute("delete from runs where rowid = ?", [row])
            return True
        summary = self._summarize(Path(path)) if is_run_folder(Path(path)) else Summary(0, "", "", 0, "")
        index.execute(
            "update runs set (size, started, kind, state, cost, title) = (?, ?, ?, ?, ?, ?) where rowid = ?",
            [now, *summary[:5], row],
        )
        index.execute("insert into words (rowid, text) values (?, ?)", [row, summary.text])
        return bool(summary.state != state)


def _open() -> sqlite3.Connection:
    """A damaged index is begun anew. Where none can be kept, one in memory serves."""
    path = user_cache_dir() / INDEX
    for _ in range(2):
        with suppress(OSError, sqlite3.Error):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            return _with_schema(sqlite3.connect(path, timeout=120))
        with suppress(OSError):
            path.unlink()
    return _with_schema(sqlite3.connect(":memory:"))


def _with_schema(index: sqlite3.Connection) -> sqlite3.Connection:
    index.executescript(f"pragma synchronous = off; {_SCHEMA} begin immediate;")
    return index


def _stat(path: str) -> tuple[int, int]:
    """The size and the time of the last change; -1 if it has gone."""
    try:
        status = Path(path).stat()
    except OSError:
        return -1, -1
    return status.st_size, status.st_mtime_ns
