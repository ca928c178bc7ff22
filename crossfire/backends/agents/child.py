"""A running program that writes lines of JSON."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from crossfire.domain.calls import Fault, Trouble

Message = dict[str, Any]
STDERR_KEPT = 4000  # bytes
COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Child(asyncio.SubprocessProtocol):
    """A protocol, not streams: those limit a line's length, and see no exit while a grandchild holds a pipe."""

    def __init__(self) -> None:
        self.exited, self._drained = asyncio.Event(), asyncio.Event()
        self._lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._partial, self._stderr = bytearray(), bytearray()
        self._transport: asyncio.SubprocessTransport
        self._reaper: subprocess.Popen[bytes] | None = None

    @classmethod
    async def start(cls, command: Sequence[str], folder: Path, env: Mapping[str, str]) -> "Child":
        try:
            transport, child = await asyncio.get_running_loop().subprocess_exec(
                cls, *command, cwd=folder, env=env, start_new_session=True
            )
        except OSError as error:
            raise Fault(Trouble.DEAD, f"{command[0]} cannot be started: {error.strerror}") from None
        child._transport = transport
        script = Path(__file__).with_name("reaper.py")
        try:
            child._reaper = subprocess.Popen(  # noqa: ASYNC220  # no cancellation may come between the two starts
                [sys.executable, "-I", "-S", script, str(transport.get_pid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=env,
                start_new_session=True,
            )
        except OSError:
            child.signal(signal.SIGKILL)
            transport.close()
            raise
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

    def signal(self, number: int) -> None:
        if not self.exited.is_set():
            with suppress(OSError):
                os.killpg(self._transport.get_pid(), number)

    async def receive(self) -> Message | None:
        """None once the program has ended. Lines that hold no JSON object are skipped."""
        while (line := await self._lines.get()) is not None:
            with suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(line.decode(errors="replace")), dict):
                    return message
        self._lines.put_nowait(None)
        await _briefly(self._drained, 1.0)  # for its exit code and last words
        return None

    async def output(self) -> str:
        """All that the program writes to stdout."""
        lines = []
        while (line := await self._lines.get()) is not None:
            lines.append(line.decode(errors="replace"))
        await _briefly(self._drained, 1.0)
        return "\n".join(lines)

    async def end(self, grace: float = 0.0) -> None:
        """Gives the program `grace` seconds to go by itself. Even if this is cancelled, the program is ended."""
        assert self._reaper
        assert self._reaper.stdin
        try:
            self.close_stdin()
            await _briefly(self.exited, grace)
        finally:
            self._reaper.stdin.close()
        await asyncio.to_thread(self._reaper.wait)
        self.signal(signal.SIGKILL)
        await _briefly(self.exited, 1.0)
        self._transport.close()

    @property
    def _stdin(self) -> asyncio.WriteTransport:
        return cast("asyncio.WriteTransport", self._transport.get_pipe_transport(0))


async def _briefly(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
