"""The one event model: what every driver reports of a turn, and how it gets a permission."""

import asyncio
import json
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from crossfire.backends.agents.policy import Permissions
from crossfire.domain.agents import AgentReporter, Approval, ToolState, ToolUse
from crossfire.domain.calls import OnDelta, Thought

DETAIL_KEYS = ("command", "file_path", "notebook_path", "url", "query", "pattern", "path")
SHOWN = 2000  # characters of a tool's detail or error; an approval shows all of it


class Turn:
    def __init__(self, permissions: Permissions, folder: Path, reporter: AgentReporter, on_delta: OnDelta) -> None:
        self.permissions = permissions
        self.has_started = False  # the model has been heard from, so it has the prompt
        self.abandoned = asyncio.Event()
        self._folder, self._desk, self._on_delta = folder, reporter, on_delta
        self._answer: list[str] = []
        self._gap = ""
        self._tools: dict[str, ToolUse] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def answer(self) -> str:
        return "".join(self._answer)

    @property
    def first_state(self) -> ToolState:
        """Of a tool that the program has announced, and may yet ask about."""
        return "requested" if self.permissions.answer == "ask" else "running"

    def say(self, text: str) -> None:
        if text:
            self._answer.append(text)
            self._stream(self._gap + text)
            self._gap = ""

    def think(self, text: str) -> None:
        self._stream(Thought(text))

    def keep_alive(self) -> None:
        """Work that has nothing to show still holds off the time-out."""
        self._stream("")

    def start_over(self) -> None:
        """What was said so far was narration."""
        if self._answer:
            self._answer, self._gap = [], "\n\n"

    def tool(self, key: str, state: ToolState | None, name: str = "", detail: str = "", error: str = "") -> None:
        """What is left out stays as it was. A denied tool stays denied, although programs then call it failed."""
        if key not in self._tools:
            self.start_over()
        known = self._tools.get(key) or ToolUse(id=key, name="tool", state=self.first_state)
        self.has_started = True
        if known.state != "denied" and not self.abandoned.is_set():
            self._tools[key] = ToolUse(
                id=key,
                name=name or known.name,
                detail=self._relative(detail)[:SHOWN] or known.detail,
                state=state or known.state,
                error=error[:SHOWN],
            )
            self._desk.tool(self._tools[key])

    async def permit(self, key: str, name: str, detail: str) -> bool:
        allowed = self.permissions.answer == "allow"
        if self.permissions.answer == "ask" and not self.abandoned.is_set():
            self.tool(key, "requested", name, detail)
            detail = self._relative(detail)
            asking = self.spawn(self._desk.approve(Approval(tool=name, detail=detail, scope=f"{name} {detail}")))
            await asyncio.wait([asking, self.spawn(self.abandoned.wait())], return_when=asyncio.FIRST_COMPLETED)
            allowed = asking.done() and asking.result()
            asking.cancel()
        self.tool(key, "running" if allowed else "denied", name, detail)
        return allowed and not self.abandoned.is_set()

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """The program's output is still read while a question waits, so a crash or a second question is seen."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        return task

    async def close(self) -> None:
        self.abandoned.set()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _stream(self, piece: str) -> None:
        self.has_started = True
        if not self.abandoned.is_set():
            self._on_delta(piece)

    def _relative(self, detail: str) -> str:
        """Each call has a folder of its own, and an answer "for this run" has to cover them all."""
        return detail.replace(f"{self._folder}/", "./")


def dig(value: Any, *path: str) -> Any:
    """None if the path is not there: programs leave fields out, and set them to null."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def detail_of(arguments: Any) -> str:
    """The command, path or query among a built-in tool's arguments."""
    found = (value for key in DETAIL_KEYS if isinstance(value := dig(arguments, key), str))
    return next(found, None) or as_json(arguments)


def as_json(arguments: Any) -> str:
    return json.dumps(arguments, ensure_ascii=False) if arguments else ""


def text_of(content: Any) -> str:
    """The text in a string, a content block or a list of those."""
    if isinstance(content, list):
        return "".join(map(text_of, content))
    if isinstance(content, dict):
        return text_of(content.get("text") or content.get("content"))
    return content if isinstance(content, str) else ""
