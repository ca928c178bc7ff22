"""The review, top to bottom: reviewers read each part of the change, code places and joins what they find, and a
judge tries to refute it."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from crossfire.domain.errors import Unanswered
from crossfire.domain.events import Notice
from crossfire.domain.format import Format, Sequel
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Place
from crossfire.domain.record import Record
from crossfire.domain.results import CheckedFinding, PlacedFinding, Result
from crossfire.domain.seats import ModelChain, Seat
from crossfire.formats.review import events, questions
from crossfire.formats.review.options import ReviewOptions
from crossfire.formats.review.parts import Part, split, token_budget
from crossfire.formats.review.placing import place
from crossfire.formats.review.questions import Claim, Ruling
from crossfire.formats.review.result import as_markdown, fails, is_cleared, result_of, where
from crossfire.formats.shared.findings import are_plainly_one, same_faults
from crossfire.formats.shared.seats import assign_chains, in_turn, panel

REVIEWERS = 3
BATCH = 6  # findings in one call to the judge
VERIFICATION = "verification"
UNCHECKED = "No judge has checked it."

Raised = list[tuple[int, PlacedFinding]]  # each with its reviewer


class Fault(Record):
    finding: CheckedFinding
    variants: tuple[CheckedFinding, ...] = ()  # wordings that were joined with it, but may mean something else


async def play(run: Run, options: ReviewOptions) -> Result:
    if not options.change.files:
        return result_of(options, ())
    reviewers = panel(await run.pool("deal/reviewers", "reviewer"), "", "", REVIEWERS, Counter())
    judges = _outsiders_first(await run.pool("deal/judges", "judge"), reviewers[:REVIEWERS])

    readers = [*reviewers[:REVIEWERS], judges[0]]

    async def budget() -> int:
        return token_budget(readers)

    room = await run.step("room", int, budget, [seat.address for seat in readers])
    parts = split(options.change.files, room, whole_lines=options.fail_on is not None)
    if len(parts) > 1:
        run.note("parts/told", events.ChangeSplit(parts=tuple(tuple(file.path for file in part) for part in parts)))
    review = Review(run, options, parts, assign_chains("reviewer", reviewers, REVIEWERS), in_turn("judge", judges, 0))
    # A part that nobody read stops the run, once the others are done, so that a resume can still read it.
    await run.each("parts", [partial(review.of_part, number) for number in range(len(parts))], need=len(parts))
    return review.result()


class Review:
    """Each part goes its own way, so that what is bought for one stands whatever becomes of another."""

    def __init__(
        self,
        run: Run,
        options: ReviewOptions,
        parts: Sequence[Part],
        reviewers: Sequence[ModelChain],
        judge: ModelChain,
    ) -> None:
        self._run, self._options, self._parts, self._reviewers, self._judge = run, options, parts, reviewers, judge
        self._texts = {document.name: document.text for document in run.documents if document.in_workspace}
        self._found: dict[int, list[CheckedFinding]] = {}  # by part, once it has been read

    async def of_part(self, number: int) -> None:
        run, key = self._run, f"parts/{number}"
        raised: Raised = []

        async def read(seat: int) -> None:
            question = questions.review(self._options, self._parts[number], seat, REVIEWERS)
            answer = await run.ask(Place(f"{key}/review/{seat}", 0, "review"), self._reviewers[seat], question)
            told = events.ChangeReviewed(
                part=number + 1, reviewer=seat + 1, model=answer.model, findings=tuple(answer.value)
            )
            run.note(f"{key}/review/{seat}", told)
            raised.extend((seat, place(each, self._options.change.files, self._texts)) for each in answer.value)
            raised.sort(key=lambda entry: entry[0])
            self._found[number] = [fault.finding for fault in _joined(raised)]
            run.keep(f"{key}/review/{seat}/kept", self.result())

        async def joined() -> list[Fault]:
            return _joined(raised)

        await run.each(f"{key}/reviews", [partial(read, seat) for seat in range(REVIEWERS)], need=1, hold="judge")
        inputs = [f"{seat} {finding.model_dump_json()}" for seat, finding in raised]
        faults = await run.step(f"{key}/faults", list[Fault], joined, inputs)
        self._found[number] = found = [fault.finding for fault in faults]

        def take(at: int, ruling: Ruling) -> None:
            found[at] = _ruled(found[at], ruling)

        await self._verify(number, "findings", [Claim(fault.finding) for fault in faults], take)
        # Like words may hide a second fault, which must neither vanish in the first nor fall with it.
        doubts = [(at, variant) for at, fault in enumerate(faults) for variant in fault.variants]

        def take_apart(at: int, ruling: Ruling) -> None:
            main, variant = doubts[at]
            is_unheard = ruling.verdict is None and is_cleared(found[main])
            if ruling.is_other or is_unheard or found[main].status == "refuted":
                found[main] = found[main].model_copy(update={"votes": max(1, found[main].votes - 1)})
                found.append(_ruled(variant, ruling))

        claims = []
        for at, variant in doubts:
            reported = "" if found[at].status == "refuted" else found[at].problem
            claims.append(Claim(variant, reported))
        await self._verify(number, "variants", claims, take_apart)

    async def _verify(
        self, number: int, stage: str, claims: Sequence[Claim], take: Callable[[int, Ruling], None]
    ) -> None:
        async def batch(start: int) -> None:
            own, key = claims[start : start + BATCH], f"parts/{number}/{stage}/{start}"
            # A gate that waits for a verdict stops without one, so that a resume can still get it.
            is_needed = any(fails(self._options, claim.finding) for claim in own)
            question = questions.verify(self._options, self._parts[number], own, self._texts, is_needed=is_needed)
            try:
                answer = await run.ask(Place(key, 0, VERIFICATION), self._judge, question)
            except Unanswered:
                for at in range(start, start + len(own)):
                    take(at, Ruling(reason=UNCHECKED))
                if is_needed:
                    run.keep(f"{key}/unchecked", self.result())
                    raise
                run.note(key, Notice(message="No judge answered, so some findings are unchecked.", degraded=True))
                return
            for at, ruling in enumerate(answer.value, start):
                take(at, ruling)
            ruled = tuple(_ruled(claim.finding, ruling) for claim, ruling in zip(own, answer.value, strict=True))
            run.note(key, events.FindingsChecked(part=number + 1, model=answer.model, findings=ruled))
            run.keep(f"{key}/kept", self.result())

        run = self._run
        batches = [partial(batch, at) for at in range(0, len(claims), BATCH)]
        if batches:
            await run.each(f"parts/{number}/{stage}", batches, need=len(batches))

    def result(self) -> Result:
        unread = [file for number, part in enumerate(self._parts) if number not in self._found for file in part]
        return result_of(self._options, _across_parts(self._found), unread)


def _outsiders_first(judges: Sequence[Seat], reviewers: Sequence[Seat]) -> list[Seat]:
    """A model is slow to refute its own finding."""
    addresses, vendors = {seat.address for seat in reviewers}, {seat.vendor for seat in reviewers}
    return sorted(judges, key=lambda seat: (seat.address in addresses, seat.vendor in vendors))


def _joined(raised: Raised) -> list[Fault]:
    """Each fault in its fullest wording that could be placed, at the worst severity that it was given."""
    joined = []
    for group in same_faults(raised):
        same = [raised[at][1] for at in group]
        fullest = max(same, key=lambda finding: (finding.line > 0, len(finding.problem)))
        severity = "material" if any(finding.severity == "material" for finding in same) else "minor"
        fix = fullest.fix or next((finding.fix for finding in same if finding.fix), "")
        changes = {"severity": severity, "fix": fix, "votes": len({raised[at][0] for at in group}), "reason": UNCHECKED}
        variants = [
            CheckedFinding(**dict(each), reason=UNCHECKED) for each in same if not are_plainly_one(each, fullest)
        ]
        joined.append(Fault(finding=CheckedFinding.model_validate(dict(fullest) | changes), variants=tuple(variants)))
    return joined


def _ruled(finding: CheckedFinding, ruling: Ruling) -> CheckedFinding:
    is_sure = ruling.verdict == "refuted" or (ruling.verdict == "confirmed" and finding.line)
    ruled = ruling.model_dump(include={"verdict", "reason", "pre_existing"})
    return finding.model_copy(update=ruled | {"status": ruling.verdict if is_sure else "unsure"})


def _across_parts(found: dict[int, list[CheckedFinding]]) -> list[CheckedFinding]:
    """Readers of two parts may meet one fault. The verdict that keeps it stands."""
    kept: list[CheckedFinding] = []
    for number in sorted(found):
        earlier = len(kept)
        for finding in found[number]:
            same = (
                at for at in range(earlier) if where(kept[at]) == where(finding) and are_plainly_one(kept[at], finding)
            )
            at = next(same, None)
            if at is None:
                kept.append(finding)
            else:
                kept[at] = max(kept[at], finding, key=_weight)
    return kept


def _weight(finding: CheckedFinding) -> tuple[bool, ...]:
    stands = finding.status != "refuted"
    return not is_cleared(finding), stands, finding.severity == "material", finding.status == "confirmed"


def _fixing(options: ReviewOptions, result: Result) -> Sequel:
    task = "A review of a change to this project gave the numbered findings in review.md. The user asks:"
    return Sequel("code", task, "review.md", as_markdown(options, result))


FORMAT = Format(
    "review",
    options=ReviewOptions,
    play=play,
    roles=ReviewOptions.roles,
    title=lambda options: options.title,
    optional_roles=("judge",),
    shortest=lambda options, place: place.phase != VERIFICATION,
    shortened_parts={"candidate_truncation": "hunks", "review_truncation": "notes"},
    sequel=_fixing,
)
