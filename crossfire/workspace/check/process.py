"""Runs one shell command, and ends all that it started."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

KEPT_BYTES = 128 * 1024
_POLL_SECONDS = 0.02
_DRAIN_SECONDS = 1.0
_STANDSTILL_SECONDS = 1.0  # between two polls, as after Ctrl-Z: the check may have been waiting for us to read

# Our pipe arrives as stdin and is handed to a watcher, which ends the group once the pipe closes. That happens even
# if Crossfire is killed. The command itself reads /dev/null.
_WATCHED = 'exec 3<&0 </dev/null; ( (read _ <&3; kill -9 0) >/dev/null 2>&1 & ); exec "$@" 3<&-'


class ProcessResult(NamedTuple):
    exit_code: int | None  # None if it was stopped
    seconds: float
    tail: bytes  # the end of the output, as it came


def run_shell(
    command: str,
    *,
    wrapper: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    limit: float,
    stop: threading.Event,
    shell: Sequence[str] = ("/bin/sh",),
    on_poll: Callable[[int], object] = lambda _: None,
    on_output: Callable[[bytes], None] = lambda _: None,
) -> ProcessResult:
    """`on_poll` is given the id of the first process, and stops the command by returning anything but None."""
    started, tail = time.monotonic(), bytearray()
    with (
        subprocess.Popen(
            [*wrapper, "/bin/sh", "-c", _WATCHED, "sh", *shell, "-c", command, "sh"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=folder,
            env=env,
            start_new_session=True,
        ) as process,
        selectors.DefaultSelector() as output,
    ):
        assert process.stdin
        assert process.stdout
        try:
            output.register(process.stdout, selectors.EVENT_READ)
            polled = time.monotonic()
            while process.poll() is None and polled - started < limit and not stop.is_set():
                if output.get_map():
                    _read_some(output, tail, on_output)
                else:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(_POLL_SECONDS)
                if on_poll(process.pid) is not None:
                    break
                before, polled = polled, time.monotonic()
                if polled - before > _STANDSTILL_SECONDS:
                    started += polled - before
            code: int | None = process.returncode
        finally:
            process.stdin.close()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        ended = time.monotonic()
        while output.get_map() and time.monotonic() - ended < _DRAIN_SECONDS:  # a daemon may hold the pipe open
            _read_some(output, tail, on_output)
    if code is not None and code < 0:  # ended by a signal, as a shell would report it
        code = 128 - code
    return ProcessResult(code, ended - started, bytes(tail))


def _read_some(output: selectors.BaseSelector, tail: bytearray, on_output: Callable[[bytes], None]) -> None:
    for key, _ in output.select(_POLL_SECONDS):
        chunk = os.read(key.fd, KEPT_BYTES)
        if chunk:
            on_output(chunk)
            tail += chunk
            del tail[:-KEPT_BYTES]
        else:
            output.unregister(key.fileobj)
