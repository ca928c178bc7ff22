"""What a reader must know about a run before trusting its report."""

import time
from typing import Literal, NamedTuple

from crossfire.domain.money import dollars
from crossfire.domain.state import RunState
from crossfire.text.phrases import counted
from crossfire.views.words import duration


class Caveat(NamedTuple):
    tone: Literal["warning", "bad"]
    label: str
    text: str
    details: tuple[str, ...] = ()


def caveats(state: RunState) -> list[Caveat]:
    found = []
    if state.spec.dry_run:
        found.append(Caveat("warning", "Simulated", "This is a dry run: no model was called, and no text is real."))
    if state.outcome is None:
        text = "The run was still going when this was written, or its process had died."
        found.append(Caveat("bad", "Unfinished", text))
    elif not state.is_finished:
        text = f"{state.outcome.message} This is what the run had reached; resuming it goes on from there."
        found.append(Caveat("bad", state.outcome.state.capitalize(), text.strip()))
    if state.degraded:
        found.append(Caveat("warning", "Degraded", "The result may be the worse for this:", state.degraded))
    return found


def byline(state: RunState) -> str:
    cost = state.cost()
    words = [time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(state.started_at))]
    words += [counted(state.rounds_finished, "round"), counted(cost.calls, "call"), duration(state.seconds)]
    if not state.spec.dry_run and cost.unpriced_calls < cost.calls:
        words.append(("at least " if cost.unpriced_calls else "") + dollars(cost.total_cost))
    return " · ".join(words)
