"""From a writer's reply to a text. Its edits or files are applied and checked, and what is amiss goes back to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from crossfire.checks.citations import numbering_faults, unknown_addresses
from crossfire.checks.damage import damage, split_talk
from crossfire.domain.errors import Unanswered
from crossfire.domain.events import ModelDropped, Notice
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Answer, Cut, Part, Place, Question
from crossfire.domain.record import Record
from crossfire.domain.results import Trial
from crossfire.domain.seats import ModelChain, Seat
from crossfire.edits.prose import read_blocked, revise, words_beside_files
from crossfire.edits.search_replace import DoesNotApply
from crossfire.formats.refine import events
from crossfire.formats.refine.options import RefineOptions
from crossfire.formats.refine.questions import Form
from crossfire.formats.refine.texts import Author, Text
from crossfire.formats.shared.seats import holder_of, led_by, spares_of
from crossfire.text.phrases import one_line
from crossfire.text.tokens import cautious_count

T = TypeVar("T")
NO_FILES = "it hands in no files, though the text that it came from does"
BRIEF_ASIDE = 400  # characters; with more beside the line, a writer who calls itself blocked has done the work


class Blocked(Exception):
    """The writers say that the task cannot be done with what was given. The message is their reason."""


class Work(Record):
    """What code made of a reply. It is stored, so that a resume does not depend on the guards of a later version."""

    text: str | None = None  # None if it is the reply as it stands
    base: int = 0  # the place, among the texts in view, of the one that it came from
    notes: str = ""
    lost_facts: tuple[str, ...] = ()
    problem: str = ""  # why it cannot replace the text that it came from
    details: str = ""  # the same at length, for its author
    is_only_short: bool = False  # nothing is wrong with it, if the user wants so deep a cut
    was_edit: bool = False
    blocked: str = ""


@dataclass(frozen=True)
class Written(Generic[T]):
    answer: Answer[T]
    work: Work
    body: str
    trial: Trial
    came_from: str

    def as_text(self, number: int, index: int | None, sources: frozenset[str]) -> Text:
        answer, work = self.answer, self.work
        return Text(
            self.body,
            number,
            index,
            trial=self.trial,
            lost_facts=work.lost_facts,
            sources=sources.union(answer.sources),
            author=Author(answer.model, answer.vendor, answer.address),
            notes=work.notes,
            came_from=self.came_from,
        )


@dataclass(frozen=True)
class Writer(Generic[T]):
    run: Run
    options: RefineOptions
    pool: Sequence[Seat]
    question: Callable[[Form], Question[T]]
    body_of: Callable[[T], str]
    in_view: Sequence[Text]  # the texts that the reply revises, if any

    async def write(self, place: Place, chain: ModelChain) -> Written[T]:
        """Raises Unanswered or Blocked. One spare is asked if the writer is blocked, or spoils the user's own text."""
        first = await self._ask_and_mend(place, chain)
        spares, blocked = spares_of(first.answer.address, chain), first.work.blocked
        said = f'it said that it was blocked ("{one_line(blocked)}")'
        spoils_original = first.work.problem and all(text.round == 0 for text in self.in_view)
        if (blocked or spoils_original) and spares.addresses:
            try:
                second = await self._ask_and_mend(
                    replace(place, key=f"{place.key}/second"), spares, optional=not blocked
                )
            except Unanswered as error:
                if blocked:  # one opinion does not end a run for good
                    raise after(error, first.answer.model, said) from None
                return first
            if not (second.work.blocked or second.work.problem):
                reason, detail = ("blocked", said) if blocked else ("unusable", first.work.problem)
                note_dropped(self.run, place, chain.role, first.answer.model, reason, detail)
                return second
            if self.options.starting_text and first.work.is_only_short and second.work.is_only_short:
                message = (
                    f"Two writers took the feedback to ask for a deep cut, so it was let pass: {first.work.problem}."
                )
                self.run.note(f"{place.key}/cut", Notice(message=message, degraded=True))
                return replace(first, work=first.work.model_copy(update={"problem": ""}))
        if blocked:
            raise Blocked(blocked)
        return first

    async def ask_once(self, place: Place, chain: ModelChain, *, optional: bool = False) -> Written[T]:
        question = self.question(self._form_for(holder_of(chain, self.pool).address))
        answer = await self.run.ask(place, chain, replace(question, optional="always") if optional else question)
        return await self._read(place, answer)

    async def _ask_and_mend(self, place: Place, chain: ModelChain, *, optional: bool = False) -> Written[T]:
        """What does not apply goes back to its author once. Edits that fail again give way to a whole text."""
        form = self._form_for(holder_of(chain, self.pool).address)
        written = await self.ask_once(place, chain, optional=optional)
        if written.trial.unapplied or written.work.problem:
            written = await self._ask_again(replace(place, key=f"{place.key}/mend"), chain, form, written)
        if written.work.problem and written.work.was_edit and self._form_for(written.answer.address) != "edits":
            written = await self._ask_again(replace(place, key=f"{place.key}/rewrite"), chain, "whole", written)
        if written.trial.wants_test and self._is_asked_for_test(written.answer.address):
            written = await self._ask_for_test(replace(place, key=f"{place.key}/prove"), chain, written)
        return written

    def _is_asked_for_test(self, address: str) -> bool:
        """Not if the text that it revises proves nothing either: that text's writer has been asked, and it was told."""
        is_small = any(seat.is_small for seat in self.pool if seat.address == address)
        return not is_small and not any(text.trial.wants_test for text in self.in_view)

    async def _ask_for_test(self, place: Place, chain: ModelChain, before: Written[T]) -> Written[T]:
        """The second reply counts only if it proves its change. Otherwise its words say why no test can."""
        reply, question = self.body_of(before.answer.value), self.question("whole")
        values = {**question.prompt.values, "unproven": Part("your_reply", reply, Cut.CANDIDATE)}
        written = await self._second_reply(place, chain, question, values, before)
        if written is before or (written.trial.check and written.trial.check.proves_change):
            return written
        reason = "" if written.trial.files else written.work.blocked or written.work.notes
        return replace(before, work=before.work.model_copy(update={"notes": _joined(before.work.notes, reason)}))

    async def _ask_again(self, place: Place, chain: ModelChain, form: Form, before: Written[T]) -> Written[T]:
        reply, question, work = self.body_of(before.answer.value), self.question(form), before.work
        problems = "\n".join(before.trial.unapplied) or (work.details if form != "whole" else "") or work.problem
        failed = {
            "reply": Part("your_reply", reply, Cut.CANDIDATE),
            "problems": Part("failure", problems, Cut.REVIEW),
            "shows_reply": work.was_edit and form != "whole",
        }
        values = {**question.prompt.values, "failed" if before.trial.unapplied else "set_aside": failed}
        written = await self._second_reply(place, chain, question, values, before)
        if written.work.blocked and before.trial.unapplied:  # half a patch, and the reason why the rest is missing
            return replace(before, work=work.model_copy(update={"notes": written.work.blocked}))
        return written

    async def _second_reply(
        self, place: Place, chain: ModelChain, question: Question[T], values: Mapping[str, Any], before: Written[T]
    ) -> Written[T]:
        """From the same author. If none comes, the first stands."""
        inputs = (self.body_of(before.answer.value),)
        again = replace(question, prompt=replace(question.prompt, values=values), inputs=inputs, optional="always")
        try:
            return await self._read(place, await self.run.ask(place, led_by(before.answer.address, chain), again))
        except Unanswered:
            return before

    def _form_for(self, address: str) -> Form:
        seat = next((seat for seat in self.pool if seat.address == address), self.pool[0])
        if not self.in_view or self.options.has_files or seat.is_small:
            return "whole"
        size = max(cautious_count(text.body) for text in self.in_view)
        return "either" if size <= min(seat.output_ceiling or seat.window, seat.window // 3) else "edits"

    async def _read(self, place: Place, answer: Answer[T]) -> Written[T]:
        async def read() -> Work:
            work = self._work_in(reply)
            return work.model_copy(update={"text": None}) if work.text == reply else work

        run, reply, trial = self.run, self.body_of(answer.value), Trial()
        work = await run.step(f"{place.key}/work", Work, read)
        body = reply if work.text is None else work.text
        if self.options.has_files and not work.blocked:
            trial = await run.try_out(f"{place.key}/trial", body, answer.shown_whole)
            had_files = self.in_view and all(text.trial.files for text in self.in_view)
            has_none = not (trial.files or trial.unapplied or trial.rejected) and (
                self.options.workspace or "```" not in body
            )
            if had_files and has_none:
                work = work.model_copy(update={"problem": NO_FILES})
        return Written(answer, work, body, trial, self.in_view[work.base].body if self.in_view else "")

    def _work_in(self, reply: str) -> Work:
        options, sources = self.options, [text.body for text in self.in_view]
        reason, reply = read_blocked(reply)
        if reason and len(reply) <= BRIEF_ASIDE and "```" not in reply:
            return Work(blocked=reason)
        if options.has_files:
            return Work(text=reply, notes=_joined(reason, words_beside_files(reply)))
        numbers = [text.index or 0 for text in self.in_view]
        try:
            revision = revise(reply, dict(zip(numbers, sources, strict=True)) or {0: ""})
        except DoesNotApply as error:
            if not sources:  # there is nothing to edit, so the block is part of the work
                return Work(text=reply, lost_facts=options.lost_in(reply))
            return Work(problem="its edits do not apply", details=str(error), was_edit=True)
        if revision and sources:
            text, notes, base = revision.text, revision.note, numbers.index(revision.base)
        else:
            (text, notes), base = split_talk(reply, [*sources, *(one.text for one in options.subject)]), 0
        task, target = "\n".join([options.instruction, *options.feedback]), options.target
        problem = damage(sources, text, task=task, target=target) if sources else None
        return Work(
            text=text,
            base=base,
            notes=_joined(reason, notes),
            lost_facts=options.lost_in(text),
            problem=problem or "",
            is_only_short=bool(problem) and not damage(sources, text, task=task, target=target, may_cut=True),
            was_edit=revision is not None,
        )


def _joined(*notes: str) -> str:
    return "\n\n".join(filter(None, notes))


def after(error: Unanswered, model: str, detail: str) -> Unanswered:
    """Says why a spare was needed at all."""
    return Unanswered(f"{model} was passed over: {detail}. {error}", model=error.model or model, refused=error.refused)


def note_dropped(run: Run, place: Place, role: str, model: str, reason: str, detail: str) -> None:
    where = {"round": place.round, "phase": place.phase, "role": role, "model": model}
    event = ModelDropped.model_validate({**where, "reason": reason, "detail": one_line(detail, 300)})
    run.note(f"{place.key}/{reason}", event)


async def examined(run: Run, options: RefineOptions, key: str, text: Text) -> Text:
    """Journals the text's trial, and audits its citations."""
    if text.trial != Trial():
        trial = text.trial.model_copy(update={"patch": "", "diff": ""})
        run.note(f"{key}/checked", events.CheckFinished(round=text.round, index=text.index, trial=trial))
    if not options.cites:
        return text
    faults = numbering_faults(text.body)
    if text.sources:  # with none, every address would be a fault, and models would learn to leave them out
        unknown = unknown_addresses(text.body, text.sources)
        faults += [f"{address} is in no search result, citation or context of this run." for address in unknown]
    if not text.trial.files:
        from crossfire.formats.refine.claims import code_faults

        faults += await code_faults(run, options, key, text.body)
    return replace(text, citation_faults=tuple(faults))
