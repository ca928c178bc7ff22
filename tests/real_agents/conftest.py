"""The real programs against a fake API. Only scripts/test-real-agents.sh runs these tests, in namespaces."""

import asyncio
import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from tests.real_agents.fake_api import FakeApi
from tests.real_agents.homes import settle
from tests.support.agent_seats import Table

PROGRAMS = os.environ.get("REAL_AGENT_PROGRAMS")
collect_ignore_glob = [] if PROGRAMS else ["*"]


@pytest.fixture
def api():
    with FakeApi() as api:
        yield api


@pytest.fixture(autouse=True)
def isolation(api, tmp_path, monkeypatch):
    """Takes the place of the default suite's, which hides every agent program."""
    if not PROGRAMS or [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("These tests start real programs. Run them through scripts/test-real-agents.sh.", pytrace=False)
    for name in ("claude", "codex", "gemini", "node"):
        assert shutil.which(name) == f"{PROGRAMS}/bin/{name}"
    for name, value in settle(tmp_path / "home", api.url).items():
        monkeypatch.setenv(name, value)
    before = _processes()
    yield
    assert _processes() - before == set()
    assert list(Path(tempfile.gettempdir()).glob("crossfire-seat-*")) == []


@pytest.fixture
def table(isolation):
    with asyncio.Runner() as runner:
        table = Table(runner)
        yield table
        table.close()


def _processes():
    return {entry.name for entry in Path("/proc").iterdir() if entry.name.isdigit()}
