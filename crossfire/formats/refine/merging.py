"""The second half of a round: one model merges the drafts and answers the findings."""

from crossfire.domain.errors import Unanswered
from crossfire.domain.events import refine as events
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Answer, Place
from crossfire.domain.reviews import Merge
from crossfire.formats.dealing import in_turn
from crossfire.formats.refine.examining import examined, written_and_tried
from crossfire.formats.refine.findings import numbered_findings
from crossfire.formats.refine.questions import Questions
from crossfire.formats.refine.texts import Text


async def synthesize(
    run: Run, questions: Questions, number: int, drafts: tuple[Text, ...], previous: Text | None
) -> Text:
    key, task = f"r{number}/merge", questions.task
    chain = in_turn("synthesizer", await run.pool(f"r{number}/deal/synthesizers", "synthesizer"), number - 1)
    run.note(f"{key}/start", events.PhaseStart(round=number, phase="synthesis"))
    place, question = Place(key, number, "synthesis"), questions.merge(drafts, previous)
    try:
        merge, trial = await written_and_tried(run, task, place, chain, question, lambda merge: merge.text)
    except Unanswered as error:
        if previous is None or not error.refused:
            raise
        run.note(key, events.SynthesisRegression(round=number, model=error.model))
        synthesis = previous
    else:
        run.note(key, events.SynthesisWritten(round=number, model=merge.model, text=merge.value.text))
        run.note(f"{key}/decision", _decision(number, merge, drafts))
        settled = {*merge.value.resolved, *merge.value.rejected}
        still_open = tuple(entry.finding for entry in numbered_findings(drafts) if entry.number not in settled)
        sources = frozenset(merge.sources).union(*(draft.sources for draft in drafts))
        text = Text(merge.value.text, number, None, (), still_open, trial, sources=sources, vendor=merge.vendor)
        synthesis = examined(run, task, key, text)
    run.note(f"{key}/end", events.PhaseEnd(round=number, phase="synthesis"))
    return synthesis


def _decision(number: int, merge: Answer[Merge], drafts: tuple[Text, ...]) -> events.SynthesisDecision:
    shown = {draft.index for draft in drafts}
    attributions = tuple(entry for entry in merge.value.attributions if entry.index in shown)
    return events.SynthesisDecision(
        round=number,
        model=merge.model,
        attributions=attributions,
        selected_candidates=tuple(entry.index for entry in attributions if entry.kept),
        discarded_candidates=tuple(entry.index for entry in attributions if entry.discarded and not entry.kept),
        notes=merge.value.notes,
    )
