"""Events of a turn that an agent program takes. `call` is the number of the call that they belong to."""

from crossfire.domain.agents import Approval, Policy, ToolUse
from crossfire.domain.events.base import Event, SeatEvent


class PolicyApplied(SeatEvent):
    name = "policy_applied"
    call: int
    policy: Policy


class ToolUsed(SeatEvent):
    name = "tool_used"
    call: int
    use: ToolUse


class ApprovalRequested(SeatEvent):
    name = "approval_requested"
    call: int
    number: int  # never used twice in a run, so a late answer cannot hit another request
    approval: Approval


class ApprovalSettled(Event):
    name = "approval_settled"
    number: int
    allowed: bool
    by: str  # "user", "standing" (an earlier answer for this run) or "nobody"
    standing: str | None = None  # the seat and scope that this answer now covers for the run
