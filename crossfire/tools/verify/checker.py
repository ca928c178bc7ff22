"""Runs the check for one candidate after another, a few at a time."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from crossfire.domain.errors import UsageError
from crossfire.domain.results import CheckRun, WorkspaceSpec
from crossfire.tools.verify import sandbox
from crossfire.tools.verify.output import clean_output
from crossfire.tools.verify.process import run_shell
from crossfire.tools.verify.scratch import Scratch, scratch_folders
from crossfire.tools.verify.setting import CheckSetup


class Checker:
    def __init__(self, spec: WorkspaceSpec) -> None:
        if spec.verify and os.name != "posix":
            raise UsageError("--verify needs a POSIX shell. On Windows, run Crossfire in WSL.")
        self._spec = spec
        # Threads are the slots: they belong to no event loop, and bubblewrap ends with the thread that started it.
        self._slots = ThreadPoolExecutor(spec.verify_jobs, thread_name_prefix="check")

    @property
    def sandboxed(self) -> bool:
        return self._unavailable_reason is None

    def notices(self) -> list[str]:
        """What to tell the user once, before the first check."""
        notices = [
            f"--verify-env {name} is not set, so the check does not get it."
            for name in self._spec.verify_env
            if name not in os.environ
        ]
        if self._unavailable_reason:
            notices.insert(
                0,
                f"The check runs unsandboxed, as {self._unavailable_reason}: model-written code can do whatever you can.",
            )
        return [*notices, *self._setup.notices()]

    async def run(self, fill: Callable[[Path], None]) -> CheckRun:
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
    def _unavailable_reason(self) -> str | None:
        return sandbox.unavailable_reason() if self._spec.sandbox else "--no-sandbox was given"

    @cached_property
    def _setup(self) -> CheckSetup:
        return CheckSetup(self._spec, sandboxed=self.sandboxed)

    def _check(self, fill: Callable[[Path], None], stop: threading.Event) -> CheckRun:
        with scratch_folders() as scratch:
            fill(scratch.copy)
            launch = self._setup.prepare(scratch)
            ended = run_shell(
                launch.command,
                wrapper=launch.wrapper,
                folder=scratch.copy,
                env=launch.env,
                limit=self._spec.verify_timeout,
                stop=stop,
            )
        return CheckRun(
            command=self._spec.verify or "",
            passed=ended.exit_code == 0,
            exit_code=ended.exit_code,
            seconds=round(ended.seconds, 3),
            output=clean_output(ended.tail, folders=self._shown(scratch), masked=self._setup.passed),
            sandboxed=self.sandboxed,
        )

    def _shown(self, scratch: Scratch) -> dict[str, str]:
        shown = {twin: original for original, twin in scratch.moves.items()}
        shown |= {str(scratch.home): "~", str(scratch.temp): "$TMPDIR"}
        for folder in filter(None, (scratch.copy, self._setup.root)):
            shown = {path: name for path, name in shown.items() if not Path(path).is_relative_to(folder)}
            shown |= {f"{folder}/": "", str(folder): "."}
        return shown
