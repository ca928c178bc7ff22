"""The refinement loop, top to bottom: draft and review, merge, repeat, and pick the best text of the run."""

from dataclasses import replace
from functools import partial
from itertools import count

from crossfire.domain.errors import Unanswered
from crossfire.domain.format import Format
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Answer, Place
from crossfire.domain.results import Merge, Result
from crossfire.formats.refine import events
from crossfire.formats.refine.drafting import Drafting, examined, written_and_tried
from crossfire.formats.refine.options import RefineOptions
from crossfire.formats.refine.picking import best_so_far, pick_best
from crossfire.formats.refine.questions import Questions
from crossfire.formats.refine.texts import Round, Text, best_draft, numbered_findings, result_of
from crossfire.formats.shared.seats import in_turn
from crossfire.text.tokens import rough_count


async def play(run: Run, options: RefineOptions) -> Result:
    questions = Questions(options, brief=await enrich(run, options))
    rounds: list[Round] = []
    ending = "completed"
    for number in count(1):
        previous = rounds[-1].synthesis if rounds else None
        drafts = await Drafting(run, questions, number, starting_point(rounds)).reviewed_drafts()
        keep_if_better(run, options, best_draft(drafts), rounds)
        try:
            rounds.append(Round(drafts, await synthesize(run, questions, number, drafts, previous)))
        except Unanswered:
            keep_if_better(run, options, best_draft(drafts), rounds, unmerged=True)
            raise
        run.keep(f"r{number}/best", result_of(options, *best_so_far(rounds)))
        steering = await run.checkpoint(f"r{number}/end")
        if (remaining := options.num_rounds + steering.extra_rounds - number) <= 0:
            break
        # Guidance for a role of the next round is a reason to hold that round.
        if (
            options.early_stop
            and rounds[-1].is_clean(options.target)
            and not set(steering.waiting) - {"enricher", "judge"}
        ):
            run.note("early-stop", events.EarlyStop(round=number, remaining_rounds=remaining))
            ending = "early_stop"
            break
    return result_of(options, *await pick_best(run, questions, rounds), ending=ending)


def starting_point(rounds: list[Round]) -> Text | None:
    """The last synthesis, unless it has broken what an earlier text got right. No source met since is forgotten."""
    return replace(best_so_far(rounds)[0], sources=rounds[-1].synthesis.sources) if rounds else None


def keep_if_better(
    run: Run, options: RefineOptions, draft: Text, rounds: list[Round], *, unmerged: bool = False
) -> None:
    """A draft displaces an earlier text on proof, or if its reviews approve it and no merge can be had."""
    earlier = best_so_far(rounds)[0].proof if rounds else -1
    if draft.proof > earlier or (unmerged and draft.proof == earlier and draft.is_approved):
        run.keep(f"r{draft.round}/best-draft", result_of(options, draft))


async def enrich(run: Run, options: RefineOptions) -> str:
    """A brief that adds to the instruction. The run goes on without one if need be."""
    pool = await run.pool("enrich/deal", "enricher") if options.enrich else ()
    if not pool:
        return ""
    note = partial(run.note, "enrich/result")
    try:
        brief = await run.ask(
            Place("enrich", 0, "enrichment"), in_turn("enricher", pool, 0), Questions(options).enrich()
        )
    except Unanswered as error:
        note(events.EnrichmentFailed(model=error.model or pool[0].id, error=str(error)))
        return ""
    before, after = rough_count(options.instruction), rough_count(brief.value)
    note(events.PromptEnriched(model=brief.model, original_tokens=before, enriched_tokens=after, brief=brief.value))
    return brief.value


async def synthesize(
    run: Run, questions: Questions, number: int, drafts: tuple[Text, ...], previous: Text | None
) -> Text:
    """The second half of a round: one model merges the drafts and answers the findings."""
    key, options = f"r{number}/merge", questions.options
    chain = in_turn("synthesizer", await run.pool(f"r{number}/deal/synthesizers", "synthesizer"), number - 1)
    run.note(f"{key}/start", events.PhaseStart(round=number, phase="synthesis"))
    place, question = Place(key, number, "synthesis"), questions.merge(drafts, previous)
    try:
        merge, trial = await written_and_tried(run, options, place, chain, question, lambda merge: merge.text)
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
        synthesis = examined(run, options, key, text)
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


FORMAT = Format(
    "refine",
    revision=1,
    options=RefineOptions,
    play=play,
    roles=RefineOptions.roles,
    title=lambda options: options.instruction,
    optional_roles=("enricher", "judge"),
    with_inputs=RefineOptions.with_inputs,
    failure_reasons={"synthesis": "synth_failure"},
    shortened_parts={"candidate_truncation": "drafts", "review_truncation": "findings"},
)
