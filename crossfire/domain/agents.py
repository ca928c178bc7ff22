"""Installed agent programs as seats: how one is started, what it may do, and what it reports while it works."""

from typing import Literal, Protocol

from crossfire.domain.record import Record
from crossfire.request import Preset as Preset

Driver = Literal["claude", "codex", "gemini", "cursor", "acp"]
ToolState = Literal["requested", "running", "succeeded", "failed", "denied", "unknown"]


class McpServer(Record):
    command: str
    args: tuple[str, ...] = ()
    env: tuple[str, ...] = ()  # names of variables that it is given; their values are never stored


class Agent(Record):
    """What a seat needs besides a model's name when a program holds it."""

    driver: Driver
    command: tuple[str, ...] = ()  # empty for the program's usual name
    preset: Preset = "guarded"
    turn_presets: dict[int, Preset] = {}  # by round
    mcp_servers: dict[str, McpServer] = {}
    options: tuple[str, ...] = ()  # further arguments for the program

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


class Policy(Record):
    """What really applied to one turn."""

    asked: Preset
    applied: Preset
    settings: tuple[str, ...] = ()  # the program's own flags or fields
    caveat: str = ""  # why the two differ, or what the program can still do


class ToolUse(Record):
    id: str
    name: str
    detail: str = ""  # the command, path or query
    state: ToolState
    error: str = ""


class Approval(Record):
    tool: str
    detail: str
    scope: str  # what an answer "for this run" covers, such as one exact command


class AgentReporter(Protocol):
    """Where a driver reports during one turn. Text and thinking go to `on_delta`, and usage into the Completion."""

    def policy(self, policy: Policy) -> None: ...

    def tool(self, use: ToolUse) -> None:
        """A later report with the same id replaces an earlier one. Those left open at the end become "unknown"."""

    async def approve(self, approval: Approval) -> bool:
        """Whether the tool may run, this once."""


class NullReporter:
    def policy(self, policy: Policy) -> None:
        pass

    def tool(self, use: ToolUse) -> None:
        pass

    async def approve(self, approval: Approval) -> bool:
        return False
