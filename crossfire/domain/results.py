"""What a format hands back, and how a run ends."""

from typing import Literal

from crossfire.domain.money import Cost
from crossfire.domain.record import Record
from crossfire.domain.reviews import Finding
from crossfire.domain.trials import CheckRun, Trial


class SearchHit(Record):
    title: str
    url: str
    content: str


class Result(Record):
    text: str
    reply: str = ""  # the model's own words, where `text` is the patch that they make
    trial: Trial | None = None
    origin: str  # which text of the run this is, such as "the synthesis of round 2"
    reason: str = ""  # why it was chosen
    ending: str = "completed"  # why the format ended, if it did
    open_findings: tuple[Finding, ...] = ()
    warnings: tuple[str, ...] = ()


class Outcome(Record):
    """What `--json` prints."""

    state: Literal["finished", "stopped", "interrupted", "failed"]
    exit_code: int
    stop_reason: str
    message: str = ""  # what stopped the run
    result: str | None = None
    files: tuple[str, ...] = ()
    verify: CheckRun | None = None
    open_findings: tuple[Finding, ...] = ()
    degraded: tuple[str, ...] = ()
    cost: Cost
    run_dir: str | None  # None if the command failed before it had a run
