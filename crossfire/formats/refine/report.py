"""The loop's report.html: the answer, why it won, and how the run got there."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from crossfire.domain.results import Finding, Result, Trial
from crossfire.domain.state import RunState
from crossfire.formats.refine import events
from crossfire.text.phrases import counted
from crossfire.views import html
from crossfire.views.html.diff import EFFORT, changes, patch
from crossfire.views.html.parts import Tone
from crossfire.views.words import duration, short_model

ROUNDS_AT_FULL_EFFORT = 4  # more rounds share the same effort on their diffs

TONES: dict[str, Tone] = {"material": "bad", "minor": "warning", "clean": "good", "no_answer": "bad", "unknown": ""}


@dataclass
class Round:
    drafts: dict[int, events.DraftWritten] = field(default_factory=dict)
    reviews: dict[int, list[events.ReviewWritten]] = field(default_factory=lambda: defaultdict(list))  # by draft
    trials: dict[int | None, Trial] = field(default_factory=dict)  # by draft; None is the synthesis
    synthesis: events.SynthesisWritten | None = None
    decision: events.SynthesisDecision | None = None
    troubles: list[str] = field(default_factory=list)


def report(state: RunState, endings: Mapping[str, str]) -> str:
    best = state.best
    return html.page(
        state,
        f"{str(state.spec.options['mode']).capitalize()} report",
        _answer(state),
        html.section("Why this one", _why(best, state, endings) if best else None),
        html.section("Open findings", *map(_finding_card, best.open_findings if best else ())),
        _task(state),
        *_round_sections(state),
        _checks(state),
        *map(_final_pick, state.every(events.FinalPick)),
    )


def _answer(state: RunState) -> html.Section:
    best = state.best
    if best is None:
        return html.answer("Answer", html.note("There is no result yet."))
    trial = best.trial
    return html.answer(
        ("Patch" if best.reply else "Answer") if state.is_finished else "Best so far",
        html.note(f"This result {'does not apply' if trial.unapplied else 'fails its check'}.", tone="bad")
        if trial and trial.failed
        else None,
        patch(best.text) if best.reply else html.prose(best.text, below=2),
        html.folded("In the model's own words", html.prose(best.reply)),
    )


def _why(best: Result, state: RunState, endings: Mapping[str, str]) -> html.Html:
    ending, trial, workspace = endings.get(best.ending), best.trial, state.spec.workspace
    applied = "Applied to the workspace" if state.applied else "Not applied to the workspace"
    files = html.bullets(html.tag("code", name) for name in trial.files) if trial else None
    return html.join(
        html.paragraph(f"This is {best.origin}{f': {best.reason}' if best.reason else ''}."),
        html.paragraph(ending and f"The run ended early: {ending}."),
        *(html.note(warning, tone="warning") for warning in best.warnings),
        html.facts({applied if workspace and workspace.root else "Files": files}),
        _trial_details(trial) if trial else None,
        html.note("The code was not run.") if trial and not trial.check else None,
    )


def _task(state: RunState) -> html.Section:
    options = state.spec.options
    return html.section(
        "Task",
        html.folded("Instruction", html.prose(options["instruction"]), unfolded=len(options["instruction"]) < 1500),
        *(html.folded("Feedback", html.prose(text), unfolded=True) for text in options.get("feedback", ())),
        *(
            html.folded(f"Brief by {short_model(enriched.model)}", html.prose(enriched.brief))
            for enriched in state.every(events.PromptEnriched)
        ),
    )


def _checks(state: RunState) -> html.Section:
    checked = [event for event in state.every(events.CheckFinished) if event.trial.check or event.trial.failed]
    rows = [
        [
            event.subject.capitalize(),
            _trial_badge(event.trial),
            duration(check.seconds) if (check := event.trial.check) else "",
        ]
        for event in sorted(checked, key=lambda event: (event.round, event.index is None, event.index or 0))
    ]
    return html.section("Checks", html.table(["Text", "Result", "Time"], rows, figures_from=2))


def _final_pick(pick: events.FinalPick) -> html.Section:
    judges = [f"Ballot {number}" for number in range(1, len(pick.ballots) + 1)]
    rows = [
        [
            html.join(origin.capitalize(), " ", html.badge("winner", "good") if place == pick.winner else None),
            *(str(ballot.ranking.index(place) + 1) if place in ballot.ranking else "–" for ballot in pick.ballots),
        ]
        for place, origin in enumerate(pick.finalists)
    ]
    return html.section(
        "Final pick",
        html.paragraph(f"The winner is {pick.finalists[pick.winner]}: {pick.reason}."),
        html.table(["Finalist", *judges], rows, figures_from=1),
        html.note("The figures are ranks. The judges saw the finalists as A, B and so on, in opposite orders.")
        if pick.ballots
        else None,
        *(html.card(judge, html.prose(b.reason)) for judge, b in zip(judges, pick.ballots, strict=True) if b.reason),
    )


def _round_sections(state: RunState) -> Iterator[html.Section]:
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
            case events.DraftWritten():
                rounds[event.round].drafts[event.index] = event
            case events.ReviewWritten():
                rounds[event.round].reviews[event.index].append(event)
            case events.CheckFinished():
                rounds[event.round].trials[event.index] = event.trial
            case events.SynthesisWritten():
                rounds[event.round].synthesis = event
            case events.SynthesisDecision():
                rounds[event.round].decision = event
            case events.SynthesisRegression():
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
    written: events.DraftWritten | events.SynthesisWritten,
    trial: Trial | None,
    *reviews: events.ReviewWritten,
) -> html.Html:
    labels = [html.tag("strong", name), html.tag("span", short_model(written.model), class_="aside")]
    labels += [*_verdict_badges(reviews), _trial_badge(trial or Trial())]
    return html.folded(
        html.Html(" ").join(labels),
        html.prose(written.text),
        _trial_details(trial or Trial()),
        *map(_review_card, reviews),
    )


def _decision(decision: events.SynthesisDecision | None) -> html.Html:
    if decision is None:
        return html.Html()
    rows = [
        [str(entry.index), html.bullets(entry.kept), html.bullets(entry.discarded)] for entry in decision.attributions
    ]
    account = html.join(html.table(["Draft", "Kept", "Discarded"], rows), html.prose(decision.notes))
    return html.folded("What the merge kept", account, unfolded=True) or html.note(
        "The merge did not say what it kept."
    )


def _finding_card(finding: Finding) -> html.Html:
    return html.tag(
        "div",
        html.badge(finding.severity, TONES[finding.severity]),
        html.prose(finding.problem),
        finding.quote and html.tag("blockquote", finding.quote, class_="as-written", dir="auto"),
        finding.fix and html.prose(f"**Fix:** {finding.fix}"),
        class_="finding",
    )


def _review_card(written: events.ReviewWritten) -> html.Html:
    review = written.review
    return html.card(
        html.join("Review ", html.badge(review.verdict, TONES[review.verdict])),
        *map(_finding_card, review.findings),
        html.facts({"Strengths": html.bullets(review.strengths)}),
        html.prose(review.prose),
        aside=short_model(written.model),
    )


def _verdict_badges(reviews: Sequence[events.ReviewWritten]) -> list[html.Html]:
    verdicts = Counter[str](written.review.verdict for written in reviews)
    return [
        html.badge(counted(verdicts[name], f"{name} review"), tone) for name, tone in TONES.items() if verdicts[name]
    ]


def _trial_badge(trial: Trial) -> html.Html:
    if trial.unapplied:
        return html.badge("does not apply", "bad")
    if trial.check:
        return html.badge("passes the check", "good") if trial.check.passed else html.badge("fails the check", "bad")
    return html.badge("syntax error", "bad") if trial.syntax_errors else html.Html()


def _trial_details(trial: Trial) -> html.Html:
    notes = [html.note(f"Rejected: {message}", tone="warning") for message in trial.rejected]
    notes += [html.note(f"Does not apply: {message}", tone="bad") for message in trial.unapplied]
    notes += [html.note(f"Syntax error: {message}", tone="warning") for message in trial.syntax_errors]
    if check := trial.check:
        how = "ran out of time" if check.exit_code is None else f"exit {check.exit_code}"
        aside = html.tag("span", f"{how}, {duration(check.seconds)}", class_="aside")
        summary = html.join(_trial_badge(trial), " ", html.tag("code", check.command), " ", aside)
        output = html.code(check.output.strip()) or html.note("It printed nothing.")
        notes.append(html.folded(summary, output, unfolded=not check.passed))
    return html.join(*notes)
