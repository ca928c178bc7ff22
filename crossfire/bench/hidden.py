"""The hidden check. It runs once a run is over, so nothing of it can reach a model."""

import asyncio
import shutil
from collections.abc import Callable
from pathlib import Path

from crossfire.bench.tasks import BenchTask
from crossfire.domain.errors import UsageError
from crossfire.domain.results import Result
from crossfire.domain.trials import CheckRun
from crossfire.tools.verify import Checker
from crossfire.tools.workspace import Workbench
from crossfire.views.words import last_lines

RESULT_FILE = "result.md"  # where a result that is no set of files is put for the check
NOT_FOUND = 127


class HiddenCheck:
    def __init__(self, task: BenchTask) -> None:
        self._task = task
        self._checker = Checker(task.workspace_spec.model_copy(update={"verify": task.hidden_verify}))

    def notices(self) -> list[str]:
        return self._checker.notices()

    def of(self, result: Result | None, run_dir: Path) -> CheckRun | None:
        """None if the result gives nothing to check. `run_dir` holds the frozen workspace."""
        if result is None or (result.trial and result.trial.unapplied):
            return None
        if result.trial is None:
            check: CheckRun | None = asyncio.run(self.run(lambda folder: _write(folder, result.text)))
        else:
            # With the run's own spec, what was protected in the run is protected here.
            workbench = Workbench(run_dir, self._task.workspace_spec, self._task.instruction, self)
            check = asyncio.run(workbench.try_out(result.reply or result.text, None)).check
        if check and check.exit_code == NOT_FOUND:
            raise UsageError(f"{self._task.name}: hidden_verify cannot start: {last_lines(check.output, 1)}")
        return check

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
