"""Events of the engine, the same in every format."""

from typing import Any

from crossfire.domain.calls import Completion
from crossfire.domain.events.base import Event, SeatEvent
from crossfire.domain.money import Charge, Cost, Estimate
from crossfire.domain.results import Outcome, Result, SearchHit
from crossfire.domain.spec import RunSpec, Setup
from crossfire.domain.steering import Command, Guidance

SCHEMA_VERSION = 1


class RunStarted(Event):
    name, logged = "run_started", False
    schema_version: int = SCHEMA_VERSION
    crossfire_version: str
    spec: RunSpec


class RunResumed(Event):
    name, logged = "run_resumed", False
    setup: Setup
    output: str | None = None


class CostEstimate(Event, Estimate):
    name = "cost_estimate"


class CallStarted(SeatEvent):
    name, logged = "call_started", False
    call: int
    key: str
    address: str
    if_lost: Charge  # counts if the process dies before the call is settled


class CallFinished(Event):
    name, logged = "call_finished", False
    call: int
    charge: Charge
    reply: Completion | None = None
    fault: str | None = None
    thinking: str = ""  # the end of it


class StepFinished(Event):
    name, logged = "step_finished", False
    key: str
    fingerprint: str = ""
    value: Any


class BestText(Event):
    name, logged = "best_text", False
    result: Result


class RoundFinished(Event):
    name, logged = "round_finished", False


class Spoke(SeatEvent):
    """A turn in a transcript. Each format adds its own facts in a subclass."""

    speaker: str
    text: str
    replaced: str | None = None  # the seat's holder, if a spare spoke


class CommandReceived(Event):
    name = "command_received"
    command: Command


class GuidanceGiven(Event):
    name, logged = "guidance_given", False
    occasion: str
    role: str
    guidance: Guidance


class ReplyRejected(SeatEvent):
    name, logged = "reply_rejected", False
    key: str
    reason: str
    text: str


class Retry(SeatEvent):
    name = "retry"
    attempt: int
    reason: str
    detail: str = ""
    wait: float = 0.0


class Hedged(SeatEvent):
    name = "hedged"
    spare: str


class ModelDropped(SeatEvent):
    name = "model_dropped"
    reason: str
    detail: str
    benched: str | None = None  # the model's address, if it is out for the rest of the run
    tokens_before: int | None = None  # after an overflow: the window that is needed,
    tokens_after: int | None = None  # the window that there is,
    reply_tokens: int | None = None  # and the room that the reply needs


class CompressionApplied(SeatEvent):
    name = "compression_applied"
    tokens_before: int
    tokens_after: int
    reason: str


class SearchFinished(SeatEvent):
    name = "search_finished"
    query: str
    results: tuple[SearchHit, ...]


class SearchFailure(SeatEvent):
    name, level = "search_failure", "WARNING"
    query: str
    error: str


class Notice(Event):
    name, level = "notice", "WARNING"
    message: str
    degraded: bool = False  # the result may be the worse for it, so the summary repeats it


class Status(Event):
    name = "status"
    message: str


class ArchiveWriteFailed(Event):
    name, level = "archive_write_failed", "WARNING"
    path: str
    error: str


class FilesApplied(Event):
    name = "files_applied"
    files: tuple[str, ...]


class RunFailed(Event):
    name, level = "run_failed", "ERROR"
    round: int
    reason: str
    details: str


class CostSummary(Event, Cost):
    name = "cost_summary"


class RunFinished(Event, Outcome):
    name = "run_finished"
    run_dir: str
    cap_to_finish: float | None = None  # after a stop at the cap: one under which every step left can be paid
