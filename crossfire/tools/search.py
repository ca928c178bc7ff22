"""Web search through Tavily."""

import asyncio
import json
from typing import Any

import httpx
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from crossfire.domain.errors import SearchFailed
from crossfire.domain.network import client_options, obstacle
from crossfire.domain.results import SearchHit

BASE_URL = "https://api.tavily.com"
KEY_VARIABLE = "TAVILY_API_KEY"
MAX_RESULTS = 5


class TavilySearch:
    def __init__(self, key: str, base_url: str, seconds: float) -> None:
        self._key, self._base_url, self._seconds = key, base_url, seconds
        self._options = client_options(base_url)  # now, so that a bad setting shows before the run begins

    async def search(self, query: str) -> list[SearchHit]:
        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda error: _may_pass(error, self._base_url)),
            stop=stop_after_attempt(3),
            wait=wait_random_exponential(multiplier=0.5, max=4),
            reraise=True,
        )
        try:
            found: dict[str, Any] = await retrying(self._search_once, query)
            return [_hit(result) for result in found["results"][:MAX_RESULTS]]
        except Exception as error:  # Tavily's errors share no narrower base
            if blocked := obstacle(error, self._base_url):
                raise SearchFailed(blocked.message) from None
            message = " ".join(str(error).replace(self._key, "[key]").split())[:200]
            raise SearchFailed(f"{type(error).__name__}: {message}".rstrip(": ")) from None

    async def _search_once(self, query: str) -> dict[str, Any]:
        from tavily import AsyncTavilyClient

        # Tavily's library keeps any Authorization header that its client has, so that client is never shared.
        client = httpx.AsyncClient(base_url=self._base_url, **self._options)
        async with client, asyncio.timeout(self._seconds):
            tavily = AsyncTavilyClient(api_key=self._key, api_base_url=self._base_url, client=client)
            found: dict[str, Any] = await tavily.search(query, max_results=MAX_RESULTS, timeout=self._seconds)
            return found


def _may_pass(error: BaseException, url: str) -> bool:
    from tavily import errors

    if blocked := obstacle(error, url):
        return not blocked.lasting
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code == 434 or error.response.is_server_error
    passing = (errors.UsageLimitExceededError, errors.TimeoutError, TimeoutError, httpx.TransportError)
    return isinstance(error, (*passing, json.JSONDecodeError))


def _hit(result: dict[str, Any]) -> SearchHit:
    fields = {name: str(result.get(name) or "") for name in ("title", "url", "content")}
    return SearchHit(**{name: text.encode(errors="replace").decode() for name, text in fields.items()})
