"""The refinement loop, as views show it."""

from crossfire.domain.events import Event, refine
from crossfire.domain.state import RunState
from crossfire.text.phrases import one_line
from crossfire.views.formats import FormatView, Line
from crossfire.views.formats.refine.files import files
from crossfire.views.words import duration


def _narrate(event: Event, state: RunState) -> list[Line]:
    if not isinstance(event, refine.CheckFinished):
        return []
    what = f"round {event.round} {'synthesis' if event.index is None else f'draft {event.index}'}"
    lines = [("warning", f"{what}: {message}") for message in event.trial.rejected]
    if event.trial.unapplied:
        lines.append(("dim", f"{what}: {one_line(event.trial.unapplied[0])}"))
    if check := event.trial.check:
        lines.append(("dim", f"{what} {'passes' if check.passed else 'fails'} the check ({duration(check.seconds)})"))
    return lines


def _reports(state: RunState) -> dict[str, str]:
    from crossfire.views.formats.refine.report import report

    return {"report.html": report(state, VIEW.endings)}


VIEW: FormatView = FormatView(
    reports=_reports,
    files=files,
    narrate=_narrate,
    endings={"early_stop": "the reviews found nothing material"},
    announced=("report.html",),
)
