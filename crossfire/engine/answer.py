"""One model answering one question: tool calls, a higher limit for a cut reply, and a second try at the form."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, Generic, TypeVar

from crossfire.checks.citations import with_references
from crossfire.domain import events
from crossfire.domain.agents import Preset
from crossfire.domain.calls import Completion, ModelCall
from crossfire.domain.errors import Refused, Truncated, Unreadable
from crossfire.domain.prompts import Answer, Part, Place, Question
from crossfire.domain.seats import Seat
from crossfire.domain.state import NO_LOOKS
from crossfire.engine.budget import Budget
from crossfire.engine.fitting import Fitted, Fitter, FollowUp, TooLong
from crossfire.engine.guidance import guidance_for
from crossfire.engine.recorder import Recorder
from crossfire.engine.retries import LearnedLimits, Retries, RetryPolicy
from crossfire.engine.templates import Sections
from crossfire.engine.tools.results import Looks
from crossfire.engine.tools.toolbox import MAX_SEARCHES, Looking
from crossfire.replies.thinking import strip_thinking
from crossfire.replies.tool_requests import split_look
from crossfire.replies.work import change_work
from crossfire.text.tokens import cautious_count

T = TypeVar("T")
KEEPS_LOOKING = "it asked to look things up when no looks were left"
NO_MONEY_FOR_LOOKS = "The cap left too little for looks, so some seats had to answer from what they were shown."


class CutOff(Exception):
    """The reply does not end within the highest output limit that the model has."""


@dataclass(frozen=True)
class Services:
    recorder: Recorder
    fitter: Fitter
    retries: Retries
    looks: Looks
    learned: LearnedLimits
    budget: Budget


class AnswerLoop(Generic[T]):
    """Replies that the journal already holds for this step and model are used before any is bought."""

    def __init__(self, services: Services, place: Place, role: str, seat: Seat, question: Question[T]) -> None:
        self.seat = seat
        self.where: dict[str, Any] = {"round": place.round, "phase": place.phase, "role": role, "model": seat.id}
        self._services, self._place, self._role, self._question = services, place, role, question
        self._masks = services.fitter.masks
        self._settings = services.learned.settings(seat, role)
        self._looking = Looking(services.looks, services.recorder.state.spec.max_looks, seat, question)
        self._sources: list[str] = []
        self._complaint = ""
        self._was_cut_off = False
        self._turn = 0
        self._fitted: Fitted | None = None

    async def ask(self, policy: RetryPolicy) -> Answer[T]:
        """Raises Fault, TooLong, CutOff, Refused or Unreadable. After a Fault it can be asked again, and goes on."""
        while True:
            reply = await self._next_reply(policy)
            self._sources += reply.sources
            text = self._masks.mend(strip_thinking(reply.text, self._material))
            if not self.seat.agent:  # a program may have read a real secret on this machine
                self._masks.admit(text)
            if reply.finish == "refusal":
                self._reject("refusal", reply.text)
                raise Refused(text or "the provider's content filter stopped the reply")
            if reply.finish == "length":
                self._retry_cut_off(reply, reply.cut_by_cap)
                continue
            look = split_look(text)
            if await self._looking.take_citations(self._key, reply.citations) and self._question.schema is None:
                look = look._replace(rest=change_work(look.rest, partial(with_references, hits=reply.citations)))
            if look.lookups and self._looking.left:
                self._sources += await self._looking.answer(self._key, look.lookups, self.where)
                continue
            try:
                answer = self._read(look.rest, reply, is_look=look.stands_alone)
            except Truncated:
                self._retry_truncated(reply)
                continue
            if answer:
                return answer

    @property
    def _key(self) -> str:
        return f"{self._place.key}/{self.seat.address}/{self._turn}"

    @property
    def _material(self) -> str:
        """What the reply may repeat. A review or a verdict repeats nothing."""
        sections = self._fitted.sections if self._fitted and self._question.schema is None else None
        return sections.stable + sections.turn if sections else ""

    async def _next_reply(self, policy: RetryPolicy) -> Completion:
        bought = self._services.recorder.state.replies.get(self._place.key, [])
        mine = [reply for address, reply in bought if address == self.seat.address]
        if self._turn < len(mine):
            reply = mine[self._turn]
            self._request(is_replay=True)  # for what the model was shown
        else:
            reply = await self._services.retries.call(self._request, self._settings, policy)
        self._turn += 1
        return reply

    def _read(self, text: str, reply: Completion, *, is_look: bool) -> Answer[T] | None:
        try:
            if is_look:  # whatever else it holds was only there to fill the form
                raise Unreadable(KEEPS_LOOKING)
            value = self._question.read(text)
        except Refused:
            self._reject("refusal", reply.text)
            raise
        except Unreadable as error:
            if not self._complaint:
                self._complaint = str(error)
                self._reject("unreadable", reply.text)
                self._announce_retry("unreadable", str(error))
                return None
            if self._question.salvage is None or is_look or not text.strip():
                self._reject("unreadable", reply.text)
                raise
            value = self._question.salvage(text)
        if self._settings.widened and self._settings.cut_at:
            self._services.learned.reply_limits[self.seat.address, self._role] = self._settings.max_tokens
        seat, fitted = self.seat, self._fitted
        assert fitted
        read_whole = self._looking.read_whole(fitted.quoted)
        return Answer(
            value,
            seat.id,
            seat.vendor,
            seat.address,
            sources=tuple(dict.fromkeys(self._sources)),
            shown_whole=None if fitted.complete is None else tuple(sorted(fitted.complete | read_whole)),
            evidence=self._looking.uses(text),
        )

    def _retry_truncated(self, reply: Completion) -> None:
        """The server called the reply finished, but its text breaks off. Raises CutOff the second time."""
        assert self._fitted
        settings = self._settings
        written = max(cautious_count(reply.text), reply.usage.completion_tokens if reply.usage else 0)
        limit = reply.lowered_to or reply.raised_to or self._fitted.max_tokens
        if written >= limit / 2:  # the limit is the likely cause
            settings.cut_at = max(settings.cut_at, reply.lowered_to)
            self._retry_cut_off(reply, reply.lowered_to)
            return
        self._reject("cut_off", reply.text)
        problem = f"its reply was cut off after about {written:,} tokens, though the server called it finished"
        if self._was_cut_off:
            raise CutOff(f"{problem}.")
        self._was_cut_off = True
        # Hidden reasoning may have used up the limit, so a higher one is asked for. The cap need not guarantee it.
        if not reply.raised_to:
            settings.widen(settings.max_tokens)
        self._announce_retry("length", f"{problem}; asking again")

    def _retry_cut_off(self, reply: Completion, limit_by_cap: int) -> None:
        """Prepares a second try with a higher output limit, or raises CutOff."""
        self._reject("cut_off", reply.text)
        what = "was cut off" if strip_thinking(reply.text, self._material).strip() else "went wholly on reasoning"
        if limit_by_cap:  # no fault of the model's: the budget now finds it a higher limit, or halts
            self._announce_retry("length", f"its reply {what} at {limit_by_cap:,} tokens, a limit set by the cap")
            return
        limit = reply.raised_to or self._settings.max_tokens
        problem = f"its reply {what} at {limit:,} tokens"
        if not self._settings.widen(limit):
            remedy = ", or lower its reasoning_effort" if self.seat.reasons or not reply.text else ""
            raise CutOff(f"{problem}. Raise max_output_tokens for the {self._role}{remedy}.")
        self._settings.cut_at, self._was_cut_off = limit, True
        self._announce_retry("length", f"{problem}; asking again with {self._settings.max_tokens:,}")

    def _request(self, *, is_replay: bool = False) -> ModelCall:
        request = self._build(is_replay, self._looking.left)
        if request.looks_left and not is_replay and not self._services.budget.allows_a_look(request):
            self._services.recorder.emit(events.Notice(message=NO_MONEY_FOR_LOOKS, degraded=True), NO_LOOKS)
            return self._build(is_replay, 0)
        return request

    def _build(self, is_replay: bool, looks_left: int) -> ModelCall:
        question, settings, looking = self._question, self._settings, self._looking
        prompt = looking.added_to(question.prompt, self._follow_up(is_replay), looks_left)
        if prompt.min_reply > settings.most_tokens:
            message = f"the reply needs about {prompt.min_reply:,} tokens, and it can write {settings.most_tokens:,}"
            raise TooLong(message, window=3 * prompt.min_reply, reply=prompt.min_reply, available=settings.window)
        if not settings.lowered:
            settings.max_tokens = max(
                settings.max_tokens, min(settings.most_tokens, int(max(prompt.min_reply, prompt.full_reply) * 1.5))
            )
        fitted = self._services.fitter.fit(prompt, settings.window, settings.max_tokens)
        if settings.stalled and question.shorter_after_stall:
            with suppress(TooLong):
                fitted = self._services.fitter.shorter(prompt, fitted)
        for reason, (before, after) in fitted.cuts.items():
            event = events.CompressionApplied(**self.where, tokens_before=before, tokens_after=after, reason=reason)
            self._services.recorder.emit(event, f"{self._key}/{reason}/{after}")
        can_browse = looking.is_offered and fitted.complete is not None
        schema = looking.schema(question.schema, can_browse=can_browse) if question.schema else None
        self._fitted = fitted
        # A long reply gets what the prompt leaves of the window, so it never makes the prompt shorter.
        long_tokens = min(settings.long_tokens, settings.window - fitted.ceiling) if question.schema is None else 0
        sections = Sections(*map(self._masked, fitted.sections))
        return ModelCall(
            self.seat,
            *sections,
            max_tokens=fitted.max_tokens,
            prompt_tokens=fitted.tokens,
            prompt_ceiling=min(fitted.ceiling, self.seat.window),
            schema=schema if self.seat.structured else None,
            plain=settings.plain,
            refused=settings.refused,
            material=self._material,
            place=self._place,
            role=self._role,
            sample=question.sample,
            likely_tokens=question.likely_tokens,
            long_tokens=long_tokens,
            min_reply=prompt.min_reply,
            cut_at=settings.cut_at,
            looks_left=looks_left if can_browse or looking.can_search else 0,
            searches_left=min(MAX_SEARCHES, looks_left) if looking.can_search else 0,
            look_tokens=self._services.looks.token_budget(self.seat),
            can_browse=can_browse and looks_left > 0,
            preset=self._preset,
            conversation=self._role if question.continues else None,
            quoted=self._masked_parts(fitted) if self.seat.agent else fitted.quoted,
        )

    def _masked(self, section: str) -> str:
        """The last look at every prompt. Texts that can be cut were masked before, so this finds the rest."""
        masked = self._masks.hide(section)
        for kind in self._masks.untold_kinds(masked):
            message = f"Masked in a check's output, a page or a message, so that no model sees the value: {kind}."
            self._services.recorder.emit(events.Notice(message=message), f"masked/{kind}")
        return masked

    def _masked_parts(self, fitted: Fitted) -> tuple[tuple[str, str], ...]:
        return tuple((self._masks.hide(shown), self._masks.hide(bare)) for shown, bare in fitted.quoted)

    @property
    def _preset(self) -> Preset:
        agent = self.seat.agent
        if agent is None or self._question.tool_free or self._settings.interrupted:
            return "plan"
        return agent.turn_presets.get(self._place.round, agent.preset)

    def _follow_up(self, is_replay: bool) -> FollowUp:
        guidance = None
        if self._question.takes_guidance:
            guidance = guidance_for(self._place, self._role, self._services.recorder, is_replay=is_replay)
        return FollowUp(
            guidance=Part("guidance", guidance.text) if guidance else None,
            is_urgent=guidance is not None and guidance.urgent,
            small_window=self.seat.is_small,
            replies_in_json=self._question.schema is not None,
            complaint=self._complaint,
            was_interrupted=self._settings.interrupted,
            was_cut_off=self._was_cut_off,
            has_masks=self._masks.hides_inputs,
            today=date.fromtimestamp(self._services.recorder.state.started_at).isoformat(),
        )

    def _reject(self, reason: str, text: str) -> None:
        if text.strip():
            event = events.ReplyRejected(**self.where, key=self._place.key, reason=reason, text=text)
            self._services.recorder.emit(event, f"{self._key}/rejected")

    def _announce_retry(self, reason: str, detail: str) -> None:
        event = events.Retry(**self.where, attempt=self._turn, reason=reason, detail=detail)
        self._services.recorder.emit(event, f"{self._key}/retry")
