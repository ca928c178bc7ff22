import asyncio

import pytest

from crossfire.backends.clients import ClientPool, client_for


def test_calls_at_once_get_a_client_each_and_later_calls_reuse_them():
    clients = ClientPool(lambda: client_for("http://127.0.0.1"))
    with clients.acquire() as first, clients.acquire() as second:
        assert first is not second
    with pytest.raises(ConnectionError), clients.acquire():
        raise ConnectionError
    with clients.acquire() as third, clients.acquire() as fourth:
        assert (third, fourth) == (first, second)
    asyncio.run(clients.close())
    assert (first.is_closed, second.is_closed) == (True, True)


@pytest.mark.parametrize(("url", "uses_proxies"), [("http://localhost:1/v1", False), ("https://a.example/v1", True)])
def test_only_other_machines_are_reached_through_a_proxy(url, uses_proxies):
    assert client_for(url).trust_env is uses_proxies
