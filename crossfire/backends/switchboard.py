"""Sends each request to the backend of its seat's provider."""

from collections.abc import Mapping

from crossfire.domain.calls import Completion, ModelCall, OnDelta
from crossfire.domain.ports import Backend


class Router:
    def __init__(self, backends: Mapping[str, Backend]) -> None:
        self._backends = backends

    async def complete(self, request: ModelCall, on_delta: OnDelta) -> Completion:
        return await self._backends[request.seat.provider].complete(request, on_delta)

    async def close(self) -> None:
        for backend in self._backends.values():
            await backend.close()
