"""The models of a dry run: the same request always gets the same reply, and nothing is sent."""

import hashlib

from crossfire.domain.calls import Completion, ModelCall, OnDelta, Usage


class SimulatedBackend:
    async def complete(self, request: ModelCall, on_delta: OnDelta) -> Completion:
        asked = "\0".join((request.place.key, request.seat.id, request.system, request.stable, request.turn))
        text = request.sample(hashlib.sha256(asked.encode()).hexdigest()[:12])
        on_delta(text)
        return Completion(text=text, usage=Usage(cost=0.0))

    async def close(self) -> None:
        pass
