"""One task, through all three arms."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from crossfire.bench.runs import Played, Runs
from crossfire.bench.scores import BASELINES, Arm, ArmScore, Baseline, Effort, TaskScore, Verdict
from crossfire.bench.tasks import BenchTask
from crossfire.domain.copies import CANNOT_START
from crossfire.domain.errors import UsageError
from crossfire.domain.files import write_atomically
from crossfire.domain.results import CheckReport, CheckRun, Result, WorkspaceSpec
from crossfire.domain.spec import Document
from crossfire.formats.refine import baseline
from crossfire.formats.refine.events import FinalPick
from crossfire.formats.refine.flow import FORMAT
from crossfire.formats.refine.options import RefineOptions
from crossfire.formats.refine.picking import JUDGES
from crossfire.formats.refine.request import subject_files
from crossfire.service.caller import Caller
from crossfire.service.inputs import Job
from crossfire.service.workspace import take_snapshot, why_it_cannot_start
from crossfire.workspace import Workbench
from crossfire.workspace.check import Checker, File, Files
from crossfire.workspace.frozen import parents

Read = Callable[[BenchTask, Sequence[str]], list[Document]]

RESULT_FILE = "result.md"  # where a result that is no set of files is put for the check


class Contest:
    def __init__(self, task: BenchTask, shape: Mapping[str, Any], read: Read, workspace: WorkspaceSpec) -> None:
        """Reads the task's files. `workspace` is the task's, with its sandbox settled. Raises UsageError."""
        self.task = task
        subjects = subject_files(task.mode)
        subject = tuple(read(task, task.context_files[:subjects]))
        self._documents = read(task, task.context_files[subjects:])
        self._options = RefineOptions(mode=task.mode, instruction=task.instruction, subject=subject, **shape)
        self.likely_tokens = self._options.likely_tokens
        self._workspace = task.workspace_spec if task.workspace else None
        if task.verify:
            self._workspace = workspace
        self.hidden = HiddenCheck(task, workspace) if task.hidden_verify else None

    def loop(self) -> Job:
        return Job(FORMAT, self._options, self._documents, self._workspace)

    def sampling(self, samples: int, *given: Result) -> Job:
        options = baseline.Sampling(**dict(self._options), samples=samples, given=given)
        return Job(baseline.FORMAT, options, self._documents, self._workspace)

    async def play(self, runs: Runs, folder: Path) -> TaskScore:
        """Raises Halt and UsageError."""
        one = await runs.play(folder / "one-call", self.sampling(1))
        loop = await runs.play(folder / "loop", self.loop())
        allowed = samples_for(loop.effort, one, judged=not self.task.verify)
        first = one.state.best
        best, more = one, Effort()
        if allowed > 1 and not self._passes_visible(first):
            given = [first] if first else []
            best = await runs.play(folder / "best-of-n", self.sampling(allowed - 1, *given))
            more = best.effort
        checked: dict[str, bool] = {}
        arms: dict[Arm, ArmScore] = {
            "one-call": await self._score(one, one.effort, checked),
            "best-of-n": await self._score(best, one.effort + more, checked),
            "loop": await self._score(loop, loop.effort, checked),
        }
        verdicts: dict[Baseline, Verdict] = {}
        duels: list[Played] = []
        for name, rival in zip(BASELINES, (one, best), strict=True):
            if self.task.is_checked:
                verdicts[name] = _verdict(bool(arms["loop"].passed), bool(arms[name].passed))
            else:
                verdicts[name], duel = await self._duel(runs, folder / f"loop-against-{name}", loop, rival)
                if duel:
                    duels.append(duel)
        return TaskScore(
            name=self.task.name,
            arms=arms,
            verdicts=verdicts,
            allowed_samples=allowed,
            has_hidden_check=self.hidden is not None,
            judging=sum((duel.effort for duel in duels), Effort()),
            missing_votes=sum(JUDGES - len(pick.ballots) for duel in duels for pick in _picks(duel)),
        )

    def _passes_visible(self, result: Result | None) -> bool | None:
        if not self.task.verify:
            return None
        return bool(result and result.trial and result.trial.check and not result.trial.failed)

    async def _score(self, played: Played, effort: Effort, checked: dict[str, bool]) -> ArmScore:
        """`checked` holds the hidden check's word on each text so far, so that equal results score the same."""
        result = played.state.best
        passed = visible = self._passes_visible(result)
        if self.hidden:
            text = result.text if result else ""
            if text not in checked:
                check = await self.hidden.of(result, played.folder)
                checked[text] = bool(check and check.passed)
                if check:
                    write_atomically(played.folder / "hidden-check.json", check.model_dump_json(indent=2))
            passed = checked[text]
        degraded = bool(played.state.degraded) or not played.state.is_finished
        origin = result.origin if result else ""
        return ArmScore(effort=effort, passed=passed, passed_visible=visible, origin=origin, degraded=degraded)

    async def _duel(self, runs: Runs, folder: Path, loop: Played, rival: Played) -> tuple[Verdict, Played | None]:
        """A text wins only if it is ranked first in both orders."""
        ours, theirs = loop.state.best, rival.state.best
        if not ours or not theirs:
            return _verdict(bool(ours), bool(theirs)), None
        if _is_broken(ours) != _is_broken(theirs):
            return _verdict(not _is_broken(ours), not _is_broken(theirs)), None
        duel = await runs.play(folder, self.sampling(0, ours, theirs))
        votes = [ballot.ranking[0] for pick in _picks(duel) for ballot in pick.ballots]
        return _verdict(votes.count(0) == JUDGES, votes.count(1) == JUDGES), duel


def samples_for(budget: Effort, one: Played, *, judged: bool) -> int:
    """How many samples like the first the loop's cost would buy: in money, or in tokens where that is not at stake."""
    effort, cost = one.effort, one.state.cost()
    in_money = budget.cost > 0 and effort.cost > 0 and not (budget.unpriced_calls or effort.unpriced_calls)
    total, each = (budget.cost, effort.cost) if in_money else (budget.tokens, effort.tokens)
    if not each:
        return 1
    if not judged:
        return max(1, round(total / each))
    # Each judge reads the task and every sample.
    prices = [seat.price.prompt for seat in one.state.spec.setup.roster["judge"][:JUDGES] if seat.price]
    reading = JUDGES * (sum(prices) / max(1, len(prices)) if in_money else 1)
    count = (total - reading * cost.total_input_tokens) / (each + reading * cost.total_output_tokens)
    return max(1, min(round(count), baseline.MOST_JUDGED))


def _picks(played: Played) -> list[FinalPick]:
    return [event for event in played.events if isinstance(event, FinalPick)]


def _is_broken(result: Result) -> bool:
    return bool(result.trial and result.trial.failed)


def _verdict(loop: bool, rival: bool) -> Verdict:
    return "tie" if loop == rival else "win" if loop else "loss"


class HiddenCheck:
    """It runs once a run is over, so nothing of it can reach a model."""

    def __init__(self, task: BenchTask, workspace: WorkspaceSpec) -> None:
        self._task = task
        self._checker = Checker(workspace.model_copy(update={"verify": task.hidden_verify}))

    async def try_untouched(self, caller: Caller) -> None:
        """Before anything is spent on the task. Raises UsageError if the command cannot start."""
        for notice in self._checker.notices():
            caller.warn(notice)
        with tempfile.TemporaryDirectory(prefix="crossfire-bench-") as scratch:
            await caller.blocking(lambda: self._freeze(Path(scratch), caller))
            check = await self._workbench(Path(scratch)).baseline()
        if check.exit_code in CANNOT_START:
            raise UsageError(f"{self._task.name}: hidden_verify cannot start: {why_it_cannot_start(check)}")
        if check.sandbox_hint:
            caller.warn(f"{self._task.name}: {check.sandbox_hint}")
        if check.passed:
            caller.warn(f"{self._task.name}: hidden_verify passes before any change is made.")

    async def of(self, result: Result | None, run_dir: Path) -> CheckRun | None:
        """None if the result gives nothing to check. `run_dir` holds the frozen workspace."""
        if result is None or (result.trial and result.trial.unapplied):
            return None
        if result.trial is None:
            return (await self.run(Files(changes={RESULT_FILE: File(result.text.encode())}))).run()
        return await self._workbench(run_dir).check_once(result.trial.tree) if result.trial.tree else None

    def _freeze(self, folder: Path, caller: Caller) -> None:
        snapshot = take_snapshot(self._task.workspace_spec, caller)
        if snapshot:
            snapshot.freeze(folder)

    def _workbench(self, folder: Path) -> Workbench:
        """With the runs' own spec, so that what was protected there is protected here."""
        return Workbench(folder, self._task.workspace_spec, self._task.instruction, self)

    async def run(self, files: Files) -> CheckReport:
        hidden = _files_in(Path(self._task.hidden_files)) if self._task.hidden_files else {}
        # Whatever the candidate has put in a hidden file's way gives way.
        in_the_way = {parent for path in hidden for parent in parents(path)}
        changes = {
            path: file
            for path, file in files.changes.items()
            if path not in in_the_way and hidden.keys().isdisjoint(parents(path))
        }
        return await self._checker.run(replace(files, changes=changes | hidden))

    def close(self) -> None:
        self._checker.close()


def _files_in(folder: Path) -> dict[str, File]:
    paths = [Path(parent, name) for parent, _, names in os.walk(folder, followlinks=True) for name in names]
    return {path.relative_to(folder).as_posix(): File(path, path.stat().st_mode & 0o777) for path in paths}
