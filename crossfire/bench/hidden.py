"""The hidden check. It runs once a run is over, so nothing of it can reach a model."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from crossfire.app import Caller
from crossfire.app.workspaces import CANNOT_START, survey
from crossfire.bench.tasks import BenchTask
from crossfire.domain.errors import UsageError
from crossfire.domain.results import CheckRun, Result
from crossfire.tools.verify import Checker
from crossfire.tools.workspace import Workbench
from crossfire.views.words import last_lines

RESULT_FILE = "result.md"  # where a result that is no set of files is put for the check


class HiddenCheck:
    def __init__(self, task: BenchTask) -> None:
        self._task = task
        self._checker = Checker(task.workspace_spec.model_copy(update={"verify": task.hidden_verify}))

    def try_untouched(self, caller: Caller) -> None:
        """Before anything is spent on the task. Raises UsageError if the command cannot start."""
        for notice in self._checker.notices():
            caller.warn(notice)
        with tempfile.TemporaryDirectory(prefix="crossfire-bench-") as scratch:
            if snapshot := survey(self._task.workspace_spec, (), caller).snapshot:
                snapshot.freeze(Path(scratch))
            check = asyncio.run(self._workbench(Path(scratch)).baseline())
        if check.exit_code in CANNOT_START:
            raise UsageError(f"{self._task.name}: hidden_verify cannot start: {last_lines(check.output, 1)}")
        if check.passed:
            caller.warn(f"{self._task.name}: hidden_verify passes before any change is made.")

    def of(self, result: Result | None, run_dir: Path) -> CheckRun | None:
        """None if the result gives nothing to check. `run_dir` holds the frozen workspace."""
        if result is None or (result.trial and result.trial.unapplied):
            return None
        if result.trial is None:
            return asyncio.run(self.run(lambda folder: _write(folder, result.text)))
        return asyncio.run(self._workbench(run_dir).try_out(result.reply or result.text, None)).check

    def _workbench(self, folder: Path) -> Workbench:
        """With the runs' own spec, so that what was protected there is protected here."""
        return Workbench(folder, self._task.workspace_spec, self._task.instruction, self)

    async def run(self, fill: Callable[[Path], None]) -> CheckRun:
        def fill_and_add(folder: Path) -> None:
            fill(folder)
            if self._task.hidden_files:
                _lay_over(Path(self._task.hidden_files), folder)

        return await self._checker.run(fill_and_add)


def _write(folder: Path, text: str) -> None:
    (folder / RESULT_FILE).write_text(text, encoding="utf-8")


def _lay_over(source: Path, target: Path) -> None:
    """Whatever the candidate has put in a hidden file's place gives way."""
    for entry in source.iterdir():
        place = target / entry.name
        if place.is_symlink() or place.is_file():
            place.unlink()
        if entry.is_dir():
            place.mkdir(exist_ok=True)
            _lay_over(entry, place)
        else:
            shutil.rmtree(place, ignore_errors=True)
            shutil.copy(entry, place)
