"""Watches a call under way: its time-outs, its stream, and an agent program's tools and approvals."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from crossfire.domain import events
from crossfire.domain.agents import Approval, Policy, ToolUse
from crossfire.domain.calls import Fault, ModelCall, Trouble, reply_text
from crossfire.domain.seats import EMBEDDED_SLOTS
from crossfire.domain.spec import Limits
from crossfire.engine.control import Control
from crossfire.engine.recorder import Recorder
from crossfire.text.tokens import rough_count

# Seconds to wait for the next real token.
PATIENCE = 120.0
THINKING_PATIENCE = 240.0
HARD_THINKING_PATIENCE = 360.0
LONG_PATIENCE = 600.0
HARD_EFFORTS = ("high", "xhigh", "max")
DEADLINE_FACTOR = 20  # a whole call may last this many times as long as the wait for one token
INSTANT = 0.001  # seconds; a timer may fire this much early
COUNTED_AT_ONCE = 200  # characters; a count of each small piece would be rounded up too often


def patience(request: ModelCall, limits: Limits) -> float:
    """Silent thinking looks like a hung host. So a model that reasons gets a few minutes, and the long wait only on
    its second try, which it has if there is no spare."""
    seat = request.seat
    if limits.http_timeout:
        return limits.http_timeout
    if seat.is_in_process:  # the calls ahead of it use the same cores
        return LONG_PATIENCE * EMBEDDED_SLOTS
    if seat.works_here or "stream" in request.refused or (seat.reasons and request.has_stalled):
        return LONG_PATIENCE
    if seat.reasons:
        return HARD_THINKING_PATIENCE if seat.reasoning_effort in HARD_EFFORTS else THINKING_PATIENCE
    return PATIENCE


class Watch:
    """A `AgentReporter`. Anything real that the model does resets the time-out; keep-alive bytes never get here."""

    def __init__(self, request: ModelCall, call: int, patience: float, recorder: Recorder, control: Control) -> None:
        self._timeout = asyncio.timeout(None)
        self._timer: asyncio.TimerHandle | None = None
        self._recorder, self._control, self._patience = recorder, control, patience
        self._streamed = recorder.state.calls[call].streamed
        self._now = control.waking.now
        self._due, self._deadline = self._now() + patience, self._now() + patience * DEADLINE_FACTOR
        place, self._address = request.place, request.seat.address
        self._where: dict[str, Any] = {"call": call, "round": place.round, "phase": place.phase}
        self._where |= {"role": request.role, "model": request.seat.id}
        self._tools: dict[str, ToolUse] = {}
        self._asking = 0
        self._interrupted = self._over = False
        self.most_output: int | None = None  # tokens, thinking included, after which the stream is dropped
        self.outgrown = False
        self._tokens, self._uncounted = 0, ""

    @property
    def text(self) -> str:
        return reply_text(self._streamed)

    @asynccontextmanager
    async def timing(self) -> AsyncIterator[None]:
        """Raises TimeoutError when the call is given up."""
        with self._control.waking.beating():
            async with self._timeout:
                self._reset()
                yield

    def on_delta(self, text: str) -> None:
        self._streamed.append(text)
        self._reset()
        if self.most_output is not None:
            self._uncounted += text
            if len(self._uncounted) >= COUNTED_AT_ONCE:
                self._tokens, self._uncounted = self._tokens + rough_count(self._uncounted), ""
            if self._tokens > self.most_output:
                self.outgrown = True
                self._give_up()

    def policy(self, policy: Policy) -> None:
        self._recorder.emit(events.PolicyApplied(**self._where, policy=policy))
        if policy.applied != policy.asked:
            message = f"{self._where['model']} runs as {policy.applied}, not {policy.asked}. {policy.caveat}".strip()
            self._recorder.emit(events.Notice(message=message, degraded=True), f"policy/{self._address}/{policy.asked}")

    def tool(self, use: ToolUse) -> None:
        if self._tools.get(use.id) != use:
            self._tools[use.id] = use
            self._recorder.emit(events.ToolUsed(**self._where, use=use))
        self._reset()

    async def approve(self, approval: Approval) -> bool:
        state, control = self._recorder.state, self._control
        number = len(state.approvals_asked) + 1
        self._recorder.emit(events.ApprovalRequested(**self._where, number=number, approval=approval))
        asked_at, self._asking = self._now(), self._asking + 1
        self._reset()
        try:
            while number not in state.approvals_given:
                standing = state.standing_answers.get(standing_key(state.approvals_asked[number]))
                if standing is not None:
                    self._recorder.emit(events.ApprovalSettled(number=number, allowed=standing, by="standing"))
                elif control.attended and not control.halt and not self._over:
                    await control.changed()
                else:
                    break
        finally:
            if number not in state.approvals_given:
                self._recorder.emit(events.ApprovalSettled(number=number, allowed=False, by="nobody"))
            self._asking -= 1
            self._deadline += self._now() - asked_at
            self._reset()
        return state.approvals_given[number]

    def interrupt(self) -> None:
        if not self._over and not self._timeout.expired():
            self._interrupted = True
            self._give_up()

    def fault(self) -> Fault:
        """Why the time-out fired."""
        if self._interrupted:
            return Fault(Trouble.INTERRUPTED, "interrupted by the user", billed=True)
        overdue = self._due >= self._deadline
        seconds = self._patience * (DEADLINE_FACTOR if overdue else 1)
        what = "still writing after" if overdue else "silent for"
        return Fault(Trouble.STALLED, f"{what} {seconds:g} s (limits.http_timeout)", billed=True)

    def close(self) -> None:
        self._over = True
        if self._timer:
            self._timer.cancel()
        for use in list(self._tools.values()):
            if use.state in ("requested", "running"):
                self.tool(use.model_copy(update={"state": "unknown"}))
        self._control.notify()

    def _reset(self) -> None:
        self._due = min(self._now() + self._patience, self._deadline)
        if self._timer is None:
            self._check_timeout()

    def _check_timeout(self) -> None:
        """The clock stands still while an approval waits, and while the process does."""
        self._timer = None
        if self._over or self._asking:
            return
        left = self._due - self._now()
        if left > INSTANT:
            self._timer = asyncio.get_running_loop().call_later(left, self._check_timeout)
        else:
            self._give_up()

    def _give_up(self) -> None:
        if not self._over and self._timeout.when() is None:
            self._timeout.reschedule(self._control.now())


def standing_key(request: events.ApprovalRequested) -> str:
    return f"{request.role}\n{request.model}\n{request.approval.scope}"
