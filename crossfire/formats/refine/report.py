"""The loop's report.html: the answer, why it won, and how the run got there."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from crossfire.domain.results import Finding, Result, Trial
from crossfire.domain.state import RunState
from crossfire.formats.refine import events
from crossfire.formats.refine.history import Draft, PlayedRound, Version, closest, rounds_of, starting_point
from crossfire.text.phrases import counted
from crossfire.views import html
from crossfire.views.html.diff import changes, patch
from crossfire.views.html.frame import sources_section
from crossfire.views.html.parts import Tone
from crossfire.views.html.sources import cited_text
from crossfire.views.summary import claim_counts
from crossfire.views.words import duration, short_model

SHORT = 1500  # characters; such a text is always shown whole
LONG = 20_000  # and such a one is not repeated in a diff that is as long as itself
SCREENFUL = 4000  # a longer result is folded if its changes follow

TONES: dict[str, Tone] = {"material": "bad", "minor": "warning", "clean": "good", "no_answer": "bad", "unknown": ""}


def report(state: RunState, endings: Mapping[str, str]) -> str:
    best = state.best
    return html.page(
        state,
        f"{str(state.spec.options['mode']).capitalize()} report",
        *result_sections(state),
        html.section("Why this one", _why(best, state, endings) if best else None),
        _task(state),
        *_round_sections(state),
        _checks(state),
        *map(_final_pick, state.every(events.FinalPick)),
    )


def result_sections(state: RunState) -> list[html.Section]:
    best = state.best
    start = starting_point(state) if best and not best.reply else None  # a patch is its own diff
    changed = [html.section(f"Changes from {start.name}", changes(start.text, best.text))] if start and best else []
    findings = html.section("Open findings", *map(_finding_card, best.open_findings if best else ()))
    return [_answer(state, has_changes=start is not None), *changed, findings, sources_section(state)]


def _answer(state: RunState, *, has_changes: bool) -> html.Section:
    best = state.best
    if best is None:
        return html.answer("Answer", html.note("There is no result yet."))
    trial, notes = best.trial, best.notes
    title = ("Patch" if best.reply else "Answer") if state.is_finished else "Best so far"
    failure = None
    if best.claims:
        text = html.join(cited_text(best.text, best.claims, state, below=2), html.note(claim_counts(best.claims)))
    else:
        text = patch(best.text) if best.reply else html.prose(best.text, below=2)
    if trial and trial.failed:
        failure = html.note(f"This result {'does not apply' if trial.unapplied else 'fails its check'}.", tone="bad")
    elif best.fails:
        failure = html.note("Code found this result to be wrong. The findings and warnings below say why.", tone="bad")
    if has_changes and len(best.text) > SCREENFUL:
        body = html.join(failure, html.folded(f"The whole text, {counted(len(best.text), 'character')}", text))
    else:
        body = html.answer(title, failure, text, html.folded("In the model's own words", html.prose(best.reply))).body
    return html.section(title, html.folded("Its author's notes", html.prose(notes), unfolded=len(notes) < SHORT), body)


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
        html.folded("Instruction", html.prose(options["instruction"]), unfolded=len(options["instruction"]) < SHORT),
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
            duration(event.trial.check.seconds) if event.trial.check else "",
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
    section, start = None, starting_point(state)
    earlier = [start] if start else []
    for number, played in rounds_of(state).items():
        if played.section != section:
            section, start = played.section, starting_point(state, played.section)
            earlier = [start] if start else []
        drafts = sorted(played.drafts, key=lambda draft: draft.written.index)
        parts = [_draft(draft, earlier) for draft in drafts]
        parts += [html.note(trouble, tone="warning") for trouble in played.troubles]
        new = [Version(f"{one.name} of round {number}", one.written.text) for one in drafts if not one.written.carried]
        merged = played.synthesis
        if merged:
            parts += _synthesis(played, merged, earlier, new)
            new.insert(0, Version(f"round {number}", merged.text))
        elif played.decision and not played.decision.merged:
            parts.append(html.note("Its reviewers approved this text as it stands, so there was no merge."))
        earlier = [*new, *earlier[:1]] if new else earlier
        yield html.section(f"Round {number}{f', section {section.section} of {section.of}' if section else ''}", *parts)


def _draft(draft: Draft, earlier: Sequence[Version]) -> html.Html:
    written, reviews = draft.written, sorted(draft.reviews, key=lambda review: review.slot)
    if written.carried:
        name, body = "The last synthesis", html.note("It was reviewed as it stands; nobody rewrote it first.")
    else:
        name, body = draft.name.capitalize(), _as_changes(written.text, earlier) or html.prose(written.text)
    return _text(name, written.model, body, draft.trial, *reviews)


def _synthesis(
    played: PlayedRound, merged: events.SynthesisWritten, earlier: Sequence[Version], drafts: Sequence[Version]
) -> Iterator[html.Html]:
    revision = _as_changes(merged.text, [*drafts, *earlier])
    yield _text("Synthesis", merged.model, revision or html.prose(merged.text), played.trial)
    yield _decision(played.decision)
    if earlier and not revision and len(merged.text) + len(earlier[0].text) < 2 * LONG:
        yield html.folded(f"Changes from {earlier[0].name}", changes(earlier[0].text, merged.text))


def _as_changes(text: str, earlier: Sequence[Version]) -> html.Html | None:
    base = closest(text, earlier) if len(text) > SHORT else None
    if base is None:
        return None
    if base.text.strip() == text.strip():
        return html.note(f"The same text as {base.name}.")
    return html.join(html.note(f"Shown as its changes from {base.name}."), changes(base.text, text))


def _text(name: str, model: str, body: html.Html, trial: Trial, *reviews: events.ReviewWritten) -> html.Html:
    labels = [html.tag("strong", name), html.tag("span", short_model(model), class_="aside")]
    labels += [*_verdict_badges(reviews), _trial_badge(trial)]
    return html.folded(html.Html(" ").join(labels), body, _trial_details(trial), *map(_review_card, reviews))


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
        html.join("Review ", html.badge(review.verdict.replace("_", " "), TONES[review.verdict])),
        *map(_finding_card, review.findings),
        html.facts({"Strengths": html.bullets(review.strengths)}),
        html.prose(review.prose),
        aside=short_model(written.model),
    )


def _verdict_badges(reviews: Sequence[events.ReviewWritten]) -> list[html.Html]:
    verdicts = Counter[str](written.review.verdict for written in reviews)
    return [
        html.badge(counted(verdicts[name], f"{name.replace('_', '-')} review"), tone)
        for name, tone in TONES.items()
        if verdicts[name]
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
    notes += [html.note(f"Cut on purpose: {message}") for message in trial.removed]
    check = trial.check
    if check:
        how = "ran out of time" if check.exit_code is None else f"exit {check.exit_code}"
        aside = html.tag("span", f"{how}, {duration(check.seconds)}", class_="aside")
        summary = html.join(_trial_badge(trial), " ", html.tag("code", check.command), " ", aside)
        output = html.code(check.output.strip()) or html.note("It printed nothing.")
        notes.append(html.folded(summary, output, unfolded=not check.passed))
        tone: Tone = "warning" if check.passed and not check.proves_change else ""
        notes += [html.note(note, tone=tone) for note in trial.check_notes]
    return html.join(*notes)
