"""What the screen can ask of whatever it shows."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class LiveControls:
    command: Callable[[str], None]  # raises UsageError
    interrupt: Callable[[], None]  # Ctrl-C, which is a key and no signal while the screen is up
    now: Callable[[], float] = time.time


@dataclass(frozen=True)
class ReplayControls:
    skip_past: Callable[[int], None]  # plays everything up to the end of this round at once; raises UsageError
    has_ended: Callable[[], bool]
    interrupt: Callable[[], None]
    now: Callable[[], float]


Controls = LiveControls | ReplayControls
