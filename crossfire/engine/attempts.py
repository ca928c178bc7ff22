"""One attempt: take a slot, reserve the worst case, journal the start, send, settle."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from crossfire.domain import events
from crossfire.domain.agents import Approval, Policy, ToolUse
from crossfire.domain.calls import Completion, Fault, ModelCall, Thought, Trouble, Usage
from crossfire.domain.money import Charge
from crossfire.domain.ports import Backend
from crossfire.domain.seats import FREE, Seat
from crossfire.engine.budget import Budget
from crossfire.engine.caching import CacheMarks
from crossfire.engine.control import Control
from crossfire.engine.hedging import Hedging
from crossfire.engine.limits import RateLimits
from crossfire.engine.recorder import Recorder
from crossfire.text.replies import strip_thinking
from crossfire.text.tokens import rough_count

PATIENCE, LONG_PATIENCE = 120.0, 600.0  # seconds for the next real token
THINKING_KEPT = 600  # characters

DEADLINE_FACTOR = 20  # a whole call may last this many times as long as the wait for one token


class Attempts:
    def __init__(
        self,
        backend: Backend,
        recorder: Recorder,
        control: Control,
        limits: RateLimits,
        budget: Budget,
        marks: CacheMarks,
        hedging: Hedging | None,
    ) -> None:
        self._backend = backend
        self._recorder = recorder
        self._control = control
        self._limits = limits
        self._budget = budget
        self._marks = marks
        self._hedging = hedging

    async def send(self, seat: Seat, build: Callable[[], ModelCall]) -> Completion:
        """Raises Fault or Halt. Whatever happens, the attempt is on the books.

        The request is built once it has a slot, and again if guidance comes while it waits for money.
        """
        state = self._recorder.state
        async with self._limits.slot(seat):
            while True:
                request = build()
                guidance = (dict(state.guidance_waiting), dict(state.guidance_given))
                if self._budget.cap is not None and seat.price:
                    request = replace(request, max_rates=seat.price.rates(request.prompt_ceiling))
                if_lost = estimated_charge(request, None, output_tokens=0)
                await self._budget.admit(if_lost.at_most)
                if guidance == (state.guidance_waiting, state.guidance_given):
                    break
            call = self._start(request, if_lost)
            streamed = self._recorder.state.running[call].streamed
            try:
                self._control.check()  # the start may have been what filled the disk
            except BaseException:
                self._recorder.emit(events.CallFinished(call=call, charge=Charge(), fault="not sent"))
                raise
            try:
                reply = await self._complete(request, call)
            except BaseException as error:
                charge = _charge_for_failure(request, error, "".join(streamed))
                self._recorder.emit(events.CallFinished(call=call, charge=charge, fault=str(error) or "abandoned"))
                raise
            charge = _charge(request, reply.usage, "".join(streamed) or reply.text)
            thinking = "".join(piece for piece in streamed if isinstance(piece, Thought))[-THINKING_KEPT:]
            self._recorder.emit(events.CallFinished(call=call, charge=charge, reply=reply, thinking=thinking))
            self._limits.widen(seat)
            return reply

    def _start(self, request: ModelCall, if_lost: Charge) -> int:
        call, place = len(self._recorder.state.calls), request.place
        self._recorder.emit(
            events.CallStarted(
                call=call,
                key=place.key,
                round=place.round,
                phase=place.phase,
                role=request.role,
                model=request.seat.id,
                address=request.seat.address,
                if_lost=if_lost,
            )
        )
        return call

    async def _complete(self, request: ModelCall, call: int) -> Completion:
        watch = Watch(request, call, self._patience(request.seat), self._recorder, self._control)
        self._control.turns[call] = (request.role, watch.interrupt)
        request = replace(request, reporter=watch, cache=self._marks.wanted(request, self._control.now()))
        reply = None
        if self._hedging:
            self._hedging.began(request)
        try:
            async with watch.timeout:
                reply = await self._backend.complete(request, watch.on_delta)
        except TimeoutError:
            raise watch.fault() from None
        finally:
            del self._control.turns[call]
            watch.close()
            if self._hedging:
                self._hedging.ended(request, answered=reply is not None)
        if reply.finish == "stop" and not strip_thinking(reply.text, request.material).strip():
            raise Fault(Trouble.EMPTY, "an empty reply", usage=reply.usage, billed=True)
        return reply

    def _patience(self, seat: Seat) -> float:
        return self._recorder.state.spec.setup.limits.http_timeout or (
            LONG_PATIENCE if seat.is_slow_to_start else PATIENCE
        )


def _charge(request: ModelCall, usage: Usage | None, output: str) -> Charge:
    if usage is None or usage.cost is None:
        return estimated_charge(request, usage, rough_count(output))
    is_agent, price = request.seat.agent is not None, request.seat.price
    return Charge(
        input_tokens=usage.prompt_tokens,
        output_tokens=usage.completion_tokens,
        cached_tokens=usage.cached_tokens,
        cost=usage.cost,
        saved=price.saving(usage.cached_tokens, usage.cache_write_tokens) if price else 0.0,
        estimated=is_agent,  # a program's dollars are a list price, not what its subscription bills
        at_most=0.0 if is_agent else usage.cost,
        basis=usage.basis,
    )


def _charge_for_failure(request: ModelCall, error: BaseException, output: str) -> Charge:
    if isinstance(error, Fault) and not error.billed and error.usage is None:
        return Charge()
    return _charge(request, error.usage if isinstance(error, Fault) else None, output)


def estimated_charge(request: ModelCall, usage: Usage | None, output_tokens: int) -> Charge:
    """For an attempt whose cost was not reported. Without token counts, the cap assumes the worst."""
    price = request.seat.price
    counted = usage is not None and usage.prompt_tokens > 0
    sent, written = (usage.prompt_tokens, usage.completion_tokens) if usage and counted else (0, output_tokens)
    worst = (sent, written) if counted else (request.prompt_ceiling, request.max_tokens)
    sent = sent or request.prompt_tokens
    return Charge(
        input_tokens=sent,
        output_tokens=written,
        cost=price.cost(sent, written) if price else None,
        estimated=price is not None and price != FREE,
        at_most=price.worst_cost(*worst) if price else 0.0,
        basis=usage.basis if usage else "",
    )


class Watch:
    """A `AgentReporter`. Anything real that the model does resets the time-out; keep-alive bytes never get here."""

    def __init__(self, request: ModelCall, call: int, patience: float, recorder: Recorder, control: Control) -> None:
        self.timeout = asyncio.timeout(patience)
        self._recorder, self._control, self._patience = recorder, control, patience
        self._streamed = recorder.state.calls[call].streamed
        self._deadline = control.now() + patience * DEADLINE_FACTOR
        place, self._address = request.place, request.seat.address
        self._where: dict[str, Any] = {"call": call, "round": place.round, "phase": place.phase}
        self._where |= {"role": request.role, "model": request.seat.id}
        self._tools: dict[str, ToolUse] = {}
        self._asking = 0
        self._interrupted = self._over = False

    def on_delta(self, text: str) -> None:
        self._streamed.append(text)
        self._reset()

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
        asked_at, self._asking = control.now(), self._asking + 1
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
            self._deadline += control.now() - asked_at
            self._reset()
        return state.approvals_given[number]

    def interrupt(self) -> None:
        if not self._over and not self.timeout.expired():
            self._interrupted = True
            self.timeout.reschedule(self._control.now())

    def fault(self) -> Fault:
        """Why the time-out fired."""
        if self._interrupted:
            return Fault(Trouble.INTERRUPTED, "interrupted by the user", billed=True)
        overdue = self._control.now() >= self._deadline
        seconds = self._patience * (DEADLINE_FACTOR if overdue else 1)
        what = "still writing after" if overdue else "silent for"
        return Fault(Trouble.STALLED, f"{what} {seconds:g} s (limits.http_timeout)", billed=True)

    def close(self) -> None:
        self._over = True
        for use in list(self._tools.values()):
            if use.state in ("requested", "running"):
                self.tool(use.model_copy(update={"state": "unknown"}))
        self._control.notify()

    def _reset(self) -> None:
        """The clock stands still while an approval waits."""
        if not (self._over or self._interrupted or self.timeout.expired()):
            self.timeout.reschedule(None if self._asking else min(self._control.now() + self._patience, self._deadline))


def standing_key(request: events.ApprovalRequested) -> str:
    return f"{request.role}\n{request.model}\n{request.approval.scope}"
