import asyncio
import json

import httpx
import pytest
import respx
from tenacity import wait_none

from crossfire.backends import search as tavily
from crossfire.domain.errors import SearchFailed
from crossfire.domain.results import SearchHit

FOUND = {"results": [{"title": "Tides", "url": "https://example.org", "content": "At noon.", "score": 0.9}]}


@pytest.fixture
def route(monkeypatch):
    monkeypatch.setattr(tavily, "wait_random_exponential", lambda **_: wait_none())
    with respx.mock:
        yield respx.post("http://127.0.0.1/search")


def search(query="tides"):
    return asyncio.run(tavily.TavilySearch("tvly-secret", "http://127.0.0.1", 30).search(query))


def refusal(status):
    return httpx.Response(status, json={"detail": {"error": "No, tvly-secret."}})


def test_a_search_carries_tavilys_key_and_returns_its_hits(route):
    route.respond(json=FOUND)
    assert search() == [SearchHit(title="Tides", url="https://example.org", content="At noon.")]
    request = route.calls.last.request
    assert request.headers["authorization"] == "Bearer tvly-secret"
    assert json.loads(request.content)["query"] == "tides"


def test_odd_results_become_storable_text(route):
    route.respond(content=json.dumps({"results": [{"title": None, "content": "half \ud83d"}] * 9}))
    assert search() == [SearchHit(title="", url="", content="half ?")] * tavily.MAX_RESULTS


@pytest.mark.parametrize(
    "fault",
    [*map(refusal, (429, 434, 503)), httpx.ReadTimeout(""), httpx.ConnectError(""), httpx.Response(200, text="<p>")],
)
def test_a_passing_fault_gets_three_tries(route, fault):
    route.side_effect = [fault, fault, httpx.Response(200, json=FOUND), fault, fault, fault]
    assert len(search()) == 1
    with pytest.raises(SearchFailed):
        search()
    assert route.call_count == 6


@pytest.mark.parametrize("status", [400, 401, 403, 422, 432, 433])
def test_a_lasting_fault_fails_at_once_without_showing_the_key(route, status):
    route.return_value = refusal(status)
    with pytest.raises(SearchFailed) as caught:
        search()
    assert route.call_count == 1
    assert "tvly-secret" not in str(caught.value)
