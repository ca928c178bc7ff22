"""A run as its page shows it. Everything here is made from the run's state, so every tab sees the same."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from crossfire.domain.errors import Stop
from crossfire.domain.files import JOURNAL
from crossfire.domain.format import format_named, options_of
from crossfire.domain.money import dollars
from crossfire.domain.state import RunState
from crossfire.service.service import Service
from crossfire.text.phrases import counted, one_line
from crossfire.views import html
from crossfire.views.base import Line, view_of
from crossfire.views.html.frame import sources_section
from crossfire.views.screen.story import Divider, Entry, Remark, Story, Turn, prose_in
from crossfire.views.status import RunStatus
from crossfire.views.summary import can_be_applied, outcome_lines
from crossfire.views.words import duration, harmless

STREAMED, EXCERPT = 6000, 240  # characters of a reply under way, and of one that has ended
_NOT_IN_EXCERPTS = re.compile(r"(?m)^\W*Strengths\W*\n(?:- .*\n?)+|^>.*|^#+|\*\*|^```.*")


class Follower:
    """Keeps what it has read of one run, and says what has changed since a tab last asked."""

    def __init__(self, service: Service, run: str) -> None:
        self._service, self.run = service, run
        self._status: RunStatus | None = None
        self._size = -1
        self._story: Story | None = None

    async def status(self) -> RunStatus:
        """The journal is read again only if it has grown, or if its writer may have died."""
        size = Path(self.run, JOURNAL).stat().st_size
        if self._status is None or self._status.is_live or size != self._size:
            self._status, self._size = await self._service.status(self.run), size
        return self._status

    def forget(self) -> None:
        self._status = None

    async def snapshot(self, known: set[str]) -> dict[str, Any]:
        """`known` are the versions that the tab holds. Only the others come with their content."""
        status = await self.status()
        state, story = status.state, self._story_of(status.state)
        entries = [_described(key, entry, story, status.is_live) for key, entry in _keyed(story).items()]
        version = f"result/{status.is_live}/{len(state.events) * (not status.is_live)}/{state.applied}"
        return {
            **_standing(status, story),
            "entries": [entry if entry["version"] not in known else {"version": entry["version"]} for entry in entries],
            "result": {"version": version, **({} if version in known or status.is_live else _result(status))},
        }

    async def text_of(self, key: str) -> str:
        entry = _keyed(self._story_of((await self.status()).state)).get(key)
        return _rendered(_words_of(entry)) if isinstance(entry, Turn) else ""

    def _story_of(self, state: RunState) -> Story:
        if self._story is None or self._story.state is not state:
            self._story = Story(state)
        self._story.catch_up()
        return self._story


def _keyed(story: Story) -> dict[str, Entry]:
    """The result has a place of its own on the page."""
    shown = (entry for entry in story.entries if not (isinstance(entry, Turn) and entry.heading == "Result"))
    return {
        f"call-{each.started.call}" if isinstance(each, Turn) and each.started else f"entry-{at}": each
        for at, each in enumerate(shown)
    }


def _standing(status: RunStatus, story: Story) -> dict[str, Any]:
    state, cost, cap = status.state, status.cost, status.state.spec.setup.limits.max_cost
    spent = (
        "nothing spent"
        if state.spec.dry_run
        else dollars(cost.total_cost) + f" of {dollars(cap or 0)}" * (cap is not None)
    )
    facts = [story.gauge[0] or f"round {state.round}" * bool(state.round), counted(cost.calls, "call"), spent]
    asks = [
        {
            "number": each.number,
            "text": harmless(
                f"The {state.name_of(each.role)} asks to use {each.approval.tool}: {each.approval.detail}"
            ),
        }
        for each in state.approvals_waiting
    ]
    return {
        "title": harmless(state.spec.title),
        "task": harmless(view_of(state).task(state)[:STREAMED]),
        "kind": status.kind.replace(" (dry run)", ""),
        "state": status.word,
        "live": status.is_live,
        "simulated": state.spec.dry_run,
        "facts": " · ".join(filter(None, facts)),
        "folder": str(status.folder),
        "targets": [(target, harmless(state.name_of(target))) for target in _targets(state)] if status.is_live else [],
        "approvals": asks * status.is_live,
    }


def _targets(state: RunState) -> list[str]:
    return [*state.spec.setup.roster, *format_named(state.spec.format).groups(options_of(state.spec))]


def _described(key: str, entry: Entry, story: Story, is_live: bool) -> dict[str, Any]:
    if isinstance(entry, Divider):
        return {"version": key, "key": key, "round": entry.round}
    if isinstance(entry, Remark):
        return {"version": key, "key": key, "lines": _lines(entry.lines)}
    is_running = entry.is_running and is_live
    progress = (entry.revision, is_running, len(entry.pieces) * is_running, len(entry.steps), bool(entry.finished))
    aside = [entry.fault or "the process ended during this call" * (entry.is_running and not is_live)]
    if entry.started and entry.finished:
        aside += [
            duration(entry.finished.at - entry.started.at),
            dollars(cost) if (cost := entry.finished.charge.cost) else "",
        ]
    if is_running:
        text = prose_in(entry.said, story.data_block, is_whole=False)[-STREAMED:]
        aside += ["writing" if entry.said else "thinking" if entry.thinking else "waiting"]
    else:
        text = one_line(_NOT_IN_EXCERPTS.sub("", (entry.speech or "")[:STREAMED]), EXCERPT)
    tools = [f"{tool.use.name} {one_line(tool.use.detail, 100)} ({tool.use.state})" for tool in entry.tools]
    shown = {
        "heading": entry.heading,
        "aside": " · ".join(filter(None, aside)),
        "text": text,
        "tools": "\n".join(tools),
    }
    return {
        "version": f"{key}/{progress}",
        "key": key,
        "running": is_running,
        "failed": bool(entry.fault),
        **{name: harmless(words) for name, words in shown.items()},
    }


def _words_of(turn: Turn) -> str:
    reply = turn.finished.reply if turn.finished else None
    return turn.speech or (reply.text if reply else "")


def _result(status: RunStatus) -> dict[str, Any]:
    state, outcome, best = status.state, status.state.outcome, status.state.best
    sections = []
    if best and (own := view_of(state).result):
        sections = list(own(state))
    elif best:
        sections = [
            html.answer("Answer" if state.is_finished else "Best so far", html.prose(best.text, below=2)),
            sources_section(state),
        ]
    lines = (
        outcome_lines(outcome.model_copy(update={"degraded": state.degraded}), state)
        if outcome
        else [("bad", "Its process died.")]
    )
    is_patch, cap = bool(best and best.reply), state.spec.setup.limits.max_cost
    return {
        "html": html.join(
            *(html.tag("section", html.tag("h2", each.title), each.body) for each in sections if each.body)
        ),
        "text": best and best.text,
        "lines": _lines(lines),
        "downloads": [] if not best else ["patch"] if is_patch else ["md", "docx", "html"],
        "can_apply": can_be_applied(state),
        "can_resume": not state.is_finished and not (outcome and outcome.stop_reason == Stop.BLOCKED and not best),
        "cap": (outcome and outcome.cap_to_finish and max(outcome.cap_to_finish, (cap or 0) + 0.01)) or cap,
        "is_review": bool(best and best.findings),
    }


def _lines(lines: list[Line]) -> list[Line]:
    return [(tone, harmless(text)) for tone, text in lines]


@lru_cache(32)
def _rendered(text: str) -> str:
    return html.prose(text) or html.note("It gave no text.")
