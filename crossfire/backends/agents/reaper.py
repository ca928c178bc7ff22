"""A script that ends one program, and what that started, once its own stdin closes or the program has gone.

Crossfire holds the other end of that pipe, so this works even after `kill -9`. It imports nothing of ours.
"""

import os
import select
import signal
import sys
import time
from contextlib import suppress

LOOK_SECONDS, TERM_SECONDS = 0.5, 1.0

Family = dict[int, bytes]  # each process with its start time, since ids are reused


def main(leader: int) -> None:
    family = _living(leader, {})
    while not select.select([sys.stdin], [], [], LOOK_SECONDS)[0] and _signal(leader, 0):
        family = _living(leader, family)
    for number in (signal.SIGTERM, signal.SIGKILL):
        family = _living(leader, family)
        for target in (-leader, *family):
            _signal(target, number)
        deadline = time.monotonic() + TERM_SECONDS
        while time.monotonic() < deadline and _any_left(leader, family):
            time.sleep(0.02)


def _any_left(leader: int, family: Family) -> bool:
    return bool(_living(leader, family)) if sys.platform == "linux" else _signal(-leader, 0)


def _signal(target: int, number: int) -> bool:
    try:
        os.kill(target, number)
    except OSError:
        return False
    return True


def _living(leader: int, known: Family) -> Family:
    """Programs give the commands that they run groups of their own. Only Linux lets us follow those."""
    children: dict[int, list[int]] = {}
    started, found = {}, []
    with suppress(OSError):
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208
            with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:  # noqa: PTH123
                fields = file.read().rpartition(b")")[2].split()
                if fields[0] != b"Z":
                    started[pid] = fields[19]
                    children.setdefault(int(fields[1]), []).append(pid)
                    if int(fields[3]) == leader or known.get(pid) == fields[19]:
                        found.append(pid)
    for pid in found:
        found += children.pop(pid, [])
    return {pid: started[pid] for pid in found}


if __name__ == "__main__":
    main(int(sys.argv[1]))
