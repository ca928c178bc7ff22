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
