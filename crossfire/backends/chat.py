"""One streamed attempt at OpenRouter or any other OpenAI-compatible server."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

import httpx
from httpx_sse import EventSource

from crossfire.backends.chunks import CompletionBuilder
from crossfire.backends.clients import ClientPool, client_for
from crossfire.backends.faults import classify
from crossfire.domain.calls import Completion, Fault, ModelCall, OnDelta, Trouble
from crossfire.domain.spec import Endpoint

CONNECT_SECONDS = 15.0
USAGE_SECONDS = 5.0  # after the finish reason, only the usage is still to come


class ChatBackend:
    """Holds one server's key, in clients that talk to no other server."""

    def __init__(self, endpoint: Endpoint, key: str | None, payload: Callable[[ModelCall], dict[str, Any]]) -> None:
        self._endpoint, self._key, self._payload = endpoint, key, payload
        self._url = f"{endpoint.base_url.rstrip('/')}/chat/completions"
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._clients = ClientPool(lambda: client_for(self._url, headers, connect=CONNECT_SECONDS))

    async def complete(self, request: ModelCall, on_delta: OnDelta) -> Completion:
        try:
            with self._clients.acquire() as client:
                return await self._attempt(client, request, CompletionBuilder(on_delta))
        except Fault as fault:
            message = str(fault).replace(self._key, "[key]") if self._key else str(fault)
            if fault.trouble == Trouble.BAD_KEY:
                variable = self._endpoint.api_key_env
                remedy = f"Check the key in {variable}." if variable else "Set api_key_env for that endpoint."
                message = f"{request.seat.provider} did not accept the key: {message}. {remedy}"
            fault.args = (message,)
            raise

    async def close(self) -> None:
        await self._clients.close()

    async def _attempt(self, client: httpx.AsyncClient, request: ModelCall, reply: CompletionBuilder) -> Completion:
        try:
            async with client.stream("POST", self._url, json=self._payload(request)) as response:
                if response.status_code != 200:
                    raise classify(response.status_code, _parse(await response.aread()), response.headers)
                if "text/event-stream" in response.headers.get("content-type", ""):
                    await _read_stream(response, reply)
                else:
                    reply.add(_parse(await response.aread()), response.headers)
        except httpx.HTTPError as error:
            if not reply.is_complete:  # a finished reply is not thrown away for want of its usage
                sent = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
                what = "the connection was lost" if sent else f"cannot reach {self._endpoint.base_url}"
                raise Fault(Trouble.TRANSIENT, f"{what}: {str(error) or type(error).__name__}", billed=sent) from None
        return reply.completion()


async def _read_stream(response: httpx.Response, reply: CompletionBuilder) -> None:
    try:
        async with asyncio.timeout(None) as lingering:
            async for event in EventSource(response).aiter_sse():
                if event.data.strip() in ("", "[DONE]"):
                    continue  # reading on to the end keeps the connection for the next call
                chunk = _parse(event.data)
                if isinstance(chunk, str) and not reply.is_complete:
                    raise Fault(Trouble.TRANSIENT, "the stream held a chunk that is not JSON", billed=True)
                reply.add(chunk, response.headers)
                if reply.is_complete and lingering.when() is None:
                    lingering.reschedule(asyncio.get_running_loop().time() + USAGE_SECONDS)
    except TimeoutError:
        pass


def _parse(data: bytes | str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return data if isinstance(data, str) else data.decode(errors="replace")
