"""On a terminal: a live line for each seat of the round, the running cost, and the rendered result."""

import time
from collections import deque

from markdown_it import MarkdownIt
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from crossfire.domain import events
from crossfire.domain.events import Event
from crossfire.domain.money import dollars
from crossfire.domain.state import Call, RunState
from crossfire.text.phrases import counted, one_line
from crossfire.views.base import Line
from crossfire.views.narration import Narrator, stage_of
from crossfire.views.words import duration, harmless, of_cap, short_model

STYLES = {"bad": "bold red", "warning": "yellow", "good": "green", "dim": "dim", "": ""}
CHARACTERS_PER_TOKEN = 4
LATEST_STEPS = 5  # tool calls that stay in sight under the seats; a run makes too many to print them all


class LiveProgress:
    """Outside text is only ever handed to Rich as `Text`, never as markup."""

    def __init__(self, console: Console, program: str = "crossfire") -> None:
        self._console = console
        self._narrator = Narrator(program)
        self._state: RunState | None = None
        self._live: Live | None = None
        self._spinner = Spinner("dots")
        self._waits: dict[str, events.Retry] = {}
        self._first_call = 0  # of the round on show
        self._steps: deque[Line] = deque(maxlen=LATEST_STEPS)

    def tell(self, event: Event) -> None:
        self._write(self._narrator.aside(event))

    def show(self, event: Event, state: RunState) -> None:
        self._state = state
        match event:
            case events.RunResumed():
                self._first_call = len(state.calls)
            case events.CallStarted() if self._live is None and not state.spec.dry_run:
                self._live = Live(
                    get_renderable=self._render, console=self._console, transient=True, redirect_stdout=False
                )
                self._live.start()
            case events.Retry() if event.wait:
                self._waits[event.model] = event
                return
            case events.CommandStarted() | events.CommandFinished() | events.FileEdited() | events.Looked() if (
                self._live
            ):
                self._steps.extend(self._narrator.lines(event, state))
                return
            case events.RoundFinished() if not state.spec.dry_run:
                self._steps.clear()
                self._first_call = len(state.calls)
                self._write([("dim", f"Round {state.rounds_finished} finished. {self._totals(state)}")])
            case events.RunFinished():
                self.close()
        self._write(self._narrator.lines(event, state))

    def close(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _write(self, lines: list[Line]) -> None:
        for tone, text in lines:
            self._console.print(Text(harmless(text), style=STYLES[tone]), soft_wrap=True)

    def _render(self) -> RenderableType:
        """Runs on Rich's own thread, so it copies what it goes through."""
        state = self._state
        now = time.time()
        if state is None:
            return Text()
        latest = {call.started.key: call for call in list(state.calls.values())[self._first_call :]}
        waits = [wait for wait in list(self._waits.values()) if wait.at + wait.wait > now][:3]
        calls = list(latest.values())
        steps = list(self._steps)
        rows = max(3, self._console.height - 4 - len(waits) - len(steps))
        if len(calls) > rows:  # calls under way stay in sight
            calls = sorted(calls, key=lambda call: call.finished is None)[-rows:]
        table = Table.grid(padding=(0, 2))
        for justify in ("left", "left", "left", "right", "right"):
            table.add_column(justify=justify, no_wrap=True)
        for call in calls:
            table.add_row(*self._row(call, now), style="dim" if call.finished else "")
        notes = [Text(harmless(f"  {step}"), style="dim", no_wrap=True, overflow="ellipsis") for _, step in steps]
        for wait in waits:
            line = f"Waiting {wait.at + wait.wait - now:.0f} s for {short_model(wait.model)}: {one_line(wait.detail)}"
            notes.append(Text(harmless(line), style="yellow", no_wrap=True, overflow="ellipsis"))
        return Group(table, *notes, Text(self._totals(state, now - state.last_at), style="bold"))

    def _row(self, call: Call, now: float) -> list[RenderableType]:
        mark: RenderableType = self._spinner
        tokens = sum(map(len, list(call.streamed))) // CHARACTERS_PER_TOKEN
        if call.finished:
            mark = Text("✓", style="green") if call.finished.reply else Text("✗", style="red")
            tokens = call.charge.output_tokens
            now = call.finished.at
        cells = [stage_of(call), one_line(short_model(call.started.model), 36), duration(now - call.started.at)]
        return [mark, *(Text(harmless(cell)) for cell in cells), Text(counted(tokens, "token"))]

    def _totals(self, state: RunState, since_last_event: float = 0.0) -> str:
        cost = state.cost(running=False)
        spent = dollars(cost.total_cost) + of_cap(state.spec.setup.limits.max_cost)
        line = f"{duration(state.seconds + since_last_event)}, {spent} so far"
        if cost.unpriced_calls:
            line += f", and {counted(cost.unpriced_calls, 'call')} of unknown cost"
        if state.paused:
            line += ", paused"
        return line


def render_result(text: str, console: Console, *, is_code: bool = False) -> None:
    text = harmless(text)
    if is_code:  # Markdown would eat its stars and underscores, and padding would spoil it for copying
        console.print(Text(text), soft_wrap=True)
        return
    markdown = Markdown("", hyperlinks=False)
    # Rich's own parser drops anything that looks like HTML, and joins the lines of a poem.
    markdown.parsed = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).parse(text)
    for block in markdown.parsed:
        for token in block.children or ():
            token.content = harmless(token.content)  # an entity such as &#x202e; has only now become a character
            if token.type == "softbreak":
                token.type = "hardbreak"
    console.print(markdown)
