"""Finds out whether the findings of an earlier review still hold: by their repros, or else by asking the judge."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from crossfire.domain.change import ChangedFile
from crossfire.domain.errors import Unanswered
from crossfire.domain.events import Notice
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Place
from crossfire.domain.results import CheckedFinding
from crossfire.domain.seats import ModelChain
from crossfire.formats.review import questions
from crossfire.formats.review.options import ReviewOptions
from crossfire.formats.review.proof import evidence_of, is_same_failure, is_unreached, ruled
from crossfire.formats.review.questions import BATCH, VERIFICATION, Claim, Ruling
from crossfire.formats.shared.repros import can_be_rerun

NOW_PASSES = "Its repro passes now."


class Reexamined(NamedTuple):
    open: list[CheckedFinding]
    fixed: list[CheckedFinding]
    unheard: list[str]  # ids of those that are open for want of a verdict


async def reexamined(
    run: Run,
    options: ReviewOptions,
    findings: Sequence[CheckedFinding],
    files: Sequence[ChangedFile],
    judge: ModelChain,
    texts: Mapping[str, str],
) -> Reexamined:
    """The judge is shown `files`, which must fit one prompt. A finding stays open unless it is shown to be gone."""
    outcome, doubtful, claims = Reexamined([], [], []), [], []
    for finding in findings:
        if not (run.can_run and can_be_rerun(finding)):
            doubtful.append(finding)
            # What its repro showed on the earlier version would mislead the judge.
            claims.append(Claim(finding.model_copy(update={"reproduced": None, "output": ""})))
            continue
        now = finding.model_copy(update=await evidence_of(run, options, finding.repro))
        if now.reproduced is False:
            outcome.fixed.append(now.model_copy(update={"reason": NOW_PASSES}))
        elif now.reproduced and is_same_failure(finding.output, now.output):
            outcome.open.append(now)
        else:  # the repro may only have lost a name that it uses
            doubtful.append(now)
            claims.append(Claim(now))

    async def rule(start: int) -> list[Ruling]:
        key, own = f"earlier/{start}", claims[start : start + BATCH]
        question = questions.verify(options, files, own, texts, is_needed=False, are_earlier=True)
        try:
            return (await run.ask(Place(key, 0, VERIFICATION), judge, question)).value
        except Unanswered:
            run.note(key, Notice(message="No judge answered, so some earlier findings stay open.", degraded=True))
            return [Ruling() for _ in own]

    batches = [partial(rule, start) for start in range(0, len(doubtful), BATCH)]
    answers = await run.each("earlier", batches, need=len(batches)) if batches else []
    outputs = {finding.id: finding.output for finding in findings}
    rulings = (each for answer in answers for each in answer or ())
    for finding, claim, ruling in zip(doubtful, claims, rulings, strict=True):
        if ruled(options, claim.finding, ruling).status == "refuted":
            outcome.fixed.append(finding.model_copy(update={"reason": ruling.reason}))
            continue
        now = finding
        if is_unreached(now.output):  # or the next review would take that failure for the fault, even after a fix
            now = now.model_copy(update={"output": outputs[now.id] or now.output})
        if ruling.verdict == "confirmed" or (ruling.verdict and not now.verdict):
            now = ruled(options, now, ruling)
        outcome.open.append(now)
        if ruling.verdict is None:
            outcome.unheard.append(now.id)
    return outcome
