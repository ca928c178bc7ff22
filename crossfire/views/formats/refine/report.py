"""The loop's report.html: the answer, why it won, and how the run got there."""

from collections.abc import Mapping

from crossfire.domain.events import refine
from crossfire.domain.results import Result
from crossfire.domain.state import RunState
from crossfire.views import html
from crossfire.views.formats.refine.evidence import finding_card, trial_badge, trial_details
from crossfire.views.formats.refine.rounds import round_sections
from crossfire.views.html.diff import patch
from crossfire.views.words import duration, short_model


def report(state: RunState, endings: Mapping[str, str]) -> str:
    best = state.best
    return html.page(
        state,
        f"{str(state.spec.options['mode']).capitalize()} report",
        _answer(state),
        html.section("Why this one", _why(best, state, endings) if best else None),
        html.section("Open findings", *map(finding_card, best.open_findings if best else ())),
        _task(state),
        *round_sections(state),
        _checks(state),
        *map(_final_pick, state.every(refine.FinalPick)),
    )


def _answer(state: RunState) -> html.Section:
    best = state.best
    if best is None:
        return html.answer("Answer", html.note("There is no result yet."))
    trial = best.trial
    return html.answer(
        ("Patch" if best.reply else "Answer") if state.is_finished else "Best so far",
        html.note("This result fails its check.", tone="bad") if trial and trial.failed else None,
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
        trial_details(trial) if trial else None,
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
            for enriched in state.every(refine.PromptEnriched)
        ),
    )


def _checks(state: RunState) -> html.Section:
    checked = [event for event in state.every(refine.CheckFinished) if event.trial.check or event.trial.failed]
    rows = [
        [
            f"Round {event.round} {'synthesis' if event.index is None else f'draft {event.index}'}",
            trial_badge(event.trial),
            duration(event.trial.check.seconds) if event.trial.check else "",
        ]
        for event in sorted(checked, key=lambda event: (event.round, event.index is None, event.index or 0))
    ]
    return html.section("Checks", html.table(["Text", "Result", "Time"], rows, figures_from=2))


def _final_pick(pick: refine.FinalPick) -> html.Section:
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
