"""The refinement loop, as views show it, and the files that it keeps in its run folder."""

from collections.abc import Iterator

from crossfire.domain.events import Event, ReplyRejected, RunFinished, RunStarted
from crossfire.domain.state import RunState
from crossfire.formats.refine import events
from crossfire.text.phrases import one_line
from crossfire.views.base import File, FormatView, Line, in_file_name, json_file
from crossfire.views.speeches import review_as_markdown
from crossfire.views.words import duration

META_OPTIONS = ("num_generators", "num_reviewers_per_candidate", "num_rounds", "early_stop", "early_stop_threshold")


def files(event: Event, state: RunState) -> Iterator[File]:
    options = state.spec.options
    match event:
        case RunStarted():
            yield File("original-instruction.md", options["instruction"])
        case events.PromptEnriched():
            yield File("enriched-instruction.md", event.brief)
        case events.DraftWritten():
            yield File(f"round-{event.round}/candidate-{event.index}-{in_file_name(event.model)}.md", event.text)
        case events.ReviewWritten():
            name = f"round-{event.round}/review-c{event.index}-{in_file_name(event.model)}.md"
            yield File(name, review_as_markdown(event.review), replaces=False)
        case events.SynthesisWritten() | ReplyRejected(phase="synthesis"):  # an accepted one comes last
            yield File(f"round-{event.round}/synthesis.md", event.text)
        case RunFinished():
            brief = next((enriched.brief for enriched in state.every(events.PromptEnriched)), "")
            meta = {
                "mode": options["mode"],
                "original_instruction": options["instruction"],
                "enriched_instruction": brief or options["instruction"],
                **{name: options[name] for name in META_OPTIONS},
                "dry_run": state.spec.dry_run,
                "cost": event.cost.model_dump(),
            }
            yield json_file("meta.json", meta)


def _narrate(event: Event, state: RunState) -> list[Line]:
    if not isinstance(event, events.CheckFinished):
        return []
    what = f"round {event.round} {'synthesis' if event.index is None else f'draft {event.index}'}"
    lines = [("warning", f"{what}: {message}") for message in event.trial.rejected]
    if event.trial.unapplied:
        lines.append(("dim", f"{what}: {one_line(event.trial.unapplied[0])}"))
    if check := event.trial.check:
        lines.append(("dim", f"{what} {'passes' if check.passed else 'fails'} the check ({duration(check.seconds)})"))
    return lines


def _reports(state: RunState) -> dict[str, str]:
    from crossfire.formats.refine.report import report

    return {"report.html": report(state, VIEW.endings)}


VIEW: FormatView = FormatView(
    reports=_reports,
    files=files,
    narrate=_narrate,
    endings={"early_stop": "the reviews found nothing material"},
    announced=("report.html",),
)
