"""The second half of a round: one model merges the drafts and answers the findings."""

from crossfire.domain.errors import Unanswered
from crossfire.domain.events import refine as events
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Answer, Place
from crossfire.domain.reviews import Merge
from crossfire.formats.dealing import in_turn
from crossfire.formats.refine.questions import Questions
from crossfire.formats.refine.results import result_of
from crossfire.formats.refine.texts import Text, best_draft


async def synthesize(
    run: Run, questions: Questions, number: int, drafts: tuple[Text, ...], previous: Text | None
) -> Text:
    key = f"r{number}/merge"
    hand = in_turn("synthesizer", await run.deal(f"r{number}/deal/synthesizers", "synthesizer"), number - 1)
    run.note(f"{key}/start", events.PhaseStart(round=number, phase="synthesis"))
    try:
        merge = await run.ask(Place(key, number, "synthesis"), hand, questions.merge(drafts, previous))
    except Unanswered as error:
        if previous is None or not error.refused:
            if (draft := best_draft(drafts)).is_approved:
                run.keep(f"{key}/unmerged", result_of(questions.task, draft))
            raise
        run.note(key, events.SynthesisRegression(round=number, model=error.model))
        synthesis = previous
    else:
        run.note(key, events.SynthesisWritten(round=number, model=merge.model, text=merge.value.text))
        run.note(f"{key}/decision", _decision(number, merge, drafts))
        findings = [finding for draft in drafts for finding in draft.open_findings]
        settled = {*merge.value.resolved, *merge.value.rejected}
        still_open = tuple(finding for place, finding in enumerate(findings, 1) if place not in settled)
        synthesis = Text(merge.value.text, number, open_findings=still_open)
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
