"""A provider's list of models."""

import asyncio
from contextlib import AsyncExitStack
from typing import Any

import httpx

from crossfire.backends.clients import client_for
from crossfire.domain.errors import CrossfireError


async def fetch_models(
    base_url: str,
    *,
    timeout: float = 10.0,  # noqa: ASYNC109 - a missed deadline gets the same kind of message as any other failure
    client: httpx.AsyncClient | None = None,
) -> list[dict[str, Any]]:
    """The entries of `GET /models`, which needs no key. `timeout` bounds the whole exchange."""
    url = f"{base_url.rstrip('/')}/models"
    try:
        async with asyncio.timeout(timeout), AsyncExitStack() as stack:
            client = client or await stack.enter_async_context(client_for(url))
            response = await client.get(url, timeout=timeout)
    except (TimeoutError, httpx.TimeoutException):
        raise _failure(url, f"no answer within {timeout:g} s") from None
    # The last three come from making a client where the proxy or certificate variables are wrong.
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:
        raise _failure(url, str(error) or type(error).__name__) from None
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
