"""One conversation with a program, in a folder of its own."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from crossfire.backends.agents.acp import Acp
from crossfire.backends.agents.claude import Claude
from crossfire.backends.agents.codex import Codex
from crossfire.backends.agents.cursor import Cursor
from crossfire.backends.agents.driver import Driver, Station
from crossfire.backends.agents.failures import BrokenOff
from crossfire.backends.agents.memory import Memory
from crossfire.backends.agents.policy import Terms
from crossfire.backends.agents.turn import Turn
from crossfire.domain.calls import Completion, Fault, ModelCall, OnDelta, Trouble
from crossfire.domain.seats import Seat

Furnish = Callable[[Path], None]  # writes the workspace into an empty folder

DRIVERS: dict[str, type[Driver]] = {"claude": Claude, "codex": Codex, "gemini": Acp, "acp": Acp, "cursor": Cursor}
# A project's own settings could start hooks and servers, loosen the preset or send the login elsewhere.
PROJECT_SETTINGS = (".claude", ".codex", ".cursor", ".gemini", ".mcp.json", ".env")
INTERRUPT_SECONDS = 3.0


class Conversation:
    def __init__(self, seat: Seat, command: tuple[str, ...], env: Mapping[str, str]) -> None:
        assert seat.agent
        self._folder = Path(tempfile.mkdtemp(prefix="crossfire-seat-")).resolve() / "work"
        self._folder.mkdir()
        station = Station(seat, command, self._folder, {**env, "PWD": str(self._folder)})
        self.driver = DRIVERS[seat.agent.driver](station)
        self.memory: Memory | None = None  # None unless the conversation can go on
        self._copying: asyncio.Task[None] | None = None
        self._speaking: asyncio.Task[Completion] | None = None

    async def furnish(self, write: Furnish) -> None:
        self._copying = asyncio.create_task(asyncio.to_thread(self._copy, write))
        await asyncio.shield(self._copying)

    async def take_turn(self, request: ModelCall, terms: Terms, on_delta: OnDelta) -> Completion:
        known, self.memory = self.memory, None
        system, message = request.system, request.stable + request.turn
        if known and known.has_opening:
            system, message = "", known.news(request)
        turn = Turn(terms, self._folder, request.reporter, on_delta)
        self._speaking = speaking = asyncio.create_task(self._speak(system, message, turn))
        try:
            await asyncio.wait([speaking])
        except asyncio.CancelledError:
            if await self._interrupt(speaking, turn):
                self._remember(known, request, "", is_held=self.driver.keeps_interrupted_prompt)
            raise
        finally:
            await turn.close()
        reply = speaking.result()
        self._remember(known, request, reply.text)
        return reply

    async def close(self) -> None:
        if self._speaking:
            self._speaking.cancel()
        await asyncio.gather(*filter(None, (self._speaking, self._copying)), return_exceptions=True)
        await self.driver.stop(grace=0.2)
        await asyncio.to_thread(shutil.rmtree, self._folder.parent, ignore_errors=True)

    async def _speak(self, system: str, message: str, turn: Turn) -> Completion:
        try:
            return await self.driver.speak(system, message, turn)
        except (AttributeError, LookupError, TypeError, ValueError) as error:  # these protocols change with versions
            problem = f"the program wrote what Crossfire cannot read ({type(error).__name__}: {error})"
            raise Fault(Trouble.REJECTED, problem, billed=turn.at_work) from error

    async def _interrupt(self, speaking: asyncio.Task[Completion], turn: Turn) -> bool:
        """Whether the program ended its turn in good order, and so keeps what it has found out."""
        turn.abandoned.set()
        if not speaking.done() and self.driver.interrupt() and turn.at_work:
            await asyncio.wait([speaking], timeout=INTERRUPT_SECONDS)
            return speaking.done() and isinstance(speaking.exception(), BrokenOff | None)
        return False

    def _remember(self, known: Memory | None, request: ModelCall, reply: str, *, is_held: bool = True) -> None:
        if self.driver.session:
            self.memory = known or Memory(request)
            if is_held:
                self.memory.record(request, reply)

    def _copy(self, write: Furnish) -> None:
        write(self._folder)
        for name in PROJECT_SETTINGS:
            path = self._folder / name
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            with suppress(FileNotFoundError):
                path.unlink()
