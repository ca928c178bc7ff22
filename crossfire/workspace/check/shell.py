"""Runs the commands that models write, each in a copy of the project with its secrets masked."""

import os
import shlex
import threading
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from crossfire.documents.readers.extraction import MB
from crossfire.domain.copies import CommandRun
from crossfire.domain.results import WorkspaceSpec
from crossfire.text.masks import Masks
from crossfire.workspace.check import caches
from crossfire.workspace.check.check_setup import CheckSetup
from crossfire.workspace.check.layout import Entry, File
from crossfire.workspace.check.limits import Limits, Watch
from crossfire.workspace.check.output import Ends, Output
from crossfire.workspace.check.pool import Copy, Pool
from crossfire.workspace.check.process import run_shell
from crossfire.workspace.check.repository import Origin, origin_of
from crossfire.workspace.check.sandbox import find_sandbox
from crossfire.workspace.check.scratch import SYSTEM_TEMP, TOP
from crossfire.workspace.check.scratch import TEMP as OWN_TEMP
from crossfire.workspace.check.slots import Slots
from crossfire.workspace.check.spool import Spool
from crossfire.workspace.check.touched import Ignored, Touched, read_touched
from crossfire.workspace.frozen import TEMP, FileStore, StoredFile, Tree
from crossfire.workspace.masked_copy import masked_content

__all__ = ["Limits", "Shell", "Touched"]

MAX_AT_ONCE = 3
MAX_COMMAND_BYTES = 100_000  # Linux starts no program with a longer argument than 128 KiB
_UNFIT = f"The command cannot start: it holds a NUL character, or more than {MAX_COMMAND_BYTES:,} bytes."
_NOT_STARTED = 126
_SYNTAX_ERROR = 2  # the shell's exit code, which other programs use too
_CHECK_MARGIN = 3  # a command may take this many times as long as the user's check
_GIT_SETTINGS = "[diff]\nrelative = true\n"  # the other tools' paths start at the workspace too
_MOST_LISTED_BYTES = 64 * MB


@dataclass
class _Owned:
    """An owner's copy, between two of its commands."""

    copy: Copy
    may_differ: set[str]  # the files that may not be as the untouched project has them
    staged: set[str] = field(default_factory=set)


class _Executed(NamedTuple):
    run: CommandRun
    written: set[str]  # relative to the copy's folder
    filled_the_disk: bool


class Shell:
    """It runs nothing outside a sandbox unless the spec says so. Where there is none, its methods raise NoSandbox.

    They raise Halt if the temp folder is full. Nothing is read or made before the first command.
    """

    def __init__(self, spec: WorkspaceSpec, store: FileStore, masks: Masks, limits: Limits | None = None) -> None:
        self._spec, self._store, self._masks, self._given_limits = spec, store, masks, limits
        self._slots = Slots(MAX_AT_ONCE, "command")
        self._starting = threading.Lock()
        self._pool: Pool | None = None
        self._spool = Spool()
        self._root: Path | None = None
        self._ignored = Ignored(None)
        self._owned: dict[str, _Owned] = {}
        self._turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._masked_files: dict[StoredFile, bytes | None] = {}

    @property
    def has_private_tmp(self) -> bool:
        """Otherwise a tree's files in /tmp are put in $TMPDIR. Blocks."""
        return self._spec.sandbox and find_sandbox().can_mount

    async def run(self, owner: str, tree: Tree, command: str) -> tuple[CommandRun, Touched]:
        """In the owner's copy, which is first brought to `tree`. Its other files stay until `release`."""
        turn = self._turns[owner]

        def work(stop: threading.Event) -> tuple[CommandRun, Touched]:
            pool = self._started(stop)
            with turn, pool.temp.halting_if_full():
                return self._run(pool, owner, tree, command, stop)

        return await self._slots.run(work)

    async def release(self, owner: str) -> None:
        owned = self._owned.pop(owner, None)
        if owned and self._pool:
            self._pool.give_back(owned.copy)

    async def reproduce(self, tree: Tree, command: str) -> CommandRun:
        """In a copy that holds `tree`, and nothing that another command has left."""

        def work(stop: threading.Event) -> CommandRun:
            with self._started(stop).borrowing(self._changes(tree), self._store.get) as copy:
                run = self._execute(copy, command, stop).run
                if run.exit_code == _SYNTAX_ERROR and not self._parses(copy, command, stop):
                    return run.model_copy(update={"exit_code": _NOT_STARTED})  # no fix could make it pass
                return run

        return await self._slots.run(work)

    def close(self) -> None:
        """Stops what runs, and deletes the copies. Blocks."""
        self._slots.close()
        if self._pool:
            self._pool.close()
        self._spool.close()

    def _run(
        self, pool: Pool, owner: str, tree: Tree, command: str, stop: threading.Event
    ) -> tuple[CommandRun, Touched]:
        changes = self._changes({path: stored for path, stored in tree.items() if not path.startswith(TEMP)})
        temporary = self._changes({path[len(TEMP) :]: stored for path, stored in tree.items() if path not in changes})
        temp_place = f"{SYSTEM_TEMP if self.has_private_tmp else OWN_TEMP}/"
        owned = self._owned.pop(owner, None)  # put back only once its state is known again
        if owned:
            try:
                self._bring(pool, owned, changes)
            except OSError:  # a command has wrecked its folder
                owned = None
        if not owned:
            owned = _Owned(pool.take(changes, self._store.get), set())
        copy, staged_before = owned.copy, owned.staged
        copy.folder.update({temp_place + path: file for path, file in temporary.items()}, self._store.get)
        run, written, filled_the_disk = self._execute(copy, command, stop)
        if filled_the_disk:  # all that it wrote is undone
            copy.folder.remove(written)
            restored = {path: entry for path, entry in copy.scratch.layout.items() if path in written}
            copy.folder.update(restored, self._store.get)
            owned.may_differ = {*changes, *(path for path in pool.project if pool.place + path in written)}
            self._owned[owner] = owned
            return run, Touched(staged=set(owned.staged), left_out=["What the command wrote was undone."])
        if f"{TOP}/.git/index" in written:
            owned.staged = self._staged(pool, copy, stop)
            written |= copy.scan()
        paths = {path.removeprefix(pool.place) for path in written if path.startswith(pool.place)}
        paths |= owned.staged - staged_before - changes.keys()
        own = {path for path in paths if path in changes or path in pool.project}
        touched = read_touched(copy.folder, pool.place, paths, own, set(owned.staged), self._ignored)
        for path, file in touched.files.items():
            if file:
                copy.folder.adopt(pool.place + path, File(*file))
        # Tools make folders of their own there, while a model's scripts lie at the top.
        in_temp = {path.removeprefix(temp_place) for path in written if path.startswith(temp_place)}
        in_temp = {path for path in in_temp if path in temporary or "/" not in path}
        scripts = read_touched(copy.folder, temp_place, in_temp, in_temp, set(), self._ignored)
        touched.files |= {TEMP + path: file for path, file in scripts.files.items()}
        owned.may_differ = own | changes.keys()
        self._owned[owner] = owned
        return run, touched

    def _bring(self, pool: Pool, owned: _Owned, changes: Mapping[str, File | None]) -> None:
        """Files get the present time, also those that change back, since the owner's caches stay."""
        wanted: dict[str, Entry | None] = {path: pool.project.get(path) for path in owned.may_differ}
        wanted.update(changes)
        owned.copy.restore_mounts()
        owned.copy.folder.update({pool.place + path: entry for path, entry in wanted.items()}, self._store.get)
        pool.uncover(owned.copy, changes)

    def _execute(self, copy: Copy, command: str, stop: threading.Event) -> _Executed:
        encoded = command.encode(errors="replace")  # JSON can hold half a surrogate pair
        if b"\0" in encoded or len(encoded) > MAX_COMMAND_BYTES:
            return _Executed(CommandRun(exit_code=_NOT_STARTED, seconds=0, output=_UNFIT), set(), False)
        limits, ends = self._limits(), Ends()
        watch = Watch(limits, copy.scratch.base, copy.folder, copy.launch.wrapper)
        passed = {name: os.environ[name] for name in self._spec.verify_env if name in os.environ}
        output = Output(ends.add, folders=copy.shown(self._root), masked=passed, hide=self._masks.hide)
        try:
            ended = run_shell(
                os.fsdecode(encoded),
                wrapper=copy.launch.wrapper,
                folder=copy.scratch.copy,
                env=copy.launch.env,
                limit=limits.seconds,
                stop=stop,
                shell=watch.shell,
                on_poll=watch.look,
                on_output=watch.counting(output.add),
            )
        finally:
            watch.end_strays()
        output.finish()
        written = copy.scan()
        watch.settle()
        stopped_by = watch.reached
        if ended.exit_code is None and not stopped_by:
            stopped_by = f"the time limit of {limits.seconds:g} s"
        exit_code = None if stopped_by else ended.exit_code
        run = CommandRun(
            exit_code=exit_code, seconds=round(ended.seconds, 3), output=ends.text(), stopped_by=stopped_by
        )
        return _Executed(run, written, watch.filled_the_disk)

    def _parses(self, copy: Copy, command: str, stop: threading.Event) -> bool:
        """Bash, which the command may have told to take extended patterns, reads it without running it."""
        reading = f'"${{BASH:-/bin/sh}}" ${{BASH:+-O extglob}} -n -c {shlex.quote(command)}'
        return self._execute(copy, reading, stop).run.exit_code != _SYNTAX_ERROR

    def _staged(self, pool: Pool, copy: Copy, stop: threading.Event) -> set[str]:
        listing = bytearray()

        def add(chunk: bytes) -> None:
            if len(listing) < _MOST_LISTED_BYTES:
                listing.extend(chunk)

        copy.restore_mounts()
        copy.git("ls-files -z", stop, add)
        paths = os.fsdecode(bytes(listing)).split("\0")[:-1]
        return {path for path in paths if path not in pool.project and copy.folder.status(pool.place + path)}

    def _limits(self) -> Limits:
        if self._given_limits:
            return self._given_limits
        usual = Limits()
        needed = min(self._store.baseline_seconds() * _CHECK_MARGIN, self._spec.verify_timeout)
        return replace(usual, seconds=max(usual.seconds, round(needed)))

    def _changes(self, tree: Tree) -> dict[str, File | None]:
        changes: dict[str, File | None] = {}
        for path, stored in tree.items():
            if stored and stored not in self._masked_files:
                self._masked_files[stored] = masked_content(self._store.get(stored), self._masks)
            content = self._masked_files[stored] if stored else None
            changes[path] = File(content, stored.mode) if stored and content is not None else None
        return changes

    def _started(self, stop: threading.Event) -> Pool:
        with self._starting:
            if self._pool is None:
                self._pool = self._new_pool()
            pool = self._pool
            if pool.is_compiled and not pool.is_warm:
                with pool.borrowing({}, self._store.get, with_users_caches=True) as copy:
                    written = self._execute(copy, caches.build_command(pool.project), stop).written
                    if not stop.is_set():
                        pool.keep_caches(copy, written)
            return pool

    def _new_pool(self) -> Pool:
        spec = self._spec.model_copy(update={"verify_env": ()})
        setup = CheckSetup(spec, find_sandbox() if spec.sandbox else None, partial(masked_content, masks=self._masks))
        self._root, self._ignored = setup.root, Ignored(setup.root)
        manifest = self._store.manifest(is_required=bool(spec.root))
        files = self._spool.fill(manifest.late, partial(masked_content, masks=self._masks))
        for path, stored in manifest.frozen.items():
            data = self._store.get(stored)
            masked = None if path in manifest.left_out else masked_content(data, self._masks)
            if masked is not None:
                files[path] = File(stored if masked == data else masked, stored.mode)
        origin = (origin_of(setup.root) if setup.root else None) or Origin()
        return Pool(setup, manifest, files, self._store.get, origin._replace(distance=0), _GIT_SETTINGS)
