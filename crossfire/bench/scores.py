"""What is recorded of one task."""

from typing import Literal

from crossfire.domain.record import Record

Arm = Literal["one-call", "best-of-n", "loop"]
Baseline = Literal["one-call", "best-of-n"]
Verdict = Literal["win", "loss", "tie"]  # the loop's
BASELINES: tuple[Baseline, ...] = ("one-call", "best-of-n")
ARMS: tuple[Arm, ...] = (*BASELINES, "loop")
LABELS: dict[Arm, str] = {"one-call": "One call", "best-of-n": "Best of N", "loop": "The loop"}


class Effort(Record):
    calls: int = 0
    tokens: int = 0  # read and written
    cost: float = 0.0
    seconds: float = 0.0
    unpriced_calls: int = 0

    def __add__(self, other: "Effort") -> "Effort":
        return Effort(**{name: value + getattr(other, name) for name, value in self})


class ArmScore(Record):
    effort: Effort
    passed: bool | None = None  # the hidden check, or else the visible one; None if the task has neither
    passed_visible: bool | None = None
    origin: str = ""
    degraded: bool = False  # a model failed on the way


class TaskScore(Record):
    name: str
    arms: dict[Arm, ArmScore]
    verdicts: dict[Baseline, Verdict]
    allowed_samples: int
    has_hidden_check: bool = False
    judging: Effort = Effort()
    missing_votes: int = 0
