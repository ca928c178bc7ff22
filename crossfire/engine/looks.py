"""Answers what seats look up, and passes it on to later seats. Each answer is a step, so a resume gets the same."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any
from zlib import crc32

from crossfire.domain import events
from crossfire.domain.errors import SearchFailed
from crossfire.domain.evidence import EVIDENCE_TOKENS, LOOK_TOKENS, Found, Lookup, most_used
from crossfire.domain.ports import Browse, Search
from crossfire.domain.prompts import Cut, Part
from crossfire.domain.results import SearchHit
from crossfire.domain.seats import Seat
from crossfire.engine.control import Control
from crossfire.engine.recorder import Recorder
from crossfire.text.browse import Browser, hint
from crossfire.text.tokens import rough_count

LEAST_TOKENS = 1000  # of a look's answers, however little context the user allows
HOW = 'A request is {"read": PATH}, {"grep": TEXT} or {"list": FOLDER}.'

_LANE: ContextVar[list[str] | None] = ContextVar("evidence", default=None)


class Looks:
    """The evidence is a list of steps' keys, one for each use. A lane goes on from a copy, and the copies are joined
    in slot order, so what a seat is shown never depends on which call ended first."""

    def __init__(self, search: Search | None, browse: Browse | None, recorder: Recorder, control: Control) -> None:
        self._search, self._browse = search, browse or Browser(())
        self._recorder, self._control = recorder, control
        spec = recorder.state.spec
        self._found = {f"earlier/{number}": found for number, found in enumerate(spec.evidence)}
        self._outside_lanes = list(self._found)
        self.are_shared = bool(spec.max_looks or spec.evidence)
        self._limit = max(LEAST_TOKENS, spec.setup.limits.max_context_tokens)

    @property
    def can_search(self) -> bool:
        return self._search is not None

    @property
    def uses(self) -> list[str]:
        """Of the lane that asks."""
        own = _LANE.get()
        return self._outside_lanes if own is None else own

    @staticmethod
    def enter_lane(uses: list[str]) -> None:
        _LANE.set(uses)

    def evidence(self) -> list[tuple[int, str, Found]]:
        return most_used(((key, self._stored(key)) for key in self.uses), min(EVIDENCE_TOKENS, self._limit))

    def room(self, seat: Seat) -> int:
        return min(LOOK_TOKENS, self._limit, seat.window // 5)

    async def answer(
        self, key: str, lookups: Sequence[Lookup], seat: Seat, searches_left: int, where: Mapping[str, Any]
    ) -> dict[str, Found]:
        """By the key of each answer's step."""
        # After all models have failed, a resume asks afresh, and the same turn may then want other things.
        keys = [f"{key}/look/{crc32(lookup.model_dump_json().encode()):x}-{at}" for at, lookup in enumerate(lookups)]
        in_files = [lookup for lookup in lookups if lookup.kind in ("read", "grep", "list")]
        browsed: dict[Lookup, Found] = {}
        if in_files and not all(key in self._recorder.state.steps for key in keys):
            answers = await asyncio.to_thread(self._browse.answer, in_files, self.room(seat))
            browsed = dict(zip(in_files, answers, strict=True))
        allowed = [lookup for lookup in lookups if lookup.kind == "search"][:searches_left]

        async def one(lookup: Lookup) -> Found:
            if lookup.kind == "unclear":
                return hint(lookup, f"{lookup.target} {HOW}")
            if lookup.kind != "search":
                return browsed[lookup]
            if self._search is None:
                return hint(lookup, 'The web cannot be searched in this run. To search the files, use "grep".')
            if lookup not in allowed:
                return hint(lookup, "You have no searches left.")
            return await self._searched(self._search, f"{key}/search", lookup, where)

        for own, lookup in zip(keys, lookups, strict=True):
            self._found[own] = found = await self._recorder.step(own, Found, partial(one, lookup), durable=False)
            if lookup.kind != "search":  # which has events of its own
                self._recorder.emit(events.Looked(**where, request=found.describe(), tokens=found.tokens), own)
        return {key: self._found[key] for key in keys}

    def _stored(self, key: str) -> Found:
        if key not in self._found:
            self._found[key] = Found.model_validate(self._recorder.state.steps[key].value)
        return self._found[key]

    async def _searched(self, service: Search, key: str, lookup: Lookup, where: Mapping[str, Any]) -> Found:
        """A failed search has no results, and the run goes on."""

        async def search() -> list[SearchHit]:
            self._control.check()
            try:
                hits = await service.search(lookup.target)
            except SearchFailed as error:
                self._recorder.emit(events.SearchFailure(**where, query=lookup.target, error=str(error)))
                return []
            self._recorder.emit(events.SearchFinished(**where, query=lookup.target, results=tuple(hits)))
            return hits

        if not (hits := await self._recorder.step(f"{key}/{lookup.target}", list[SearchHit], search)):
            return hint(lookup, "The search gave no results.")
        text = "\n\n".join(f"{hit.title}\n{hit.url}\n{hit.content}" for hit in hits)
        return Found(lookup=lookup, text=text, tokens=rough_count(text), hits=tuple(hits))


def as_part(found: Found, cut: Cut) -> Part:
    lookup, (first, last, count) = found.lookup, found.lines
    if found.name:
        lines = {} if found.is_whole else {"lines": f"{first}-{last} of {count}"}
        return Part("document", found.text, cut, {"name": found.name, **lines})
    if lookup.kind == "search":
        return Part("search_results", found.text, cut, {"query": lookup.target})
    asked = {lookup.kind: lookup.target, "path": lookup.within * (lookup.kind == "grep")}
    return Part(
        "result", found.text, cut, {name: value for name, value in asked.items() if value and name != "unclear"}
    )


def inherited(steps: Mapping[str, events.StepFinished], earlier: Iterable[Found], browse: Browse) -> tuple[Found, ...]:
    """The evidence of a stored run, for one that goes on from it. Files are read again: they may have changed."""
    uses = [(f"earlier/{number}", found) for number, found in enumerate(earlier)]
    known = dict(uses)
    for step in steps.values():
        answer = step.value.get("answer") if isinstance(step.value, dict) else None
        for key in (answer or {}).get("evidence", ()):
            uses.append((key, known.get(key) or Found.model_validate(steps[key].value)))
    kept = [found for _, _, found in sorted(most_used(uses, EVIDENCE_TOKENS), key=lambda entry: entry[0])]
    fresh = [found if found.hits else browse.answer([found.lookup], 2 * found.tokens)[0] for found in kept]
    return tuple(found for found in fresh if not found.is_hint)
