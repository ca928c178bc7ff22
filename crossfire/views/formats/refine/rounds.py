"""Each round of the loop: its drafts and their reviews, what the merge kept, and what changed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from crossfire.domain.events import refine
from crossfire.domain.state import RunState
from crossfire.domain.trials import Trial
from crossfire.views import html
from crossfire.views.formats.refine.evidence import review_card, trial_badge, trial_details, verdict_badges
from crossfire.views.html.diff import EFFORT, changes
from crossfire.views.words import short_model

ROUNDS_AT_FULL_EFFORT = 4  # more rounds share the same effort on their diffs


@dataclass
class Round:
    drafts: dict[int, refine.DraftWritten] = field(default_factory=dict)
    reviews: dict[int, list[refine.ReviewWritten]] = field(default_factory=lambda: defaultdict(list))  # by draft
    trials: dict[int | None, Trial] = field(default_factory=dict)  # by draft; None is the synthesis
    synthesis: refine.SynthesisWritten | None = None
    decision: refine.SynthesisDecision | None = None
    troubles: list[str] = field(default_factory=list)


def round_sections(state: RunState) -> Iterator[html.Section]:
    rounds, earlier = _rounds_of(state), _starting_point(state)
    effort = EFFORT * ROUNDS_AT_FULL_EFFORT // max(ROUNDS_AT_FULL_EFFORT, len(rounds))
    for number, played in sorted(rounds.items()):
        parts = [_draft(played, index) for index in sorted(played.drafts)]
        parts += [html.note(trouble, tone="warning") for trouble in played.troubles]
        if merged := played.synthesis:
            parts += [_text("Synthesis", merged, played.trials.get(None)), _decision(played.decision)]
            if earlier:
                parts.append(html.folded(f"Changes from {earlier[0]}", changes(earlier[1], merged.text, effort=effort)))
            earlier = (f"round {number}", merged.text)
        yield html.section(f"Round {number}", *parts)


def _rounds_of(state: RunState) -> dict[int, Round]:
    rounds: dict[int, Round] = defaultdict(Round)
    for event in state.events:
        match event:
            case refine.DraftWritten():
                rounds[event.round].drafts[event.index] = event
            case refine.ReviewWritten():
                rounds[event.round].reviews[event.index].append(event)
            case refine.CheckFinished():
                rounds[event.round].trials[event.index] = event.trial
            case refine.SynthesisWritten():
                rounds[event.round].synthesis = event
            case refine.SynthesisDecision():
                rounds[event.round].decision = event
            case refine.SynthesisRegression():
                rounds[event.round].troubles.append("The synthesis was refused, and the earlier one was kept.")
    return rounds


def _starting_point(state: RunState) -> tuple[str, str] | None:
    options = state.spec.options
    if text := options.get("starting_text"):
        return "the earlier result", text
    subject = options.get("subject", ())
    if options["mode"] == "edit" and len(subject) == 1 and not options.get("workspace"):
        return "the original", subject[0]["text"]
    return None


def _draft(played: Round, index: int) -> html.Html:
    reviews = sorted(played.reviews[index], key=lambda written: written.slot)
    return _text(f"Draft {index}", played.drafts[index], played.trials.get(index), *reviews)


def _text(
    name: str,
    written: refine.DraftWritten | refine.SynthesisWritten,
    trial: Trial | None,
    *reviews: refine.ReviewWritten,
) -> html.Html:
    labels = [html.tag("strong", name), html.tag("span", short_model(written.model), class_="aside")]
    labels += [*verdict_badges(reviews), trial_badge(trial or Trial())]
    return html.folded(
        html.Html(" ").join(labels),
        html.prose(written.text),
        trial_details(trial or Trial()),
        *map(review_card, reviews),
    )


def _decision(decision: refine.SynthesisDecision | None) -> html.Html:
    if decision is None:
        return html.Html()
    rows = [
        [str(entry.index), html.bullets(entry.kept), html.bullets(entry.discarded)] for entry in decision.attributions
    ]
    account = html.join(html.table(["Draft", "Kept", "Discarded"], rows), html.prose(decision.notes))
    return html.folded("What the merge kept", account, unfolded=True) or html.note(
        "The merge did not say what it kept."
    )
