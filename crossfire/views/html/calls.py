"""When each call ran, and what each model cost."""

from dataclasses import dataclass

from crossfire.domain import events
from crossfire.domain.money import Cost, dollars
from crossfire.domain.state import Call, RunState
from crossfire.text.phrases import counted, one_line
from crossfire.views.html.elements import Html, join, tag
from crossfire.views.html.parts import COLOURS, folded, note, table
from crossfire.views.summary import cost_line
from crossfire.views.words import duration, short_model

MOST_UNFOLDED = 40


@dataclass
class Span:
    """A call on the run's own clock, which stands still between a stop and its resume."""

    call: Call
    sitting: int  # how many resumes came before it
    start: float
    end: float


def spans(state: RunState) -> list[Span]:
    found: dict[int, Span] = {}
    running: dict[int, Span] = {}
    clock, last_at, sitting = 0.0, state.started_at, 0
    for event in state.events:
        if isinstance(event, events.RunResumed):
            sitting += 1
            running.clear()
        else:
            clock += max(0.0, event.at - last_at)
        last_at = event.at
        for span in running.values():
            span.end = clock
        if isinstance(event, events.CallStarted):
            found[event.call] = running[event.call] = Span(state.calls[event.call], sitting, clock, clock)
        elif isinstance(event, events.CallFinished):
            running.pop(event.call, None)
    return list(found.values())


def timeline(state: RunState) -> Html:
    calls = spans(state)
    if not calls:
        return Html()
    total = max(span.end for span in calls)
    roles = list(dict.fromkeys(span.call.started.role for span in calls))
    rows, sitting = [], 0
    for span in calls:
        if span.sitting != sitting:
            rows.append(tag("li", "Resumed", class_="resumed"))
            sitting = span.sitting
        rows.append(_row(span, total or 1.0, roles.index(span.call.started.role)))
    summary = f"{counted(len(calls), 'call')} in {duration(total)}"
    summary += ", without the time that the run was stopped" if sitting else ""
    return folded(summary, tag("ol", *rows, class_="timeline"), unfolded=len(calls) <= MOST_UNFOLDED)


def _row(span: Span, total: float, colour: int) -> Html:
    started, finished = span.call.started, span.call.finished
    trouble = finished.fault if finished else "no reply on record"
    who = f"Round {started.round} {started.role}" if started.round else started.role.capitalize()
    place = f"left:{span.start / total:.2%};width:{(span.end - span.start) / total:.2%}"
    return tag(
        "li",
        tag("span", who, " ", tag("small", short_model(started.model)), class_="who"),
        tag("span", tag("i", style=place), class_="track failed" if trouble else f"track c{colour % COLOURS}"),
        tag("span", duration(span.end - span.start), class_="figure"),
        trouble and tag("small", one_line(trouble), class_="trouble"),
    )


def cost_by_model(state: RunState) -> Html:
    if not state.calls:
        return Html()
    if state.spec.dry_run:
        return note("No model was called, and nothing was spent.")
    by_model: dict[str, list[Call]] = {}
    for call in state.calls.values():
        by_model.setdefault(call.started.model, []).append(call)
    costs = {model: Cost.of((model, call.charge) for call in calls) for model, calls in by_model.items()}
    rows = [
        [
            short_model(model),
            "unknown" if cost.unpriced_calls == cost.calls else dollars(cost.total_cost),
            *(f"{count:,}" for count in (cost.calls, cost.total_input_tokens, cost.total_output_tokens)),
        ]
        for model, cost in sorted(costs.items(), key=lambda item: -item[1].total_cost)
    ]
    header = ["Model", "Cost", "Calls", "Tokens in", "Out"]
    return join(table(header, rows, figures_from=1), note(cost_line(state.cost())))
