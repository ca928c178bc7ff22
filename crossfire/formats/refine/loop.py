"""The loop, top to bottom."""

from dataclasses import replace
from functools import partial
from itertools import count

from crossfire.domain.errors import Unanswered
from crossfire.domain.events import refine as events
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Place
from crossfire.domain.results import Result
from crossfire.formats.dealing import in_turn
from crossfire.formats.refine.drafting import Drafting
from crossfire.formats.refine.merging import synthesize
from crossfire.formats.refine.picking import best_so_far, pick_best
from crossfire.formats.refine.questions import Questions
from crossfire.formats.refine.results import result_of
from crossfire.formats.refine.task import RefineOptions
from crossfire.formats.refine.texts import Round, Text, best_draft
from crossfire.text.tokens import rough_count


async def refine(run: Run, task: RefineOptions) -> Result:
    questions = Questions(task, brief=await enrich(run, task))
    rounds: list[Round] = []
    ending = "completed"
    for number in count(1):
        previous = rounds[-1].synthesis if rounds else None
        drafts = await Drafting(run, questions, number, starting_point(rounds)).reviewed_drafts()
        keep_if_better(run, task, best_draft(drafts), rounds)
        try:
            rounds.append(Round(drafts, await synthesize(run, questions, number, drafts, previous)))
        except Unanswered:
            keep_if_better(run, task, best_draft(drafts), rounds, unmerged=True)
            raise
        run.keep(f"r{number}/best", result_of(task, *best_so_far(rounds)))
        steering = await run.checkpoint(f"r{number}/end")
        if (remaining := task.num_rounds + steering.extra_rounds - number) <= 0:
            break
        # Guidance for a role of the next round is a reason to hold that round.
        if task.early_stop and rounds[-1].is_clean(task.target) and not set(steering.waiting) - {"enricher", "judge"}:
            run.note("early-stop", events.EarlyStop(round=number, remaining_rounds=remaining))
            ending = "early_stop"
            break
    return result_of(task, *await pick_best(run, questions, rounds), ending=ending)


def starting_point(rounds: list[Round]) -> Text | None:
    """The last synthesis, unless it has broken what an earlier text got right. No source met since is forgotten."""
    return replace(best_so_far(rounds)[0], sources=rounds[-1].synthesis.sources) if rounds else None


def keep_if_better(run: Run, task: RefineOptions, draft: Text, rounds: list[Round], *, unmerged: bool = False) -> None:
    """A draft displaces an earlier text on proof, or if its reviews approve it and no merge can be had."""
    earlier = best_so_far(rounds)[0].proof if rounds else -1
    if draft.proof > earlier or (unmerged and draft.proof == earlier and draft.is_approved):
        run.keep(f"r{draft.round}/best-draft", result_of(task, draft))


async def enrich(run: Run, task: RefineOptions) -> str:
    """A brief that adds to the instruction. The run goes on without one if need be."""
    pool = await run.pool("enrich/deal", "enricher") if task.enrich else ()
    if not pool:
        return ""
    note = partial(run.note, "enrich/result")
    try:
        brief = await run.ask(Place("enrich", 0, "enrichment"), in_turn("enricher", pool, 0), Questions(task).enrich())
    except Unanswered as error:
        note(events.EnrichmentFailed(model=error.model or pool[0].id, error=str(error)))
        return ""
    before, after = rough_count(task.instruction), rough_count(brief.value)
    note(events.PromptEnriched(model=brief.model, original_tokens=before, enriched_tokens=after, brief=brief.value))
    return brief.value
