"""The refinement loop, top to bottom: draft and review, merge, repeat, and pick the best text of the run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import count

from crossfire.domain.errors import Unanswered
from crossfire.domain.format import Format
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Answer, Place
from crossfire.domain.results import Ballot, Merge, Result
from crossfire.formats.refine import events
from crossfire.formats.refine.drafting import Drafting, examined, written_and_tried
from crossfire.formats.refine.options import RefineOptions
from crossfire.formats.refine.questions import Questions
from crossfire.formats.refine.texts import Round, Text, best_draft, contenders, numbered_findings, result_of
from crossfire.formats.shared.seats import assign_chains, in_turn
from crossfire.text.reviews import leaders
from crossfire.text.tokens import rough_count

JUDGES = 2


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


def best_so_far(rounds: Sequence[Round]) -> tuple[Text, str]:
    """With no judge, the last synthesis, unless code has shown another text to be better."""
    best, last = contenders(rounds)[0], rounds[-1].synthesis
    if best is last:
        return best, ""
    verb = "passes the check" if best.trial.check and not best.trial.failed else "has fewer errors in its files"
    return (
        best,
        f"it {verb}, unlike the last synthesis" if not best.trial.failed else "the last synthesis does not apply",
    )


async def pick_best(run: Run, questions: Questions, rounds: Sequence[Round]) -> tuple[Text, str]:
    """The winner, and why it won."""
    finalists = finalists_of(rounds)
    default, proven = best_so_far(rounds)
    if not questions.options.final_pick or len(finalists) == 1:
        return default, proven
    winner, reason = await judge(run, questions, finalists, len(rounds))
    return winner, "; ".join(filter(None, [proven, reason]))


def finalists_of(rounds: Sequence[Round]) -> list[Text]:
    """The last synthesis, up to three earlier ones with the first among them, and the best draft."""
    texts = contenders(rounds)
    syntheses = [text for text in texts if text.index is None]
    if len(syntheses) > 4:
        syntheses = [*syntheses[:3], syntheses[-1]]
    return syntheses + [text for text in texts if text.index is not None]


async def judge(run: Run, questions: Questions, finalists: Sequence[Text], number: int) -> tuple[Text, str]:
    """Two judges rank the finalists blind, in opposite orders. A tie, or no vote, goes to the earlier finalist."""
    authors = {text.vendor for text in finalists}
    pool = sorted(await run.pool("pick/deal", "judge"), key=lambda seat: seat.vendor in authors)
    forwards = list(range(len(finalists)))

    async def vote(slot: int, order: list[int]) -> Ballot:
        question = questions.judge([finalists[place] for place in order])
        chain = assign_chains("judge", pool, JUDGES)[slot]
        ballot = (await run.ask(Place(f"pick/{slot}", number, "judging"), chain, question)).value
        return Ballot(ranking=tuple(order[place] for place in ballot.ranking), reason=ballot.reason)

    cast = await run.each("pick", [partial(vote, 0, forwards), partial(vote, 1, forwards[::-1])], need=0)
    ballots = [ballot for ballot in cast if ballot and ballot.ranking]
    best = leaders([ballot.ranking for ballot in ballots], len(finalists))
    reason = _why(ballots, best, len(finalists))
    origins = tuple(text.origin for text in finalists)
    run.note("pick/result", events.FinalPick(finalists=origins, ballots=tuple(ballots), winner=best[0], reason=reason))
    return finalists[best[0]], reason


def _why(ballots: Sequence[Ballot], best: Sequence[int], count: int) -> str:
    if not ballots:
        return "no judge gave a usable vote, so it was kept"
    if len(best) > 1:
        return f"the judges were split over {count} finalists, and a tie keeps the later synthesis"
    if len(ballots) == 1:
        return f"the one judge who voted ranked it first of {count} finalists"
    if all(ballot.ranking[0] == best[0] for ballot in ballots):
        return f"both judges ranked it first of {count} finalists"
    return f"it had the judges' best combined rank of {count} finalists"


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
