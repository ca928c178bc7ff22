"""HTTP clients that are cheap to make, and stay quick with hundreds of calls in flight."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import httpx

from crossfire.domain.spec import is_loopback


def client_for(url: str, headers: dict[str, str] | None = None, *, connect: float | None = None) -> httpx.AsyncClient:
    """Only connecting is timed: the caller times the rest."""
    trust_env = not is_loopback(url)  # a proxy cannot reach this machine's servers
    timeout = httpx.Timeout(None, connect=connect)
    return httpx.AsyncClient(headers=headers, timeout=timeout, verify=_certificates(trust_env), trust_env=trust_env)


@cache
def _certificates(trust_env: bool) -> ssl.SSLContext:
    """Loading them takes far longer than all else in making a client."""
    return httpx.create_ssl_context(trust_env=trust_env)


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
