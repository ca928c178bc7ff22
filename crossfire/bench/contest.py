"""One task, through all three arms."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from crossfire.bench.hidden import HiddenCheck
from crossfire.bench.runs import Job, Played, Runs
from crossfire.bench.scores import BASELINES, Arm, ArmScore, Baseline, Effort, TaskScore, Verdict
from crossfire.bench.tasks import BenchTask
from crossfire.domain.files import write_atomically
from crossfire.domain.results import Result
from crossfire.domain.spec import Document
from crossfire.formats.refine import baseline
from crossfire.formats.refine.events import FinalPick
from crossfire.formats.refine.flow import FORMAT, JUDGES
from crossfire.formats.refine.options import RefineOptions

Read = Callable[[BenchTask, Sequence[str]], list[Document]]


class Contest:
    def __init__(self, task: BenchTask, shape: Mapping[str, Any], read: Read) -> None:
        """Reads the task's files. Raises UsageError."""
        self.task = task
        subjects = 1 if task.mode in ("edit", "check") else 0
        subject = tuple(read(task, task.context_files[:subjects]))
        self._documents = read(task, task.context_files[subjects:])
        self._options = RefineOptions(mode=task.mode, instruction=task.instruction, subject=subject, **shape)
        self.likely_tokens = self._options.likely_tokens
        self._workspace = task.workspace_spec if task.workspace or task.verify else None
        self.hidden = HiddenCheck(task) if task.hidden_verify else None

    def loop(self) -> Job:
        return Job(FORMAT, self._options, self._documents, self._workspace)

    def sampling(self, samples: int, *given: Result) -> Job:
        options = baseline.Sampling(**dict(self._options), samples=samples, given=given)
        return Job(baseline.FORMAT, options, self._documents, self._workspace)

    def play(self, runs: Runs, folder: Path) -> TaskScore:
        """Raises Halt and UsageError."""
        one = runs.play(folder / "one-call", self.sampling(1))
        loop = runs.play(folder / "loop", self.loop())
        allowed = samples_for(loop.effort, one, judged=not self.task.verify)
        first = one.state.best
        best, more = one, Effort()
        if allowed > 1 and not self._passes_visible(first):
            best = runs.play(folder / "best-of-n", self.sampling(allowed - 1, *filter(None, [first])))
            more = best.effort
        checked: dict[str, bool] = {}
        arms: dict[Arm, ArmScore] = {
            "one-call": self._score(one, one.effort, checked),
            "best-of-n": self._score(best, one.effort + more, checked),
            "loop": self._score(loop, loop.effort, checked),
        }
        verdicts: dict[Baseline, Verdict] = {}
        duels: list[Played] = []
        for name, rival in zip(BASELINES, (one, best), strict=True):
            if self.task.is_checked:
                verdicts[name] = _verdict(bool(arms["loop"].passed), bool(arms[name].passed))
            else:
                verdicts[name], duel = self._duel(runs, folder / f"loop-against-{name}", loop, rival)
                duels += filter(None, [duel])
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

    def _score(self, played: Played, effort: Effort, checked: dict[str, bool]) -> ArmScore:
        """`checked` holds the hidden check's word on each text so far, so that equal results score the same."""
        result = played.state.best
        passed = visible = self._passes_visible(result)
        if self.hidden:
            text = result.text if result else ""
            if text not in checked:
                check = self.hidden.of(result, played.folder)
                checked[text] = bool(check and check.passed)
                if check:
                    write_atomically(played.folder / "hidden-check.json", check.model_dump_json(indent=2))
            passed = checked[text]
        degraded = bool(played.state.degraded) or not played.state.is_finished
        origin = result.origin if result else ""
        return ArmScore(effort=effort, passed=passed, passed_visible=visible, origin=origin, degraded=degraded)

    def _duel(self, runs: Runs, folder: Path, loop: Played, rival: Played) -> tuple[Verdict, Played | None]:
        """A text wins only if it is ranked first in both orders."""
        ours, theirs = loop.state.best, rival.state.best
        if not ours or not theirs:
            return _verdict(bool(ours), bool(theirs)), None
        if _is_broken(ours) != _is_broken(theirs):
            return _verdict(not _is_broken(ours), not _is_broken(theirs)), None
        duel = runs.play(folder, self.sampling(0, ours, theirs))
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
