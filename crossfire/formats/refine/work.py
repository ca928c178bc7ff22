"""What code makes of a writer's reply: its edits or files are applied, and the text is compared with its source."""

from collections.abc import Collection, Sequence

from crossfire.domain.ports import Run
from crossfire.domain.record import Record
from crossfire.domain.results import Trial
from crossfire.domain.spec import Document
from crossfire.edits.blocks import read_blocks
from crossfire.edits.prose import revise, words_beside_files
from crossfire.edits.search_replace import DoesNotApply
from crossfire.formats.refine.file_guards import guard_diff, guard_files
from crossfire.formats.refine.guards import guard_text
from crossfire.formats.refine.options import RefineOptions
from crossfire.formats.refine.replies import given_texts, work_in
from crossfire.formats.refine.texts import Alarm, Removed, Text
from crossfire.replies.control_lines import read_blocked
from crossfire.replies.work import WorkReply
from crossfire.text.phrases import paragraphs

NO_FILES = "it hands in no files, though the text that it came from does"
BRIEF_ASIDE = 400  # characters; with more beside the line, a writer who calls itself blocked has done the work


class Work(Record):
    """It is stored, so that a resume finds what the run found."""

    text: str | None = None  # None if it is the reply as it stands
    base: int = 0  # the place, among the texts in view, of the one that it came from
    notes: str = ""
    alarms: tuple[Alarm, ...] = ()
    removed: Removed | None = None
    removed_from_files: tuple[str, ...] = ()
    problem: str = ""  # why it cannot replace the text that it came from
    details: str = ""  # the same at length, for its author
    was_edit: bool = False
    blocked: str = ""


async def examine_reply(
    run: Run,
    options: RefineOptions,
    key: str,
    reply: str,
    in_view: Sequence[Text],
    shown_whole: Collection[str] | None = None,
) -> tuple[Work, str, Trial]:
    """With the text that the reply makes, and the trial of its files. `in_view` is the texts that it revises."""

    async def read() -> Work:
        if run.is_simulated:  # its replies keep the whole text, and comparing a book in every round takes long
            return Work()
        work = _work_of(options, parts, in_view, run.documents)
        return work.model_copy(update={"text": None}) if work.text == reply else work

    parts = work_in(reply, given_texts(options, in_view), options.has_files)
    inputs = [reply, options.brief.model_dump_json(), *(text.body for text in in_view)]
    inputs += [alarm.model_dump_json() for text in in_view for alarm in text.alarms]
    work = await run.step(f"{key}/work", Work, read, inputs)
    body = reply if work.text is None else work.text
    if not options.has_files or work.blocked or work.problem:
        return work, body, Trial()

    trial = await run.try_out(f"{key}/trial", body, shown_whole, parts.declares_cut)
    trial = trial.model_copy(update={"removed": tuple(dict.fromkeys([*trial.removed, *work.removed_from_files]))})
    had_files = bool(in_view) and all(text.trial.files for text in in_view)
    has_files = bool(trial.files or trial.unapplied or trial.rejected) or (not options.workspace and "```" in body)
    if had_files and not has_files:
        return work.model_copy(update={"problem": NO_FILES}), body, trial
    return work.model_copy(update={"alarms": guard_diff(options, trial.diff, parts, in_view)}), body, trial


def _work_of(options: RefineOptions, reply: WorkReply, in_view: Sequence[Text], documents: Sequence[Document]) -> Work:
    reason, text = read_blocked(reply.text)
    if reason and len(text) <= BRIEF_ASIDE and "```" not in text:
        return Work(blocked=reason)
    notes = [reason, reply.note]
    if options.has_files:
        # Without a workspace or a check the reply itself is the result, so the words in its <work> stay there.
        is_all_work = reply.is_tagged and not (options.workspace or options.verify)
        if read_blocks(text) or not reply.is_tagged:
            notes.append("" if is_all_work else words_beside_files(text))
        verdict = guard_files(options, text, reply, in_view, documents)
        return Work(text=text, notes=paragraphs(notes), **verdict._asdict())

    numbers, base, revision = [one.index or 0 for one in in_view], 0, None
    if in_view:
        try:
            revision = revise(text, {number: one.body for number, one in zip(numbers, in_view, strict=True)})
        except DoesNotApply as error:
            return Work(problem="its edits do not apply", details=str(error), was_edit=True)
    if revision:
        text, base = revision.text, numbers.index(revision.base)
        notes.append(revision.note)
    verdict = guard_text(options, text, reply, in_view, was_edit=revision is not None)
    return Work(text=text, base=base, notes=paragraphs(notes), was_edit=revision is not None, **verdict._asdict())
