"""The server. A run goes on outside the call that started it, and its folder is named for that call, so that a retry
finds it, even after the server was started again."""

import asyncio
import json
import os
import signal
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from crossfire import __version__
from crossfire.config.settings import load_settings
from crossfire.domain import events
from crossfire.domain.errors import CrossfireError, Stop, UsageError, describe_error
from crossfire.domain.files import JOURNAL, is_run_folder, runs_dir
from crossfire.domain.money import dollars
from crossfire.domain.seats import OPENROUTER
from crossfire.mcp.tools import TOOLS, Terms, fingerprint, schema_of
from crossfire.request import ResumeRequest, RunRequest, SessionOptions
from crossfire.service.caller import Caller, on_a_thread
from crossfire.service.service import Service
from crossfire.views.narration import stage_of
from crossfire.views.status import RunStatus
from crossfire.views.summary import estimate_lines, outcome_lines

DEFAULT_CAP = 2.0
WAIT_SECONDS, POLL_SECONDS, PROGRESS_SECONDS = 44.0, 0.1, 3.0  # clients give up after about a minute
JOINED_FOR = 24 * 3600  # seconds after its last event
MOST_RESULT, MOST_SUMMARY = 8000, 2500  # characters
FINAL = (Stop.CAP, Stop.BLOCKED, Stop.TOLD)  # a retry would end alike, or go against the user
WAIT = types.Tool(
    name="wait",
    description="Wait for a run that is still going, and get its result. Free; repeat it until the state changes.",
    input_schema={
        "type": "object",
        "properties": {"run": {"type": "string", "description": "Its run_dir."}},
        "required": ["run"],
    },
)
ABOUT = " It costs money and takes minutes. If the state is running or preparing, call wait."

Progress = Callable[[str], Awaitable[None]]


@dataclass
class _Started:
    task: "asyncio.Task[str] | None" = None  # prepares it
    warnings: list[str] = field(default_factory=list)

    def tell(self, event: events.Event) -> None:
        if isinstance(event, events.Notice):
            self.warnings.append(event.message)


class Tools:
    def __init__(self, service: Service, terms: Terms) -> None:
        self._service = service
        self._terms = terms
        self._started: dict[Path, _Started] = {}
        self._turn = asyncio.Lock()

    async def call(self, name: str, arguments: Mapping[str, Any], progress: Progress) -> dict[str, Any]:
        """Raises UsageError."""
        deadline = time.monotonic() + WAIT_SECONDS
        if name == WAIT.name:
            folder = Path(os.path.realpath(self._terms.root / str(arguments.get("run"))))
            if folder not in self._started and not is_run_folder(self._terms.inside(str(folder))):
                raise UsageError(f"{folder} is no run. Give the run_dir that a tool returned.")
        elif name in TOOLS:
            folder = await asyncio.shield(self._start_or_join(self._terms.request(name, arguments)))
        else:
            raise UsageError(f"There is no tool {name!r}.")
        return await self._follow(folder, deadline, progress)

    async def close(self) -> None:
        tasks = [started.task for started in self._started.values() if started.task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._service.wind_down(1.0)  # a client allows little time before it kills its server

    async def _start_or_join(self, request: RunRequest) -> Path:
        name = await on_a_thread(lambda: fingerprint(request))
        async with self._turn:
            folder = self._folder_for(name)
            if self._is_preparing(folder):
                return folder
            order: SessionOptions = replace(request, run_dir=folder)
            if is_run_folder(folder):
                status = await self._service.status(str(folder))
                if status.is_live or status.state.is_finished or status.as_json()["stop_reason"] in FINAL:
                    return folder
                order = ResumeRequest(folder, max_cost=request.max_cost)
            self._started[folder] = started = _Started()
            started.task = asyncio.create_task(self._service.submit(order, Caller(started.tell)))
            return folder

    def _folder_for(self, name: str) -> Path:
        """An old run of the same call keeps its folder, and the new one gets a number."""
        root = runs_dir().resolve()
        folder = root / f"mcp-{name}"
        number = 1
        while not (self._is_preparing(folder) or _is_free_or_recent(folder)):
            number += 1
            folder = root / f"mcp-{name}-{number}"
        return folder

    def _is_preparing(self, folder: Path) -> bool:
        task = self._started.get(folder, _Started()).task
        return task is not None and not task.done()

    async def _follow(self, folder: Path, deadline: float, progress: Progress) -> dict[str, Any]:
        started = self._started.get(folder, _Started())
        said = ""
        said_at = 0.0
        while True:
            if started.task and started.task.done():
                started.task.result()  # raises what the preparation raised
            status = None if self._is_preparing(folder) else await self._service.status(str(folder))
            words = _progress_in_words(status) if status else "Reading the files, and running any check."
            if status and not status.is_live:
                return _ended(status, started.warnings)
            if time.monotonic() >= deadline:
                return {
                    "run_dir": str(folder),
                    "state": "running" if status else "preparing",
                    "summary": f"{words} Call wait.",
                }
            if words != said or time.monotonic() > said_at + PROGRESS_SECONDS:
                await progress(words)
                said = words
                said_at = time.monotonic()
            await asyncio.sleep(POLL_SECONDS if started.task else 5 * POLL_SECONDS)


def _is_free_or_recent(folder: Path) -> bool:
    if not folder.exists():
        return True
    return is_run_folder(folder) and (folder / JOURNAL).stat().st_mtime > time.time() - JOINED_FOR


def _progress_in_words(status: RunStatus) -> str:
    stages = dict.fromkeys(stage_of(call) for call in status.state.running.values())
    doing = ", ".join(stages) or status.word
    return f"{doing.capitalize()}; {dollars(status.cost.total_cost)} so far."


def _ended(status: RunStatus, warnings: list[str]) -> dict[str, Any]:
    state, outcome = status.state, status.state.outcome
    lines = [text for _, text in outcome_lines(outcome, state)] if outcome else ["Its process died."]
    if state.estimate and state.spec.dry_run:
        lines += estimate_lines(state.estimate, state)[-1:]  # without the table
    if not state.is_finished:
        lines.insert(1, "The user can go on with `crossfire resume` and the run's folder.")
    answer: dict[str, Any] = {
        "run_dir": str(status.folder),
        "state": status.word,
        "exit_code": outcome.exit_code if outcome else None,
        "cost": status.cost.total_cost,
        "summary": "\n".join([*lines, *warnings])[:MOST_SUMMARY],
    }
    if state.best:
        whole = status.folder / ("result.patch" if state.best.reply else "final.md")
        text = state.best.text
        if len(text) > MOST_RESULT:
            text = f"{text[:MOST_RESULT]}\n[Cut here. The whole is in {whole}]"
        answer |= {"result": text, "result_file": str(whole)}
    return answer


def server_for(tools: Tools) -> Server[Any]:
    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        listed = [
            types.Tool(name=name, description=words + ABOUT, input_schema=schema_of(name))
            for name, words in TOOLS.items()
        ]
        return types.ListToolsResult(tools=[*listed, WAIT])

    async def call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        steps = count(1)
        try:
            answer = await tools.call(
                call.name, call.arguments or {}, lambda words: context.session.report_progress(next(steps), None, words)
            )
        except (CrossfireError, OSError) as error:
            return types.CallToolResult(content=[types.TextContent(text=describe_error(error))], is_error=True)
        text = types.TextContent(text=json.dumps(answer, ensure_ascii=False))
        return types.CallToolResult(content=[text], structured_content=answer)

    return Server("crossfire", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)


def serve(root: str, max_cost: float | None, verify: str | None) -> None:
    """Until stdin closes or a signal comes. Runs that are live then stay resumable."""
    os.chdir(root)  # for the config and runs/
    config = load_settings(None)
    cap = max_cost
    if cap is None:
        cap = DEFAULT_CAP if config.max_cost is None else min(DEFAULT_CAP, config.max_cost)
    providers = {OPENROUTER, *config.endpoints} - config.programs.keys()
    terms = Terms(Path.cwd().resolve(), cap, verify, providers)

    async def main() -> None:
        tools = Tools(Service(), terms)

        async def end() -> None:
            await tools.close()
            os._exit(0)  # the thread that reads stdin cannot be stopped

        with suppress(NotImplementedError):
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, lambda: asyncio.ensure_future(end()))
        try:
            async with stdio_server() as (reading, writing):
                server = server_for(tools)
                await server.run(reading, writing, server.create_initialization_options())
        finally:
            await tools.close()

    asyncio.run(main())
