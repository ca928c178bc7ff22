"""Progress as plain lines, for a stream that is no terminal."""

from typing import TextIO

from crossfire.domain import events
from crossfire.domain.events import Event
from crossfire.domain.money import dollars
from crossfire.domain.state import RunState
from crossfire.views.base import Line
from crossfire.views.narration import Narrator, stage_of
from crossfire.views.words import duration, harmless, short_model


class PlainProgress:
    def __init__(self, stream: TextIO, program: str = "crossfire") -> None:
        self._stream = stream
        self._narrator = Narrator(program)

    def tell(self, event: Event) -> None:
        self._write(self._narrator.aside(event))

    def show(self, event: Event, state: RunState) -> None:
        if isinstance(event, events.CallFinished) and event.reply and not state.spec.dry_run:
            call, charge = state.calls[event.call], event.charge
            figures = [duration(event.at - call.started.at), f"{charge.output_tokens:,} tokens"]
            figures += [dollars(charge.cost)] if charge.cost else []
            self._write([("", f"{stage_of(call)}: {short_model(call.started.model)}, {', '.join(figures)}")])
        self._write(self._narrator.lines(event, state))

    def close(self) -> None:
        pass

    def _write(self, lines: list[Line]) -> None:
        for _, text in lines:
            print(harmless(text), file=self._stream, flush=True)
