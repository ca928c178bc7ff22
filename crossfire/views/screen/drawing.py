"""How each entry of the transcript looks. Outside text is never markup, and its control characters are replaced."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from rich.console import Console
from rich.text import Text

from crossfire.domain.calls import Thought
from crossfire.domain.money import dollars
from crossfire.text.phrases import counted, one_line
from crossfire.views.base import DataBlock
from crossfire.views.live import CHARACTERS_PER_TOKEN, STYLES, render_result
from crossfire.views.screen.story import Aside, Divider, Entry, Remark, Request, Tool, Turn, prose_in
from crossfire.views.words import duration, harmless

LONGEST_MARKDOWN = 40_000  # characters; a longer text would hold up the run while it is laid out
LONGEST_LINE = 4000  # a line is wrapped in pieces of this size, so that only its last one is wrapped anew as it grows
COLOURS = ("cyan", "magenta", "yellow", "green", "blue", "bright_red")
BAR = "▎ "

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
TOOL_MARKS = {
    "requested": ("○", "requested", "yellow"),
    "running": ("●", "running", "cyan"),
    "succeeded": ("✓", "succeeded", "green"),
    "failed": ("✗", "failed", "red"),
    "denied": ("⊘", "denied", "red"),
    "unknown": ("?", "unknown outcome", "yellow"),
}
STEPS_SHOWN, DETAIL_SHOWN = 60, 1000  # for each turn, and characters for each tool; the journal has the rest
THINKING_ROWS, CROWDED_ROWS = 3, 3
_HTTP_STATUS = re.compile(r"\b[45]\d\d\b")


@dataclass(frozen=True)
class Page:
    width: int
    now: float
    roles: Sequence[str]
    is_crowded: bool = False  # several turns are running, so each shows only its latest rows
    data_block: DataBlock | None = None

    def colour(self, role: str) -> str:
        return COLOURS[self.roles.index(role) % len(COLOURS)] if role in self.roles else "green"

    @property
    def spinner(self) -> str:
        return SPINNER[int(self.now * 8) % len(SPINNER)]


def draw(entry: Entry, page: Page) -> list[Text]:
    """Never empty."""
    match entry:
        case Divider():
            return [spread(row(("── ", "dim"), (f"Round {entry.round} ", "bold")), row(), page.width, "─"), row()]
        case Remark():
            rows: list[Text] = []
            for tone, text in entry.lines:
                rows += wrapped(text, page.width, STYLES[tone] or "dim", ("  ", ""))
            return [*rows, row()]
    margin = (BAR, page.colour(entry.role))
    body = _running(entry, page, margin) if entry.is_running else _settled(entry, page, margin)
    return [_heading(entry, page), *_thinking(entry, page, margin), *body, row()]


def activity(turn: Turn, now: float) -> str:
    """What a running turn is doing, and for how long."""
    assert turn.started
    if turn.requests_waiting:
        return "waiting for approval"
    tools = [tool for tool in turn.tools if tool.until is None]
    if tools:
        more = f" and {len(tools) - 1} more" if len(tools) > 1 else ""
        return f"{label(tools[0].use.name, 20)} {tools[0].use.state} {_since(tools[0].since, now)}{more}"
    if not turn.pieces:
        doing = "working"
    elif isinstance(turn.pieces[-1], Thought):
        doing = "thinking"
    else:
        doing = "writing"
    return f"{doing} {_since(turn.started.at, now)}"


def _since(then: float, now: float) -> str:
    return duration(max(0.0, now - then))


def _heading(turn: Turn, page: Page) -> Text:
    colour = page.colour(turn.role)
    figures = []
    if turn.started and turn.finished:
        charge = turn.finished.charge
        figures = [_since(turn.started.at, turn.finished.at), counted(charge.output_tokens, "token")]
        if charge.cost:
            figures.append(dollars(charge.cost))
    elif turn.started and turn.is_running:
        tokens = sum(map(len, turn.pieces)) // CHARACTERS_PER_TOKEN
        figures = [f"{page.spinner} {_since(turn.started.at, page.now)}"]
        if tokens:
            figures.append(f"~{tokens:,} tokens")
    name, bracket, rest = label(turn.heading, 200).partition(" (")
    mode = (f"[mode: {turn.preset}]  " if turn.preset else "", preset_style(turn.preset))
    left = row((BAR, colour), (name, f"bold {colour}"), (bracket + rest, colour))
    return spread(left, row(mode, (" · ".join(figures), "dim")), page.width)


def preset_style(preset: str) -> str:
    return "bold red" if preset == "dangerous" else ""


def _thinking(turn: Turn, page: Page, margin: tuple[str, str]) -> list[Text]:
    """Only the latest words are shown."""
    max_rows = 1 if turn.is_running and page.is_crowded else THINKING_ROWS
    length = max_rows * (page.width - 16)
    words = " ".join(turn.thinking[-length * 2 :].split())
    if not words:
        return []
    if len(words) > length:
        words = "…" + words[-length:].split(" ", 1)[-1]
    return wrapped(f"thinking: {words}", page.width, "dim italic", margin)


def _running(turn: Turn, page: Page, margin: tuple[str, str]) -> list[Text]:
    """Tools that are over leave the list, so that those under way stay in sight."""
    rows: list[Text] = []
    asked = {request.approval.detail for request in turn.requests_waiting}
    asides = [step for step in turn.steps.values() if isinstance(step, Aside)]
    for aside in asides[-STEPS_SHOWN:]:
        rows += wrapped(aside.text, page.width, "", margin)
    over = Counter(TOOL_MARKS[tool.use.state][1] for tool in turn.tools if tool.until is not None)
    if over:
        rows += wrapped("tools: " + ", ".join(f"{n} {state}" for state, n in over.items()), page.width, "dim", margin)
    rows += _failures([tool for tool in turn.tools if tool.use.state == "failed"], "recent failures", page, margin)
    under_way = [tool for tool in turn.tools if tool.until is None and tool.use.detail not in asked]
    for tool in under_way[-STEPS_SHOWN:]:
        rows += _tool(tool, page, margin)
    said = prose_in(turn.said, page.data_block, is_whole=False)
    if said:
        rows += wrapped(said, page.width, "", margin)
    if page.is_crowded:
        rows = rows[-CROWDED_ROWS:]
    for request in turn.requests_waiting:
        rows += _request(request, page, margin)
    return rows


def _settled(turn: Turn, page: Page, margin: tuple[str, str]) -> list[Text]:
    reply = turn.finished.reply if turn.finished and not turn.fault else None
    text = turn.speech
    if text is None:
        text = prose_in(reply.text, page.data_block, is_whole=True) if reply else ""
    failed = [tool for tool in turn.tools if tool.use.state == "failed"]
    kinds = Counter(map(_kind_of_failure, failed))
    repeated = {id(tool): tool for tool in failed if kinds[_kind_of_failure(tool)] > 1}
    steps = [step for step in turn.steps.values() if id(step) not in repeated]
    rows: list[Text] = []
    if len(steps) > STEPS_SHOWN:
        rows += wrapped(f"{len(steps) - STEPS_SHOWN:,} earlier steps are in events.jsonl", page.width, "dim", margin)
    for step in steps[-STEPS_SHOWN:]:
        if isinstance(step, Tool):
            rows += _tool(step, page, margin)
        elif isinstance(step, Request):
            rows += _request(step, page, margin)
        elif step.text not in text:
            rows += wrapped(step.text, page.width, "", margin)
    rows += _failures(list(repeated.values()), "repeated failures", page, margin)
    if turn.fault:
        rows += wrapped(f"✗ {label(turn.fault, 400)}", page.width, "red", margin)
    if text:
        if rows:
            rows.append(row(margin))
        rows += markdown(text, page.width, margin)
    return rows


def _tool(tool: Tool, page: Page, margin: tuple[str, str]) -> list[Text]:
    use = tool.use
    mark, state, style = TOOL_MARKS[use.state]
    if use.state not in ("denied", "unknown"):
        until = page.now if tool.until is None else tool.until
        state += f" {_since(tool.since, until)}"
    head = row(margin, (f"{mark} ", style), (label(use.name), "bold"), " ", (state, style))
    detail = use.detail[:DETAIL_SHOWN]
    if len(use.detail) > DETAIL_SHOWN:
        detail += "…"
    error = wrapped(label(use.error, 300), page.width, "red", _indented(margin)) if use.error else []
    return _with_detail(head, detail, page, margin) + error


def _request(request: Request, page: Page, margin: tuple[str, str]) -> list[Text]:
    """One that waits is shown whole, however long: nobody should approve what they could not read."""
    name = f"Request {request.number}"
    if request.answer:
        return [cut(row(margin, (f"  {name} {request.answer}: {label(request.approval.detail)}", "dim")), page.width)]
    head = row(margin, (f"○ {name}: ", "yellow"), (label(request.approval.tool), "bold"))
    return _with_detail(head, request.approval.detail, page, margin)


def _with_detail(head: Text, detail: str, page: Page, margin: tuple[str, str]) -> list[Text]:
    together = row(head, "  ", detail[: page.width])
    if together.cell_len <= page.width and "\n" not in detail:
        return [together]
    return [head, *wrapped(detail, page.width, "", _indented(margin))]


def _indented(margin: tuple[str, str]) -> tuple[str, str]:
    return f"{margin[0]}  ", margin[1]


def _kind_of_failure(tool: Tool) -> str:
    status = _HTTP_STATUS.search(tool.use.error[:200])
    return status[0] if status else label(tool.use.error or tool.use.name, 30)


def _failures(tools: list[Tool], title: str, page: Page, margin: tuple[str, str]) -> list[Text]:
    if not tools:
        return []
    kinds = Counter(map(_kind_of_failure, tools))
    counts = [f"{kind}×{times}" for kind, times in kinds.most_common(4)]
    if len(kinds) > 4:
        counts.append("…")
    return wrapped(f"✗ {title}: {', '.join(counts)}", page.width, "red", margin)


# Outside text as rows of a given width.


def row(*parts: str | tuple[str, str] | Text) -> Text:
    """One row, from texts and pairs of a text and its style."""
    made = Text(no_wrap=True, end="")
    for part in parts:
        if isinstance(part, Text):
            made.append_text(part)
        else:
            text, style = (part, "") if isinstance(part, str) else part
            made.append(harmless(text).replace("\n", " ").replace("\t", " "), style)
    return made


def cut(text: Text, width: int) -> Text:
    shorter = text.copy()
    shorter.truncate(max(1, width), overflow="ellipsis")
    return shorter


def spread(left: Text, right: Text, width: int, filler: str = " ") -> Text:
    """The left side gives way."""
    left = cut(left, width - right.cell_len - 1)
    return row(left, (filler * max(1, width - left.cell_len - right.cell_len), "dim"), right)


def label(text: str, length: int = 40) -> str:
    return harmless(one_line(text, length))


def wrapped(text: str, width: int, style: str = "", margin: tuple[str, str] = ("", "")) -> list[Text]:
    """`margin` opens every row, in its own style."""
    rows: list[Text] = []
    for line in harmless(text).split("\n"):
        for start in range(0, len(line) or 1, LONGEST_LINE):
            rows += _wrapped_line(line[start : start + LONGEST_LINE], width, style, margin)
    return rows


def markdown(text: str, width: int, margin: tuple[str, str]) -> list[Text]:
    if len(text) > LONGEST_MARKDOWN:
        return wrapped(text, width, "", margin)
    page = io.StringIO()
    text_width = max(8, width - len(margin[0]))
    render_result(text, Console(file=page, width=text_width, height=25, color_system="256", legacy_windows=False))
    return [row(margin, line) for line in Text.from_ansi(page.getvalue().strip("\n")).split(allow_blank=True)]


@lru_cache(maxsize=4096)
def _wrapped_line(line: str, width: int, style: str, margin: tuple[str, str]) -> tuple[Text, ...]:
    pieces = Text(line).wrap(_console(), max(8, width - len(margin[0])), overflow="fold", tab_size=4)
    return tuple(row(margin, (piece.plain, style)) for piece in pieces)


@cache
def _console() -> Console:
    return Console(file=io.StringIO())
