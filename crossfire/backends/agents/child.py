"""A running program that writes lines of JSON."""

import asyncio
import json
import os
import re
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

Message = dict[str, Any]
STDERR_KEPT = 4000  # bytes
END_SECONDS = 10.0
COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class ChildProcess(asyncio.SubprocessProtocol):
    """A protocol, not streams: those limit a line's length, and see no exit while a grandchild holds a pipe."""

    def __init__(self) -> None:
        self.exited, self._drained = asyncio.Event(), asyncio.Event()
        self._lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._partial, self._stderr = bytearray(), bytearray()
        self._transport: asyncio.SubprocessTransport
        self._lifeline: BinaryIO

    @classmethod
    async def start(cls, command: Sequence[str], folder: Path, env: Mapping[str, str]) -> "ChildProcess":
        """The program runs under reaper.py. Raises OSError."""
        theirs, ours = os.pipe()
        lifeline = os.fdopen(ours, "wb")
        reaper = (sys.executable, "-I", "-S", str(Path(__file__).with_name("reaper.py")), str(theirs))
        try:
            transport, child = await asyncio.get_running_loop().subprocess_exec(
                cls, *reaper, *command, cwd=folder, env=env, start_new_session=True, pass_fds=[theirs]
            )
        except BaseException:
            lifeline.close()
            raise
        finally:
            os.close(theirs)
        child._transport, child._lifeline = transport, lifeline
        return child

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._stderr = (self._stderr + data)[-STDERR_KEPT:]
            return
        self._partial += data
        if b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            for line in lines:
                self._lines.put_nowait(bytes(line))

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self._lines.put_nowait(bytes(self._partial))
            self._lines.put_nowait(None)

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()

    @property
    def exit_code(self) -> int | None:
        return self._transport.get_returncode()

    @property
    def stderr(self) -> str:
        return COLOUR.sub("", self._stderr.decode(errors="replace")).strip()

    def write(self, text: str) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(text.encode(errors="replace"))

    def send(self, message: Message) -> None:
        self.write(json.dumps(message) + "\n")

    def close_stdin(self) -> None:
        self._stdin.close()

    def interrupt(self) -> None:
        if not self.exited.is_set():
            with suppress(OSError):
                os.kill(self._transport.get_pid(), signal.SIGINT)

    async def receive(self) -> Message | None:
        """None once the program has ended. Lines that hold no JSON object are skipped."""
        while True:
            line = await self._next_line()
            if line is None:
                return None
            with suppress(ValueError, RecursionError):
                message = json.loads(line.decode(errors="replace"))
                if isinstance(message, dict):
                    return message

    async def output(self) -> str:
        """All that the program writes to stdout."""
        lines: list[str] = []
        while True:
            line = await self._next_line()
            if line is None:
                return "\n".join(lines)
            lines.append(line.decode(errors="replace"))

    async def end(self, grace: float = 0.0) -> None:
        """Gives the program `grace` seconds to go by itself. Even if this is cancelled, the program is ended."""
        try:
            self.close_stdin()
            await _briefly(self.exited, grace)
        finally:
            self._lifeline.close()
        await _briefly(self.exited, END_SECONDS)
        self._transport.close()

    async def _next_line(self) -> bytes | None:
        line = await self._lines.get()
        if line is None:
            self._lines.put_nowait(None)  # for whoever reads next
            await _briefly(self._drained, 1.0)  # for its exit code and last words
        return line

    @property
    def _stdin(self) -> asyncio.WriteTransport:
        return cast("asyncio.WriteTransport", self._transport.get_pipe_transport(0))


async def _briefly(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
