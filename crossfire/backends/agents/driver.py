"""The interface of the four drivers. One driver holds one conversation."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from crossfire.backends.agents.child import ChildProcess, Message
from crossfire.backends.agents.policy import Permissions
from crossfire.backends.agents.turn import Turn
from crossfire.domain.calls import Completion
from crossfire.domain.seats import Seat


@dataclass(frozen=True)
class LaunchSpec:
    """Where and how a program is started."""

    seat: Seat
    command: tuple[str, ...]
    folder: Path  # its parent is for our own files, and goes with it
    env: Mapping[str, str]


class Driver(ABC):
    keeps_interrupted_prompt = True

    def __init__(self, launch: LaunchSpec) -> None:
        self.launch = launch
        self.session: str | None = None  # the program's name for the conversation
        self.child: ChildProcess | None = None

    @abstractmethod
    async def check(self, permissions: Permissions) -> None:
        """Calls no model. Raises LoggedOut, or another Fault if the program does not work."""

    @abstractmethod
    async def run_turn(self, system: str, message: str, turn: Turn) -> Completion:
        """One turn; `system` is empty after the first. Raises Fault, which is Lost if the conversation is."""

    @abstractmethod
    def interrupt(self) -> bool:
        """Asks the program to end its turn. False if the conversation cannot go on after that."""

    async def stop(self, grace: float = 0.0) -> None:
        """Ends the process. The conversation may go on in another."""
        if self.child:
            await self.child.end(grace)
            self.child = None

    async def start(self, *arguments: str, **variables: str) -> ChildProcess:
        await self.stop(grace=1.0)
        launch = self.launch
        self.child = await ChildProcess.start((*launch.command, *arguments), launch.folder, {**launch.env, **variables})
        return self.child

    def send(self, message: Message) -> None:
        if self.child:
            self.child.send(message)

    def model_flag(self, flag: str) -> tuple[str, ...]:
        return (flag, self.launch.seat.model) if self.launch.seat.model else ()


def finish_for(stop_reason: object) -> Literal["stop", "length", "refusal"]:
    return "refusal" if stop_reason == "refusal" else "length" if stop_reason == "max_tokens" else "stop"
