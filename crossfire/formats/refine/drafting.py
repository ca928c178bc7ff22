"""The first half of a round. Each lane writes a draft and has it reviewed, without waiting for the others."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from crossfire.domain.errors import Unanswered
from crossfire.domain.events import Notice
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Answer, Cut, Part, Place, Question
from crossfire.domain.results import Review, Trial
from crossfire.domain.seats import SMALL_WINDOW, ModelChain, Seat
from crossfire.formats.refine import events
from crossfire.formats.refine.options import RefineOptions
from crossfire.formats.refine.questions import Questions
from crossfire.formats.refine.texts import Text, findings_of, result_of
from crossfire.formats.shared.seats import assign_chains, led_by, panel, panels
from crossfire.text.citations import numbering_faults, unknown_addresses

UNREVIEWED = (
    "Drafts that fail their check are not reviewed, since small models start afresh in place of mending them. "
    f"A seat with a context_window above {SMALL_WINDOW:,} is not taken for small."
)

T = TypeVar("T")


class Drafting:
    def __init__(self, run: Run, questions: Questions, number: int, previous: Text | None) -> None:
        self._run, self._questions, self._options = run, questions, questions.options
        self._number, self._previous = number, previous
        self._key = f"r{number}/drafts"
        self._landed = 0
        self._reviews_failures = True
        self._holders: list[Seat] = []
        self._panels: list[list[Seat]] = []

    async def reviewed_drafts(self) -> tuple[Text, ...]:
        run, options = self._run, self._options
        generators = await run.pool(f"r{self._number}/deal/generators", "generator")
        reviewers = await run.pool(f"r{self._number}/deal/reviewers", "reviewer")
        self._reviews_failures = await self._failures_are_read(generators)
        chains = assign_chains("generator", generators, options.num_generators)
        self._holders = [generators[index % len(generators)] for index in range(options.num_generators)]
        self._panels = panels(reviewers, self._holders, options.num_reviewers_per_candidate)
        lanes = [partial(self._lane, index, chain, reviewers) for index, chain in enumerate(chains)]
        self._mark(events.PhaseStart, "generation")
        try:
            drafts = tuple(filter(None, await run.each(self._key, lanes, need=1, hold="synthesizer")))
        except Unanswered as error:
            self._fail("no_candidates", str(error))
            raise
        self._mark(events.PhaseEnd, "generation")
        if options.num_reviewers_per_candidate:
            self._mark(events.PhaseEnd, "review")
            if unreviewed := [str(draft.index) for draft in drafts if not draft.reviews and self._is_for_review(draft)]:
                self._fail("insufficient_reviewers", f"no reviewer answered for draft {', '.join(unreviewed)}.")
        return drafts

    async def _failures_are_read(self, generators: tuple[Seat, ...]) -> bool:
        """Small writers see neither a failed text nor its reviews, which are then not worth buying."""
        if self._options.feedback or not all(seat.is_small for seat in generators):
            return True
        synthesizers = await self._run.pool(f"r{self._number}/deal/readers", "synthesizer")
        return not all(seat.is_small for seat in synthesizers)

    def _is_for_review(self, draft: Text) -> bool:
        return self._reviews_failures or not draft.trial.failed

    async def _lane(self, index: int, chain: ModelChain, reviewers: tuple[Seat, ...]) -> Text:
        run, options, key = self._run, self._options, f"{self._key}/{index}"
        start = self._previous or (Text(options.starting_text, 0) if options.starting_text else None)
        place, question = Place(f"{key}/write", self._number, "generation"), self._questions.generate(index, start)
        written, trial = await written_and_tried(run, options, place, chain, question, str)
        run.note(key, events.DraftWritten(round=self._number, index=index, model=written.model, text=written.value))
        sources = frozenset((*written.sources, *(self._previous.sources if self._previous else options.sources)))
        draft = Text(written.value, self._number, index, trial=trial, sources=sources, vendor=written.vendor)
        draft = examined(run, options, key, draft)
        if self._previous is None:
            run.keep("first-draft", result_of(options, draft))
        self._landed += 1
        if self._landed == options.num_generators:
            self._mark(events.PhaseEnd, "generation")
        if not options.num_reviewers_per_candidate:
            return draft
        if not self._is_for_review(draft):
            run.note("failures-unreviewed", Notice(message=UNREVIEWED))
            return draft
        answers = await self._reviews(key, draft, written, reviewers)
        reviews = tuple(answer.value for answer in answers)
        findings = tuple(finding for review in reviews for finding in findings_of(review))
        sources = sources.union(*(answer.sources for answer in answers))
        return replace(draft, reviews=reviews, open_findings=findings, sources=sources)

    async def _reviews(
        self, key: str, draft: Text, author: Answer[str], pool: tuple[Seat, ...]
    ) -> tuple[Answer[Review], ...]:
        index, count = draft.index or 0, self._options.num_reviewers_per_candidate

        async def review(slot: int, chain: ModelChain) -> Answer[Review]:
            place = Place(f"{key}/review/{slot}", self._number, "review")
            answer = await self._run.ask(place, chain, self._questions.review(slot, draft))
            event = events.ReviewWritten(
                round=place.round, index=index, slot=slot, model=answer.model, review=answer.value
            )
            self._run.note(place.key, event)
            return answer

        self._mark(events.PhaseStart, "review")
        order = self._panels[index]
        if author.address != self._holders[index].address:  # a spare wrote it; the other panels stay as they are
            others = [seats[:count] for place, seats in enumerate(self._panels) if place != index]
            sitting = Counter(seat.address for seats in others for seat in seats)
            order = panel(pool, author.vendor, author.address, count, sitting)
        chains = assign_chains("reviewer", order, count)
        lanes = [partial(review, slot, chain) for slot, chain in enumerate(chains)]
        return tuple(filter(None, await self._run.each(f"{key}/reviews", lanes, need=0)))

    def _mark(self, kind: type[events.PhaseStart | events.PhaseEnd], phase: str) -> None:
        self._run.note(f"r{self._number}/{phase}/{kind.name}", kind(round=self._number, phase=phase))

    def _fail(self, reason: str, details: str) -> None:
        self._run.note(f"{self._key}/{reason}", events.RoundFailed(round=self._number, reason=reason, details=details))


async def written_and_tried(
    run: Run, options: RefineOptions, place: Place, chain: ModelChain, question: Question[T], body: Callable[[T], str]
) -> tuple[Answer[T], Trial]:
    """Changes that do not apply go back to their author, once."""
    answer = await run.ask(place, chain, question)
    if not options.has_files:
        return answer, Trial()
    trial = await run.try_out(f"{place.key}/trial", body(answer.value), answer.shown_whole)
    if not trial.unapplied:
        return answer, trial
    failed = {
        "reply": Part("your_reply", body(answer.value), Cut.CANDIDATE),
        "problems": Part("failure", "\n".join(trial.unapplied), Cut.REVIEW),
    }
    prompt = replace(question.prompt, values={**question.prompt.values, "failed": failed})
    again = replace(question, prompt=prompt, inputs=(body(answer.value),), optional="always")
    try:
        mended = await run.ask(replace(place, key=f"{place.key}/mend"), led_by(answer.address, chain), again)
    except Unanswered:
        return answer, trial
    return mended, await run.try_out(f"{place.key}/mend/trial", body(mended.value), mended.shown_whole)


def examined(run: Run, options: RefineOptions, key: str, text: Text) -> Text:
    """Journals the text's trial, and audits its citations."""
    if text.trial != Trial():
        trial = text.trial.model_copy(update={"patch": ""})
        run.note(f"{key}/checked", events.CheckFinished(round=text.round, index=text.index, trial=trial))
    if not options.cites:
        return text
    faults = numbering_faults(text.body)
    if text.sources:  # with none, every address would be a fault, and models would learn to leave them out
        unknown = unknown_addresses(text.body, text.sources)
        faults += [f"{address} is in no search result, citation or context of this run." for address in unknown]
    return replace(text, citation_faults=tuple(faults))
