"""A bench from start to end: task by task, so that one which stops short is still paired."""

import asyncio
import math
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from crossfire.backends.embedded.backend import models_kept_loaded
from crossfire.bench.contest import Contest
from crossfire.bench.folder import BenchFolder
from crossfire.bench.report import RIVALS, Report
from crossfire.bench.runs import Runs
from crossfire.bench.scores import ARMS, BASELINES, LABELS, TaskScore
from crossfire.config.choosing import Overrides
from crossfire.config.settings import carried_cap, load_settings
from crossfire.domain.errors import Halt, Stop
from crossfire.domain.money import Estimate
from crossfire.domain.results import Result
from crossfire.request import Cap, cap_amount
from crossfire.service.caller import Caller
from crossfire.service.inputs import Job
from crossfire.service.service import Service


@dataclass(frozen=True)
class Measured:
    report: Report | None  # None if no task was finished
    halt: Halt | None
    warning: str = ""  # of a bench that finished


def chosen_cap(overrides: Overrides, stored: Cap = None) -> float | None:
    """For the whole bench: infinite if it is lifted, and None if nobody chose one."""
    cap = carried_cap(overrides.max_cost, cap_amount(stored))
    return load_settings(overrides.config).max_cost if cap is None else cap


async def measure(
    service: Service,
    contests: Sequence[Contest],
    folder: BenchFolder,
    overrides: Overrides,
    caller: Caller,
    progress: Callable[[str], None],
) -> Measured:
    """Raises UsageError."""
    folder.claim([contest.task for contest in contests])
    capped = replace(overrides, max_cost=chosen_cap(overrides, folder.plan.max_cost))
    runs, scores = Runs(service, folder.path, capped, caller), [folder.score(contest.task) for contest in contests]

    def report() -> Report | None:
        if not any(scores):
            return None
        so_far = Report.of([score for score in scores if score], len(contests))
        folder.keep_report(so_far)
        return so_far

    try:
        with models_kept_loaded():
            for place, contest in enumerate(contests):
                if scores[place]:
                    continue
                progress(f"[{place + 1}/{len(contests)}] {contest.task.name}")
                with ExitStack() as stack:
                    if contest.hidden:
                        stack.callback(contest.hidden.close)
                        await contest.hidden.try_untouched(caller)
                    scores[place] = score = await contest.play(runs, folder.of(contest.task))
                folder.keep_score(contest.task, score)
                progress(f"  {_in_brief(score)}")
                report()
    except Halt as halt:
        return Measured(report(), halt)
    except (KeyboardInterrupt, asyncio.CancelledError):
        return Measured(report(), Halt(Stop.INTERRUPTED, "Interrupted."))
    if runs.overspent:
        caller.warn(runs.overspent)
    return Measured(report(), None, runs.overspent)


async def estimate(
    service: Service, contests: Sequence[Contest], overrides: Overrides, caller: Caller
) -> dict[str, Estimate]:
    """By arm. Best of N is put at the loop's cost, which is what it may spend. Raises UsageError."""
    parts: dict[str, list[Estimate]] = {LABELS[arm]: [] for arm in ARMS}
    uncapped = replace(overrides, max_cost=math.inf)

    async def rehearse(job: Job) -> Estimate:
        with tempfile.TemporaryDirectory(prefix="crossfire-bench-") as scratch:
            runs = Runs(service, Path(scratch), uncapped, caller)
            played = await runs.play(Path(scratch, "run"), replace(job, dry_run=True))
        assert played.state.estimate
        return played.state.estimate

    for contest in contests:
        one, loop = await rehearse(contest.sampling(1)), await rehearse(contest.loop())
        for arm, part in zip(ARMS, (one, loop, loop), strict=True):
            parts[LABELS[arm]].append(part)
        if not contest.task.is_checked:
            texts = [Result(text=f"{word} " * contest.likely_tokens, origin="") for word in ("one", "two")]
            duel = await rehearse(contest.sampling(0, *texts))
            parts.setdefault("Blind scoring", []).extend(duel for _ in BASELINES)
    return {name: total_of(estimates) for name, estimates in parts.items()}


def total_of(estimates: Sequence[Estimate]) -> Estimate:
    at_once = sum(estimate.likely if estimate.at_once is None else estimate.at_once for estimate in estimates)
    return Estimate(
        at_once=round(at_once, 6),
        likely=round(sum(estimate.likely for estimate in estimates), 6),
        upper=round(sum(estimate.upper for estimate in estimates), 6),
        unknown=tuple(dict.fromkeys(model for estimate in estimates for model in estimate.unknown)),
    )


def _in_brief(score: TaskScore) -> str:
    if score.arms["loop"].passed is None:
        return ", ".join(f"a {score.verdicts[name]} against {RIVALS[name]}" for name in BASELINES)
    names = (RIVALS["one-call"], f"best of {score.allowed_samples}", "the loop")
    words = ["passed" if score.arms[arm].passed else "failed" for arm in ARMS]
    return ", ".join(f"{name} {word}" for name, word in zip(names, words, strict=True))
