"""What the transcript on the screen is made of."""

from dataclasses import dataclass, field

from crossfire.domain import events
from crossfire.domain.agents import Approval, ToolUse
from crossfire.domain.calls import Thought
from crossfire.views.base import Line


@dataclass(eq=False)
class Divider:
    round: int


@dataclass(eq=False)
class Remark:
    lines: list[Line]


@dataclass
class Tool:
    use: ToolUse
    since: float
    until: float | None = None


@dataclass
class Request:
    number: int
    approval: Approval
    answer: str = ""  # empty while it waits


@dataclass
class Aside:
    """What a model said before it turned to a tool."""

    text: str


@dataclass(eq=False)
class Turn:
    """One call, and the speech that came of it. Either may be missing."""

    round: int
    role: str
    heading: str
    started: events.CallStarted | None = None
    finished: events.CallFinished | None = None
    preset: str = ""
    speech: str | None = None
    fault: str = ""
    steps: dict[str, Tool | Request | Aside] = field(default_factory=dict)
    pieces: list[str] = field(default_factory=list)  # the very list that the engine streams into
    pieces_set_aside: int = 0
    revision: int = 0

    @property
    def is_running(self) -> bool:
        return bool(self.started and not self.finished and not self.fault)

    @property
    def said(self) -> str:
        """Since its last tool."""
        return "".join([piece for piece in self.pieces[self.pieces_set_aside :] if not isinstance(piece, Thought)])

    @property
    def thinking(self) -> str:
        if self.finished:
            return self.finished.thinking
        return "".join([piece for piece in self.pieces if isinstance(piece, Thought)])

    @property
    def tools(self) -> list[Tool]:
        return [step for step in self.steps.values() if isinstance(step, Tool)]

    @property
    def requests_waiting(self) -> list[Request]:
        return [step for step in self.steps.values() if isinstance(step, Request) and not step.answer]


Entry = Divider | Remark | Turn
