"""Runs a command under a time limit, and leaves none of its process group behind."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

KEPT_BYTES = 128 * 1024
_POLL_SECONDS = 0.02
_DRAIN_SECONDS = 1.0

# Our pipe arrives as stdin and is handed to a watcher, which ends the group once the pipe closes. That happens even
# if Crossfire is killed. The command itself reads /dev/null.
_WATCHED = 'exec 3<&0 </dev/null; ( (read _ <&3; kill -9 0) >/dev/null 2>&1 & ); exec /bin/sh -c "$1" sh 3<&-'


class ProcessResult(NamedTuple):
    exit_code: int | None  # None if it was stopped
    seconds: float
    tail: bytes


def run_shell(
    command: str, *, wrapper: Sequence[str], folder: Path, env: Mapping[str, str], limit: float, stop: threading.Event
) -> ProcessResult:
    started, tail = time.monotonic(), bytearray()
    with (
        subprocess.Popen(
            [*wrapper, "/bin/sh", "-c", _WATCHED, "sh", command],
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
            while (code := process.poll()) is None and time.monotonic() - started < limit and not stop.is_set():
                _read_some(output, tail)
        finally:
            process.stdin.close()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        ended = time.monotonic()
        while output.get_map() and time.monotonic() - ended < _DRAIN_SECONDS:  # a daemon may hold the pipe open
            _read_some(output, tail)
    return ProcessResult(128 - code if code and code < 0 else code, ended - started, bytes(tail))


def _read_some(output: selectors.BaseSelector, tail: bytearray) -> None:
    for key, _ in output.select(_POLL_SECONDS):
        if chunk := os.read(key.fd, KEPT_BYTES):
            tail += chunk
            del tail[:-KEPT_BYTES]
        else:
            output.unregister(key.fileobj)
