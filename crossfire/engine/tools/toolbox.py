"""One seat's looks for one answer: what it may ask, what it has been told, and how its prompt shows that."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from crossfire.domain.evidence import EVIDENCE_TOKENS, Found, Lookup
from crossfire.domain.prompts import Cut, Part, Prompt, Question
from crossfire.domain.results import SearchHit
from crossfire.domain.seats import Seat
from crossfire.engine.fitting import FollowUp
from crossfire.engine.tools.results import ON_THE_WEB, Looks, as_part
from crossfire.replies.structured_output import Schema, with_search
from crossfire.replies.tool_requests import with_look

MAX_SEARCHES = 2  # for a seat that is offered nothing else
MOST_SEARCHES = 8  # and pages, for any one answer: they cost credits, which the cap does not count


class Looking:
    """Small models and agent programs are offered searches alone."""

    def __init__(self, looks: Looks, max_looks: int, seat: Seat, question: Question[Any]) -> None:
        self._looks, self._seat = looks, seat
        may_look = question.may_look or question.may_search
        self.is_offered = bool(max_looks) and may_look and not (seat.is_small or seat.agent)
        self.can_search = question.may_search and looks.can_search and max_looks != 0
        if self.is_offered:
            self._most = max_looks
        elif may_look:
            self._most = min(max_looks, MAX_SEARCHES)
        else:
            self._most = 0
        self._focus = question.prompt.focus
        query = "\n".join([self._focus, *question.inputs[-4:]])
        self._shared, self._passages = looks.evidence(query) if question.takes_guidance else ([], "")
        self._cited: dict[str, Found] = {}
        self._made: list[dict[str, Found]] = []

    @property
    def left(self) -> int:
        return self._most - len(self._made)

    @property
    def _own(self) -> dict[str, Found]:
        return {key: found for look in self._made for key, found in look.items()}

    async def answer(self, key: str, lookups: Sequence[Lookup], where: Mapping[str, Any]) -> list[str]:
        """Returns the addresses that searches turned up."""
        searches = MOST_SEARCHES - sum(found.lookup.kind in ON_THE_WEB for found in self._own.values())
        self._made.append(await self._looks.answer(key, lookups, self._seat, max(0, searches), self._focus, where))
        return [hit.url for found in self._made[-1].values() for hit in found.hits]

    async def take_citations(self, key: str, hits: Sequence[SearchHit]) -> bool:
        """Whether there were any."""
        if hits:
            self._cited |= await self._looks.cited(key, hits)
        return bool(hits)

    def added_to(self, prompt: Prompt, follow_up: FollowUp, left: int) -> Prompt:
        """When tokens are short, the latest answers come first, then the seat's earlier ones, then other seats'."""
        own = self._own
        latest = self._made[-1] if self.is_offered and self._made else own
        answers = [as_part(found, Cut.SEARCH if key in latest else Cut.EVIDENCE) for key, found in own.items()]
        shared = [
            (place, as_part(found, Cut.EVIDENCE))
            for place, _, found in self._shared
            if not any(mine.holds(found) for mine in own.values())
        ]
        if self._passages:
            shared.append((len(self._looks.uses), Part("passages_of_sources", self._passages, Cut.EVIDENCE)))
        files = self._looks.numbered_files
        offer = {"most": self._most, "left": left, "made": len(self._made), "answers": answers}
        follow_up = follow_up._replace(
            numbered_files=Part("sources", files) if files else None,
            can_search=self.can_search,
            searches_left=left if self.can_search else 0,
            search_results=() if self.is_offered else answers,
            looks=offer if self.is_offered else None,
            evidence=[part for _, part in sorted(shared, key=lambda entry: entry[0])],
        )
        reserved = 0
        if self._looks.are_shared and not self._seat.is_small:
            reserved = min(EVIDENCE_TOKENS, self._seat.window // 5)
        return replace(
            prompt,
            values={**prompt.values, **follow_up._asdict()},
            evidence=[*(part for part in reversed(answers) if part.cut == Cut.EVIDENCE), *(part for _, part in shared)],
            growth=prompt.growth + reserved,
        )

    def schema(self, schema: Schema, *, can_browse: bool) -> Schema:
        if self.is_offered and (can_browse or self.can_search):
            return with_look(schema, files=can_browse, web=self.can_search)
        return with_search(schema) if self.can_search else schema

    def read_whole(self, quoted: Sequence[tuple[str, str]]) -> set[str]:
        """The documents that a look has put into the prompt uncut."""
        everything = [*self._own.values(), *(found for _, _, found in self._shared)]
        shown = {bare for _, bare in quoted} if everything else set()
        return {found.name for found in everything if found.is_whole and found.text in shown}

    def uses(self, reply: str) -> tuple[str, ...]:
        own = {key: found for key, found in (self._own | self._cited).items() if not found.is_hint}
        seen = [*own.items(), *((key, found) for _, key, found in self._shared)]
        return (*own, *(key for key, found in seen if found.is_used_in(reply)))
