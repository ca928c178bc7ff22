"""Runs the check for each candidate under a time limit."""

import os
import shlex
import threading
from collections.abc import Callable
from functools import cached_property, partial

from crossfire.domain.results import CheckReport, WorkspaceSpec
from crossfire.workspace.check.check_setup import CheckSetup
from crossfire.workspace.check.disk_space import DiskWatch
from crossfire.workspace.check.hidden_paths import hidden_paths
from crossfire.workspace.check.layout import File, Files
from crossfire.workspace.check.output import Output, Telling
from crossfire.workspace.check.pool import Copy, Pool
from crossfire.workspace.check.process import run_shell
from crossfire.workspace.check.repository import origin_of
from crossfire.workspace.check.sandbox import find_sandbox
from crossfire.workspace.check.slots import Slots
from crossfire.workspace.check.spool import Spool

_PATHS_AT_ONCE = 100  # in one command line


class Checker:
    """It runs nothing outside a sandbox unless the spec says so. Where there is none, its methods raise NoSandbox."""

    def __init__(self, spec: WorkspaceSpec, hide: Callable[[str], str] = str) -> None:
        """`hide` masks the secrets in a check's output."""
        self._spec, self._hide = spec, hide
        self._spool = Spool()
        self._slots = Slots(spec.verify_jobs, "check")
        self._starting = threading.Lock()
        self._pools: list[Pool] = []

    def notices(self) -> list[str]:
        """What to tell the user once, before the first check."""
        notices = [
            f"--verify-env {name} is not set, so the check does not get it."
            for name in self._spec.verify_env
            if name not in os.environ
        ]
        if not self._spec.sandbox:
            notices.insert(0, "The check runs unsandboxed, as you chose: model-written code can do whatever you can.")
        return [*notices, *self._setup.notices()]

    async def run(self, files: Files) -> CheckReport:
        return await self._slots.run(partial(self._check, files))

    def close(self) -> None:
        """Stops what runs, and deletes the copies. Blocks."""
        self._slots.close()
        for pool in self._pools:
            pool.close()
        self._spool.close()

    @cached_property
    def _setup(self) -> CheckSetup:
        return CheckSetup(self._spec, find_sandbox() if self._spec.sandbox else None)

    def _check(self, files: Files, stop: threading.Event) -> CheckReport:
        with self._starting:
            pool = self._pool_for(files)
            # The first check is of the untouched project, unless a stored baseline serves, as after a resume.
            if not pool.is_warm and (pool.is_compiled or not files.changes):
                with pool.borrowing({}, files.read, with_users_caches=True) as copy:
                    report = self._run_in(copy, stop)
                    if not stop.is_set():
                        pool.keep_caches(copy, copy.scan())
                if not files.changes:
                    return report
        with pool.borrowing(files.changes, files.read) as copy:
            if pool.has_repository:
                new = [path for path, file in files.changes.items() if file and path not in pool.project]
                _tell_git_of(new, copy, stop)
            return self._run_in(copy, stop)

    def _pool_for(self, files: Files) -> Pool:
        for pool in self._pools:
            if pool.manifest == files.manifest:
                return pool
        project = {path: File(stored, stored.mode) for path, stored in files.manifest.frozen.items()}
        project |= self._spool.fill(files.manifest.late)
        origin = origin_of(self._setup.root) if self._setup.root else None
        self._pools.append(Pool(self._setup, files.manifest, project, files.read, origin))
        return self._pools[-1]

    def _run_in(self, copy: Copy, stop: threading.Event) -> CheckReport:
        launch, disk, telling = copy.launch, DiskWatch(copy.scratch.base), Telling()
        output = Output(telling.add, folders=copy.shown(self._setup.root), masked=self._setup.passed, hide=self._hide)
        ended = run_shell(
            launch.command,
            wrapper=launch.wrapper,
            folder=copy.scratch.copy,
            env=launch.env,
            limit=self._spec.verify_timeout,
            stop=stop,
            on_poll=lambda _: disk.sample(),
            on_output=output.add,
        )
        if ended.exit_code != 0:
            disk.require(ended.tail)
        output.finish()
        digest, failures = telling.digest.text(), telling.names.found()
        hidden: tuple[str, ...] = ()
        if launch.access and ended.exit_code != 0:
            hidden = hidden_paths(digest, launch.access, set(self._setup.unversioned))
        return CheckReport(
            command=self._spec.verify or "",
            passed=ended.exit_code == 0,
            exit_code=ended.exit_code,
            seconds=round(ended.seconds, 3),
            output=digest,
            failures=failures,
            sandboxed=launch.access is not None,
            hidden_paths=hidden,
        )


def _tell_git_of(new: list[str], copy: Copy, stop: threading.Event) -> None:
    """So that a check that goes by `git ls-files` or `git diff` does not pass over a candidate's new files."""
    for start in range(0, len(new), _PATHS_AT_ONCE):
        copy.git(f"add --force --intent-to-add -- {shlex.join(new[start : start + _PATHS_AT_ONCE])}", stop)
        copy.scan()
