import asyncio
from pathlib import Path

import pytest

from tests.support.agent_seats import Table
from tests.support.stand_ins import StandIns


@pytest.fixture
def programs(tmp_path, monkeypatch, isolation):
    programs = StandIns(tmp_path)
    monkeypatch.setenv("PATH", programs.path)
    monkeypatch.delenv("CURSOR_API_KEY", raising=False)
    return programs


@pytest.fixture
def table(programs):
    """Whatever a test does, no process and no scratch folder may be left once the backend has closed."""
    with asyncio.Runner() as runner:
        table = Table(runner)
        yield table
        table.close()
    assert programs.survivors() == []
    assert [folder for folder in programs.all("cwd") if Path(folder).parent.exists()] == []
