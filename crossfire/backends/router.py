"""Where a run's calls go: to the backend of each seat's provider, or in a dry run to simulated models."""

import hashlib
from collections.abc import Mapping

from crossfire.domain.calls import Completion, ModelCall, OnDelta, Usage
from crossfire.domain.ports import Backend


class SimulatedBackend:
    async def complete(self, request: ModelCall, on_delta: OnDelta) -> Completion:
        later = [message.text for message in request.history]
        asked = "\0".join((request.place.key, request.seat.id, request.system, request.stable, request.turn, *later))
        text = request.sample(hashlib.sha256(asked.encode()).hexdigest()[:12])
        on_delta(text)
        return Completion(text=text, usage=Usage(cost=0.0))

    async def close(self) -> None:
        pass


class Router:
    def __init__(self, backends: Mapping[str, Backend]) -> None:
        self._backends = backends

    async def complete(self, request: ModelCall, on_delta: OnDelta) -> Completion:
        return await self._backends[request.seat.provider].complete(request, on_delta)

    async def close(self) -> None:
        for backend in self._backends.values():
            await backend.close()
