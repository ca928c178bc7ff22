import asyncio

import httpx
import pytest

from crossfire.backends.clients import fetch_models
from crossfire.domain.errors import CrossfireError

BASE = "http://127.0.0.1:1/api/v1"


def test_the_list_is_fetched_without_a_key(respx_mock, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "secret")
    route = respx_mock.get(f"{BASE}/models").respond(json={"data": [{"id": "a/b"}, {"id": None}, 3]})
    assert asyncio.run(fetch_models(f"{BASE}/")) == [{"id": "a/b"}]
    assert "authorization" not in route.calls.last.request.headers


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (httpx.Response(503), "HTTP 503"),
        (httpx.Response(200, text="<html>"), "not a list of models"),
        (httpx.Response(200, json=[]), "not a list of models"),
        (httpx.Response(200, json={"data": None}), "not a list of models"),
        (httpx.Response(200, json={"data": []}), "lists no models"),
        (httpx.ConnectError("refused"), "refused"),
    ],
)
def test_a_failure_is_a_plain_message(respx_mock, reply, reason):
    respx_mock.get(f"{BASE}/models").mock(side_effect=[reply])
    with pytest.raises(CrossfireError, match=reason):
        asyncio.run(fetch_models(BASE))


def test_a_trickle_cannot_outlast_the_deadline():
    async def trickle():
        while True:
            yield b" "
            await asyncio.sleep(0.001)

    client = httpx.AsyncClient(transport=httpx.MockTransport(lambda request: httpx.Response(200, content=trickle())))
    with pytest.raises(CrossfireError, match="no answer within"):
        asyncio.run(fetch_models(BASE, timeout=0.05, client=client))
    assert not client.is_closed
