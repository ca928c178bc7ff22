"""A script that runs one program, and ends it and all that it started: `reaper.py LIFELINE PROGRAM ARGUMENTS...`.

It does so once the program exits or the pipe LIFELINE closes. Crossfire holds the other end of that pipe, so this
works even after `kill -9`. It imports nothing of ours.
"""

import os
import signal
import sys
import threading
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36
TERM_SECONDS = 1.0
CANNOT_START = 127


def main(lifeline: int, command: list[str]) -> int:
    os.set_inheritable(lifeline, False)
    _adopt_orphans()
    try:
        leader = os.posix_spawn(command[0], command, os.environ, setsid=True, setsigdef=[signal.SIGPIPE])
    except OSError as error:
        sys.stderr.write(f"{command[0]} cannot be started: {error.strerror}\n")
        return CANNOT_START
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    signal.signal(signal.SIGINT, lambda number, _: _signal(-leader, number))
    is_over, all_gone, codes = threading.Event(), threading.Event(), {}

    def watch() -> None:
        os.read(lifeline, 1)
        is_over.set()

    def collect() -> None:
        with suppress(ChildProcessError):
            while True:
                pid, status = os.wait()
                if pid == leader:
                    codes[pid] = os.waitstatus_to_exitcode(status)
                    is_over.set()
        all_gone.set()

    for work in (watch, collect):
        threading.Thread(target=work, daemon=True).start()
    is_over.wait()
    for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):  # the last is for what was forked meanwhile
        for target in (-leader, *([] if all_gone.is_set() else _descendants())):
            _signal(target, number)
        all_gone.wait(TERM_SECONDS)
    code = codes.get(leader, -signal.SIGKILL)
    return code if code >= 0 else 128 - code


def _adopt_orphans() -> None:
    """Programs give the commands that they run groups of their own. Only Linux lets us keep hold of those."""
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes  # some builds of Python lack it

            ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    with suppress(OSError):
        for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
            with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:  # noqa: PTH123
                children.setdefault(int(file.read().rpartition(b")")[2].split()[1]), []).append(int(pid))
    found = children.pop(os.getpid(), [])
    for parent in found:
        found += children.pop(parent, [])
    return found


def _signal(target: int, number: int) -> None:
    with suppress(OSError):
        os.kill(target, number)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
