"""How the model's threads share the machine."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def usable_cores(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """A container may see every core of its host, and threads beyond its quota only hold each other up."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = map(int, quota_file.read_text().split())
    except (OSError, ValueError):  # no such file, or "max"
        return cores
    return max(1, min(cores, math.ceil(quota / period)))


@contextmanager
def short_spins() -> Iterator[None]:
    """Wraps the import of llama.cpp, which is when OpenMP reads this setting.

    By default a waiting thread spins for so long that one busy program beside it slows the model severalfold.
    """
    if "GOMP_SPINCOUNT" in os.environ or "OMP_WAIT_POLICY" in os.environ:
        yield
        return
    os.environ["GOMP_SPINCOUNT"] = "1000"
    try:
        yield
    finally:
        del os.environ["GOMP_SPINCOUNT"]
