"""Web searches that models ask for. Each is a step, so a resume does not pay for it again."""

from collections.abc import Mapping
from typing import Any

from crossfire.domain import events
from crossfire.domain.errors import SearchFailed
from crossfire.domain.ports import Search
from crossfire.domain.results import SearchHit
from crossfire.engine.control import Control
from crossfire.engine.recorder import Recorder


class Searches:
    def __init__(self, search: Search, recorder: Recorder, control: Control) -> None:
        self._search = search
        self._recorder = recorder
        self._control = control

    async def run(self, key: str, query: str, where: Mapping[str, Any]) -> list[SearchHit]:
        """A failed search has no results, and the run goes on."""

        async def search() -> list[SearchHit]:
            self._control.check()
            try:
                hits = await self._search.search(query)
            except SearchFailed as error:
                self._recorder.emit(events.SearchFailure(**where, query=query, error=str(error)))
                return []
            self._recorder.emit(events.SearchFinished(**where, query=query, results=tuple(hits)))
            return hits

        return await self._recorder.step(f"{key}/{query}", list[SearchHit], search)


def describe_hits(hits: list[SearchHit]) -> str:
    return "\n\n".join(f"{hit.title}\n{hit.url}\n{hit.content}" for hit in hits) or "The search gave no results."
