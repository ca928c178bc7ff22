"""The cost of a run, from a rehearsal: the real format builds the real prompts for the real seats."""

import math
import re
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate

from crossfire.domain.calls import Completion, ModelCall, OnDelta, Usage
from crossfire.domain.money import Estimate, EstimateLine
from crossfire.domain.results import SearchHit, Trial
from crossfire.domain.state import RunState
from crossfire.engine.budget import guess_from_bills
from crossfire.engine.caching import lifetime, prefix_of, prefix_tokens

TAG = re.compile(r"rehearsal(\d+)x")
SEARCH_RESULT_TOKENS = 3500  # five hits of up to three chunks each
REASONING_TOKENS = {"none": 0, "minimal": 200, "low": 600, "medium": 1500}
HEAVY_REASONING_TOKENS = 3000
TOKENS_PER_SECOND = 60  # only to guess whether a cached prefix lasts until its next use
RECOUNT = 1.5  # one vendor's reply, counted by another's tokenizer


@dataclass(frozen=True)
class _Planned:
    request: ModelCall
    text_tokens: int
    input_tokens: int
    output_tokens: int
    uncached: float
    dearest: float
    upper: float


@dataclass(frozen=True)
class Forecast:
    """What the engine takes from a rehearsal."""

    dearest_calls: Mapping[str, float] = field(default_factory=dict)  # by role
    next_use: Mapping[tuple[str, str], float] = field(default_factory=dict)  # see `CacheMarks`


class Rehearsal:
    """A backend that notes each call. Its replies are a few words around a tag, so a later prompt shows which
    replies it quotes, and those are priced at the length that real ones have."""

    def __init__(self) -> None:
        self._calls: list[_Planned] = []
        self.trials = 0

    async def complete(self, request: ModelCall, on_delta: OnDelta) -> Completion:
        self._calls.append(self._plan(request))
        return Completion(text=request.sample(f"rehearsal{len(self._calls) - 1}x"), usage=Usage(cost=0.0))

    async def close(self) -> None:
        pass

    async def search(self, query: str) -> list[SearchHit]:
        return []

    async def try_out(self, reply: str, shown_whole: Collection[str] | None) -> Trial:
        self.trials += 1
        return Trial()

    def _plan(self, request: ModelCall) -> _Planned:
        seat, searches = request.seat, request.searches_left
        numbers = {int(number) for number in TAG.findall(request.turn)}
        quoted = [self._calls[number] for number in numbers if number < len(self._calls)]
        room = seat.window - request.max_tokens
        sent = min(room, request.prompt_tokens + sum(call.text_tokens for call in quoted))
        most_quoted = int(sum(call.request.max_tokens for call in quoted) * RECOUNT)
        most_sent = min(seat.window, request.prompt_ceiling + most_quoted + searches * SEARCH_RESULT_TOKENS)
        text = min(request.likely_tokens, request.max_tokens)
        thinking = REASONING_TOKENS.get(seat.reasoning_effort or "", HEAVY_REASONING_TOKENS) if seat.reasons else 0
        written = min(text + thinking, request.max_tokens)
        if searches:  # one search is usual: the prompt is sent twice, the second time with the results
            sent += min(room, sent + SEARCH_RESULT_TOKENS)
        likely = seat.cost(sent, written) or 0.0
        dearest = seat.worst_cost(most_sent, seat.most_output(request.max_tokens))
        return _Planned(request, text, sent, written, likely, dearest, dearest * (1 + searches))

    def estimate(self) -> Estimate:
        groups: dict[tuple[str, str], list[tuple[_Planned, float]]] = {}
        for call, (since, until) in zip(self._calls, self._reuse(), strict=True):
            likely = call.uncached - _saving(call.request, since, until)
            groups.setdefault((call.request.role, call.request.seat.id), []).append((call, likely))
        roles = list(dict.fromkeys(role for role, _ in groups))
        lines = sorted((_line(calls) for calls in groups.values()), key=lambda line: roles.index(line.role))
        return Estimate(
            lines=tuple(lines),
            likely=round(sum(line.likely or 0.0 for line in lines), 6),
            upper=round(sum(line.upper or 0.0 for line in lines), 6),
            unknown=tuple(dict.fromkeys(line.model for line in lines if line.likely is None)),
        )

    def first_round(self) -> float:
        """The most that the calls up to the end of round 1 can cost."""
        return sum(call.upper for call in self._calls if call.request.place.round <= 1)

    def upper_to_finish(self, state: RunState) -> float:
        """The most that the steps still to come can cost."""
        to_come = [call for call in self._calls if call.request.place.key not in state.steps]
        return sum(max(call.upper, guess_from_bills(state, call.request.seat)) for call in to_come)

    def forecast(self) -> Forecast:
        dearest: dict[str, float] = {}
        next_use = {}
        for call, (_, until) in zip(self._calls, self._reuse(), strict=True):
            request = call.request
            dearest[request.role] = max(call.dearest, dearest.get(request.role, 0.0))
            if until < math.inf:
                next_use[request.place.key, request.seat.address] = until
        return Forecast(dearest, next_use)

    def _reuse(self) -> list[tuple[float, float]]:
        """For each call, the seconds since its prefix was last sent and until it next is. The calls of one phase
        start together, so none of them can read what another writes."""
        lengths: dict[tuple[int, str], float] = {}
        for call in self._calls:
            phase = (call.request.place.round, call.request.place.phase)
            lengths[phase] = max(lengths.get(phase, 0.0), 1 + call.output_tokens / TOKENS_PER_SECOND)
        starts = dict(zip(lengths, accumulate(lengths.values(), initial=0.0), strict=False))
        uses = [(prefix_of(c.request), starts[c.request.place.round, c.request.place.phase]) for c in self._calls]
        times: dict[Hashable, set[float]] = {}
        for prefix, at in uses:
            times.setdefault(prefix, set()).add(at)
        return [
            (
                min((at - other for other in times[prefix] if other < at), default=math.inf),
                min((other - at for other in times[prefix] if other > at), default=math.inf),
            )
            for prefix, at in uses
        ]


def _saving(request: ModelCall, since: float, until: float) -> float:
    price, tokens = request.seat.price, prefix_tokens(request)
    if price and since < lifetime(request):
        return price.saving(tokens, 0)
    return price.saving(0, tokens) if price and request.seat.caches_on_request and until < lifetime(request) else 0.0


def _line(priced_calls: list[tuple[_Planned, float]]) -> EstimateLine:
    calls = [call for call, _ in priced_calls]
    request = calls[0].request
    is_known = request.seat.price is not None and not request.seat.searches_without_limit
    return EstimateLine(
        role=request.role,
        model=request.seat.id,
        calls=len(calls),
        input_tokens=sum(call.input_tokens for call in calls),
        output_tokens=sum(call.output_tokens for call in calls),
        likely=round(sum(likely for _, likely in priced_calls), 6) if is_known else None,
        upper=round(sum(call.upper for call in calls), 6) if is_known else None,
    )
