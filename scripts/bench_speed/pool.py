"""httpx alone at 200 calls in flight: one shared pool beside a client for each call."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import httpx
from calls import WIDTH
from rig import Rig

from crossfire.backends.clients import ClientPool, client_for

WAVES = 3
BODY = {"model": "vendor0/generators-0", "messages": [{"role": "user", "content": "Hello"}]}


async def milliseconds_a_call(url: str, acquire: Callable[[], AbstractContextManager[httpx.AsyncClient]]) -> float:
    async def lane() -> None:
        for _ in range(WAVES):
            with acquire() as client:
                (await client.post(f"{url}/chat/completions", json=BODY)).raise_for_status()

    began = time.process_time()
    await asyncio.gather(*(lane() for _ in range(WIDTH)))
    return (time.process_time() - began) * 1000 / (WIDTH * WAVES)


async def compare(url: str) -> None:
    for kept in (20, WIDTH):
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=kept)
        async with httpx.AsyncClient(limits=limits, timeout=60, trust_env=False) as shared:
            await shared.post(f"{url}/script", json={"seconds": {"generators": 0.5}, "spread": 0.3})
            cost = await milliseconds_a_call(url, lambda: nullcontext(shared))
        print(f"One pool, {kept} connections kept alive: {cost:.1f} ms of processor time a call")
    clients = ClientPool(lambda: client_for(url))
    print(f"A client for each call: {await milliseconds_a_call(url, clients.acquire):.1f} ms")
    await clients.close()


def pool(rig: Rig) -> None:
    asyncio.run(compare(rig.url))
