"""One conversation with a program, in a folder of its own, which is sent only what is new."""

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
from crossfire.backends.agents.driver import BrokenOff, Driver, LaunchSpec, Turn
from crossfire.backends.agents.policy import Permissions
from crossfire.domain.calls import Completion, Fault, ModelCall, OnDelta, Trouble
from crossfire.domain.messages import Message
from crossfire.domain.seats import Seat

SENT, OWN = "(as sent earlier)", "(your earlier reply)"

WriteWorkspace = Callable[[Path], None]  # writes the workspace into an empty folder

DRIVERS: dict[str, type[Driver]] = {"claude": Claude, "codex": Codex, "gemini": Acp, "acp": Acp, "cursor": Cursor}
# A project's own settings could start hooks and servers, loosen the preset or send the login elsewhere.
PROJECT_SETTINGS = (".claude", ".codex", ".cursor", ".gemini", ".mcp.json", ".env")
INTERRUPT_SECONDS = 3.0


class History:
    def __init__(self, request: ModelCall) -> None:
        self._opening = (request.system, request.stable)
        self._notes: dict[str, str] = {}  # what stands in for each block that the conversation holds
        self._reply = ""
        self._answered: ModelCall | None = None  # the last request, if the program finished its reply
        self.has_opening = False

    def suits(self, request: ModelCall) -> bool:
        return self._opening == (request.system, request.stable)

    def unsent_text(self, request: ModelCall) -> str:
        """The request's turn, with a note in place of each known text. Its tags stay, and keep the order plain."""
        sequel = self._sequel(request)
        if sequel:
            return "\n\n".join(message.text for message in sequel)
        self._claim_reply(request)
        pieces, position = [], 0
        for start, shown, bare in _blocks(request):
            note = self._notes.get(shown)
            if start >= position:  # otherwise it is quoted inside another block
                opening, _, rest = shown.partition("\n")
                is_worth_it = note and len(bare) > len(note) and rest.startswith(bare)
                pieces += [request.turn[position:start]]
                pieces += [f"{opening}\n{note}{rest.removeprefix(bare)}" if is_worth_it else shown]
                position = start + len(shown)
        return "".join([*pieces, request.turn[position:], _transcript(request.history)])

    def record(self, request: ModelCall, reply: str) -> None:
        self._notes = {shown: SENT for _, shown, _ in _blocks(request)} | self._notes
        self._reply, self.has_opening = reply or self._reply, True
        self._answered = request if reply else None

    def _sequel(self, request: ModelCall) -> tuple[Message, ...]:
        """If the request is the last one with the program's reply and the answers to that, those answers."""
        last = self._answered
        if last is None or last.turn != request.turn or request.history[: len(last.history)] != last.history:
            return ()
        added = request.history[len(last.history) :]
        is_own = [message.role == "assistant" for message in added]
        return added[1:] if any(is_own[:1]) and not any(is_own[1:]) else ()

    def _claim_reply(self, request: ModelCall) -> None:
        """Only the first new block can be its own: an opponent may well repeat its words."""
        for _, shown, bare in _blocks(request):
            if shown not in self._notes and len(bare.strip()) > len(OWN) and bare.strip() in self._reply:
                self._notes[shown], self._reply = OWN, ""
                return


def _transcript(history: tuple[Message, ...]) -> str:
    """A program takes only the user's messages, so earlier turns that it does not hold are quoted in one."""
    return "".join(
        f"\n\n<your_reply>\n{message.text}\n</your_reply>" if message.role == "assistant" else f"\n\n{message.text}"
        for message in history
    )


def _blocks(request: ModelCall) -> list[tuple[int, str, str]]:
    blocks = [(request.turn.find(shown), shown, bare) for shown, bare in request.quoted]
    return sorted(block for block in blocks if block[0] >= 0)


class Conversation:
    def __init__(self, seat: Seat, command: tuple[str, ...], env: Mapping[str, str]) -> None:
        assert seat.agent
        self._folder = Path(tempfile.mkdtemp(prefix="crossfire-seat-")).resolve() / "work"
        self._folder.mkdir()
        launch = LaunchSpec(seat, command, self._folder, {**env, "PWD": str(self._folder)})
        self.driver = DRIVERS[seat.agent.driver](launch)
        self.history: History | None = None  # None unless the conversation can go on
        self._copying: asyncio.Task[None] | None = None
        self._running: asyncio.Task[Completion] | None = None

    async def write_workspace(self, write: WriteWorkspace) -> None:
        self._copying = asyncio.create_task(asyncio.to_thread(self._copy, write))
        await asyncio.shield(self._copying)

    async def take_turn(self, request: ModelCall, permissions: Permissions, on_delta: OnDelta) -> Completion:
        known, self.history = self.history, None
        system, message = request.system, request.stable + request.turn + _transcript(request.history)
        if known and known.has_opening:
            system, message = "", known.unsent_text(request)
        turn = Turn(permissions, self._folder, request.reporter, on_delta)
        self._running = running = asyncio.create_task(self._run_turn(system, message, turn))
        try:
            await asyncio.wait([running])
        except asyncio.CancelledError:
            if await self._interrupt(running, turn):
                self._remember(known, request, "", is_held=self.driver.keeps_interrupted_prompt)
            raise
        finally:
            await turn.close()
        reply = running.result()
        self._remember(known, request, reply.text)
        return reply

    async def close(self) -> None:
        if self._running:
            self._running.cancel()
        tasks = [task for task in (self._running, self._copying) if task]
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.driver.stop(grace=0.2)
        await asyncio.to_thread(shutil.rmtree, self._folder.parent, ignore_errors=True)

    async def _run_turn(self, system: str, message: str, turn: Turn) -> Completion:
        try:
            return await self.driver.run_turn(system, message, turn)
        except (AttributeError, LookupError, TypeError, ValueError) as error:  # these protocols change with versions
            problem = f"the program wrote what Crossfire cannot read ({type(error).__name__}: {error})"
            raise Fault(Trouble.REJECTED, problem, billed=turn.has_started) from error

    async def _interrupt(self, running: asyncio.Task[Completion], turn: Turn) -> bool:
        """Whether the program ended its turn in good order, and so keeps what it has found out."""
        turn.abandoned.set()
        if not running.done() and self.driver.interrupt() and turn.has_started:
            await asyncio.wait([running], timeout=INTERRUPT_SECONDS)
            return running.done() and isinstance(running.exception(), BrokenOff | None)
        return False

    def _remember(self, known: History | None, request: ModelCall, reply: str, *, is_held: bool = True) -> None:
        if self.driver.session:
            self.history = known or History(request)
            if is_held:
                self.history.record(request, reply)

    def _copy(self, write: WriteWorkspace) -> None:
        write(self._folder)
        for name in PROJECT_SETTINGS:
            path = self._folder / name
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            with suppress(FileNotFoundError):
                path.unlink()
