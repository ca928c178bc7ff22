"""Runs the check for each candidate under a time limit."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from crossfire.domain.results import CheckReport, WorkspaceSpec
from crossfire.workspace.check.check_setup import CheckSetup
from crossfire.workspace.check.disk_space import DiskWatch
from crossfire.workspace.check.hidden_paths import hidden_paths
from crossfire.workspace.check.output import Output
from crossfire.workspace.check.process import run_shell
from crossfire.workspace.check.sandbox import find_sandbox
from crossfire.workspace.check.scratch import Scratch, scratch_folders


class Checker:
    """It runs nothing outside a sandbox unless the spec says so. Where there is none, its methods raise NoSandbox."""

    def __init__(self, spec: WorkspaceSpec, hide: Callable[[str], str] = str) -> None:
        """`hide` masks the secrets in a check's output."""
        self._spec, self._hide = spec, hide
        # Threads are the slots: they belong to no event loop, and bubblewrap ends with the thread that started it.
        self._slots = ThreadPoolExecutor(spec.verify_jobs, thread_name_prefix="check")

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

    async def run(self, fill: Callable[[Path], None]) -> CheckReport:
        """`fill` writes the project, with the candidate's changes, into the empty folder that it is given."""
        stop = threading.Event()
        job = self._slots.submit(self._check, fill, stop)
        outcome = asyncio.wrap_future(job)
        try:
            return await asyncio.shield(outcome)
        except asyncio.CancelledError:
            stop.set()
            if not job.cancel():
                with suppress(Exception):
                    await outcome  # its processes and folders are gone before the caller goes on
            raise

    @cached_property
    def _setup(self) -> CheckSetup:
        return CheckSetup(self._spec, find_sandbox() if self._spec.sandbox else None)

    def _check(self, fill: Callable[[Path], None], stop: threading.Event) -> CheckReport:
        with scratch_folders() as scratch:
            fill(scratch.copy)
            launch = self._setup.prepare(scratch)
            disk = DiskWatch(scratch.base)
            output = Output(folders=self._shown(scratch), masked=self._setup.passed, hide=self._hide)
            ended = run_shell(
                launch.command,
                wrapper=launch.wrapper,
                folder=scratch.copy,
                env=launch.env,
                limit=self._spec.verify_timeout,
                stop=stop,
                on_poll=disk.sample,
                on_output=output.add,
            )
            if ended.exit_code != 0:
                disk.require(ended.tail)
            digest, failures = output.finish()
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

    def _shown(self, scratch: Scratch) -> dict[str, str]:
        shown = {twin: original for original, twin in scratch.moves.items()}
        shown |= {str(scratch.home): "~", str(scratch.temp): "$TMPDIR"}
        folders = [scratch.copy, self._setup.root] if self._setup.root else [scratch.copy]
        for folder in folders:
            shown = {path: name for path, name in shown.items() if not Path(path).is_relative_to(folder)}
            shown |= {f"{folder}/": "", str(folder): "."}
        return shown
