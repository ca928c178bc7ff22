"""HTTP to a provider: clients that stay quick with hundreds of calls in flight, and its list of models."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import Any

import httpx

from crossfire.domain.errors import CrossfireError, UsageError
from crossfire.domain.network import client_options, obstacle
from crossfire.domain.spec import url_under


def client_for(url: str, headers: dict[str, str] | None = None, *, connect: float | None = None) -> httpx.AsyncClient:
    """Only connecting is timed: the caller times the rest. Raises UsageError."""
    return httpx.AsyncClient(headers=headers, timeout=httpx.Timeout(None, connect=connect), **client_options(url))


class ClientPool:
    """Lends each call a client of its own, and so one connection.

    httpx goes through every connection of a shared pool whenever a call begins or ends, and closes all beyond its
    keep-alive limit.
    """

    def __init__(self, make: Callable[[], httpx.AsyncClient]) -> None:
        self._make = make
        self._all = [make()]  # so that a bad proxy setting shows before the run begins
        self._idle = list(self._all)

    @contextmanager
    def acquire(self) -> Iterator[httpx.AsyncClient]:
        if not self._idle:
            self._all.append(self._make())
            self._idle.append(self._all[-1])
        client = self._idle.pop()  # the last one used is the likeliest to be still connected
        try:
            yield client
        finally:
            self._idle.append(client)

    async def close(self) -> None:
        for client in self._all:
            await client.aclose()


async def fetch_models(
    base_url: str,
    *,
    timeout: float = 10.0,  # noqa: ASYNC109 - a missed deadline gets the same kind of message as any other failure
    client: httpx.AsyncClient | None = None,
) -> list[dict[str, Any]]:
    """The entries of `GET /models`, which needs no key. `timeout` bounds the whole exchange."""
    url = url_under(base_url, "models")
    try:
        async with asyncio.timeout(timeout), AsyncExitStack() as stack:
            client = client or await stack.enter_async_context(client_for(url))
            response = await client.get(url, timeout=timeout)
    except (TimeoutError, httpx.TimeoutException):
        raise _failure(url, f"no answer within {timeout:g} s") from None
    except (httpx.HTTPError, httpx.InvalidURL, UsageError) as error:
        found = obstacle(error, url)
        raise _failure(url, found.message if found else str(error) or type(error).__name__) from None
    if response.status_code != httpx.codes.OK:
        raise _failure(url, f"HTTP {response.status_code}")
    try:
        entries = [entry for entry in response.json()["data"] if isinstance(entry, dict)]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _failure(url, "the reply is not a list of models") from None
    named = [entry for entry in entries if isinstance(entry.get("id"), str) and entry["id"]]
    if not named:
        raise _failure(url, "the reply lists no models")
    return named


def _failure(url: str, reason: str) -> CrossfireError:
    return CrossfireError(f"Could not fetch {url}: {reason.rstrip('.')}.")
