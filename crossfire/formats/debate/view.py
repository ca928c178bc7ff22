"""The proposer's debate with the challenger, as views show it."""

from collections.abc import Mapping
from typing import Any

from crossfire.domain.events import Event
from crossfire.domain.state import RunState
from crossfire.formats.debate import events
from crossfire.formats.debate.progress import ENDINGS, Standing, position
from crossfire.text.phrases import one_line
from crossfire.views.base import DataBlock, FormatView, Line


def _reports(state: RunState) -> Mapping[str, str]:
    from crossfire.formats.debate.report import reports

    return reports(state)


def _narrate(event: Event, state: RunState) -> list[Line]:
    match event:
        case events.TemplatesChosen() if event.chosen_by != "user":
            return [("dim", f"Templates: {Standing(state).templates}.")]
        case events.TurnTaken(report=events.Report() as report):
            point = f": {one_line(report.key_points[0], 100)}" if report.key_points else ""
            return [("", f"Round {event.round} {event.role} ({position(report)}){point}")]
        case events.VerdictGiven(verdict=verdict):
            remarks = " It finds the debate stagnant." * verdict.stagnant
            remarks += "" if verdict.should_continue else " It sees no need for another round."
            return [("", f"Round {event.round} judge: {verdict.scores}.{remarks}")]
    return []


def _summary(state: RunState) -> list[str]:
    shown = ("Stances", "Scores", *(() if state.is_finished else ("Ended",)))  # a finished run's summary says why
    return [f"{name}: {text}." for name, text in Standing(state).in_words().items() if text and name in shown]


def _facts(state: RunState) -> dict[str, Any]:
    standing, options = Standing(state), state.spec.options
    ruling, measured = state.last(events.VerdictGiven), state.last(events.ConvergenceMeasured)
    ended, chosen = state.last(events.DebateEnded), state.last(events.TemplatesChosen)
    plan = state.last(events.PlanWritten)
    return {
        **{name: options[name] for name in ("topic", "judge", "judge_every_n_rounds", "convergence_threshold")},
        "max_rounds": standing.max_rounds,
        "templates": chosen.families if chosen else {},
        "ending": ended and ended.reason,
        "reports": {role: report.model_dump(mode="json") for role, report in standing.latest_reports.items()},
        "stance_distance": measured and measured.distance,
        "verdict": ruling and {"round": ruling.round, **ruling.verdict.model_dump(mode="json")},
        "plan_model": plan and plan.model,
    }


def _gauge(state: RunState) -> str:
    measured, ruling = state.last(events.ConvergenceMeasured), state.last(events.VerdictGiven)
    words = [f"round {max(1, state.round)} of {Standing(state).max_rounds}"]
    if measured and measured.distance is not None:
        words.append(f"agreement {1 - measured.distance:.0%}")
    if ruling:
        words.append(f"judge {ruling.verdict.proposer_score:g}:{ruling.verdict.challenger_score:g}")
    return ", ".join(words)


def _convergence(state: RunState) -> float:
    measured = state.last(events.ConvergenceMeasured)
    return 1 - measured.distance if measured and measured.distance is not None else 0.0


VIEW = FormatView(
    reports=_reports,
    narrate=_narrate,
    summary=_summary,
    facts=_facts,
    gauge=_gauge,
    round_limit=lambda state: state.spec.options["max_rounds"],
    endings=ENDINGS,
    convergence=_convergence,
    announced=("action-plan.html",),
    task=lambda state: state.spec.options["topic"],
    data_block=DataBlock(events.META, "stance"),
    full_screen=True,
)
