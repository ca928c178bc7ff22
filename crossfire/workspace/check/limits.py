"""The limits of a command that a model wrote.

They are watched from outside. The kernel's own limits do not do: one on address space breaks Go, Node and Java, which
reserve far more than they use, and one on processes does not hold for root.
"""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path

import psutil

from crossfire.documents.readers.extraction import MB, megabytes
from crossfire.domain.copies import COMMAND_SECONDS
from crossfire.workspace.check.folder import BLOCK_BYTES, Folder

_FIRST_LOOK_SECONDS = 0.03
_BETWEEN_LOOKS = 10  # times as long as a look takes, so that watching costs little
_LONGEST_PAUSE_SECONDS = 0.25
_THREADS_PER_PROCESS = 16


@dataclass(frozen=True)
class Limits:
    seconds: float = COMMAND_SECONDS
    memory: int = field(default_factory=lambda: max(2000 * MB, psutil.virtual_memory().total // 4))
    processes: int = 512
    output: int = 8 * MB
    disk: int = 4000 * MB  # that one command may add, and never more than a quarter of what is free


class Watch:
    """Watches one command."""

    def __init__(self, limits: Limits, base: Path, folder: Folder, wrapper: list[str]) -> None:
        self._limits, self._base, self._folder = limits, base, folder
        self._in_memory = [path for flag, path in pairwise(wrapper) if flag in ("--tmpfs", "--dev")]
        self._has_namespace = bool(self._in_memory)
        self._earlier_pids = set() if self._has_namespace else set(psutil.pids())
        self._disk_limit = min(limits.disk, shutil.disk_usage(base).free // 4)
        self._size_before = folder.size()
        self._measure_below = self._free() - self._disk_limit
        self._next_look = time.monotonic() + _FIRST_LOOK_SECONDS
        self._output_bytes = 0
        self._processes: set[psutil.Process] = set()
        self.reached = ""
        self.filled_the_disk = False

    @property
    def shell(self) -> list[str]:
        """Models write for bash. Two limits of the kernel's stop what would get far between two looks."""
        tasks = _tasks_on_this_machine() + self._limits.processes * _THREADS_PER_PROCESS
        blocks = self._disk_limit // 512 + 1
        ulimits = f'{{ ulimit -c 0; ulimit -f {blocks}; ulimit -u {tasks} || ulimit -p {tasks}; }} 2>&-; exec "$@"'
        return ["/bin/sh", "-c", ulimits, "sh", "/bin/bash" if Path("/bin/bash").exists() else "/bin/sh"]

    def counting(self, on_output: Callable[[bytes], None]) -> Callable[[bytes], None]:
        def count(chunk: bytes) -> None:
            self._output_bytes += len(chunk)
            on_output(chunk)

        return count

    def look(self, first: int) -> str | None:
        """The limit that the command has reached, if any. `first` is the id of its first process."""
        started = time.monotonic()
        if self._output_bytes > self._limits.output:
            self.reached = f"the output limit of {megabytes(self._limits.output)}"
        elif started >= self._next_look:
            self._look_at_processes(first)
            self._look_at_disk()
            ended = time.monotonic()
            self._next_look = ended + min((ended - started) * _BETWEEN_LOOKS, _LONGEST_PAUSE_SECONDS)
        return self.reached or None

    def end_strays(self) -> None:
        """Without bubblewrap, a process that has left its group would outlive the command."""
        if self._has_namespace:
            return
        for process in self._processes | self._started_in_the_copy():
            with suppress(psutil.Error):
                process.kill()  # psutil makes sure that the id has not passed to another process

    def settle(self) -> None:
        """Once the folder has been scanned. The kernel's limit on a file's size may have come before a look."""
        self._judge_size(self._folder.size())

    def _started_in_the_copy(self) -> set[psutil.Process]:
        found = set()
        for pid in set(psutil.pids()) - self._earlier_pids:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if Path(process.cwd()).is_relative_to(self._base):
                    found.add(process)
        return found

    def _look_at_processes(self, first: int) -> None:
        if not self._has_namespace:  # an orphan is then nobody's child
            self._processes |= self._started_in_the_copy()
        with suppress(psutil.Error):
            self._processes.update(psutil.Process(first).children(recursive=True))
            self._processes.add(psutil.Process(first))
        resident = {}
        for process in self._processes:
            with suppress(psutil.Error):
                if process.is_running():
                    resident[process] = process.memory_info().rss
        self._processes = set(resident)
        if len(resident) > self._limits.processes:
            self.reached = f"the limit of {self._limits.processes} processes"
            return
        left = self._limits.memory - self._files_in_memory()
        if sum(resident.values()) > left and sum(_own_share(*each) for each in resident.items()) > left:
            self.reached = f"the memory limit of {megabytes(self._limits.memory)}"

    def _files_in_memory(self) -> int:
        """In the folders of a sandbox that are kept in memory, such as /dev/shm."""
        for process in self._processes if self._has_namespace else ():
            root = f"/proc/{process.pid}/root"
            with suppress(OSError):
                if not os.path.samefile(f"{root}/proc", "/proc"):  # noqa: PTH121 - bubblewrap itself is outside
                    folders = {os.stat(root + path).st_dev: root + path for path in self._in_memory}  # noqa: PTH116
                    folders.pop(self._base.stat().st_dev, None)  # another mount may lie over one of them
                    return sum(shutil.disk_usage(folder).used for folder in folders.values())
        return 0

    def _look_at_disk(self) -> None:
        """The free space is quick to ask for, but others use it too. So a fall only prompts a measurement."""
        free = self._free()
        if free < self._measure_below:
            size = self._folder.size(afresh=True)
            self._judge_size(size)
            self._measure_below = free - (self._size_before + self._disk_limit - size)

    def _judge_size(self, size: int) -> None:
        if size - self._size_before > self._disk_limit:
            self.reached = f"the disk limit of {megabytes(self._disk_limit)}"
            self.filled_the_disk = True

    def _free(self) -> int:
        status = os.statvfs(self._base)
        return status.f_bavail * status.f_frsize + status.f_favail * BLOCK_BYTES


def _own_share(process: psutil.Process, resident: int) -> int:
    """Forked workers share most of their pages. Only Linux tells how many, and slowly."""
    try:
        return int(getattr(process.memory_full_info(), "pss", resident))
    except psutil.AccessDenied:
        return resident
    except psutil.Error:
        return 0


@cache
def _tasks_on_this_machine() -> int:
    """The kernel counts all of a user's threads against the limit on processes."""
    return sum(process.info["num_threads"] or 1 for process in psutil.process_iter(["num_threads"]))
