"""What differs on Windows, as far as another system can act it out."""

import asyncio
import os
import sys

import pytest

from crossfire.backends.agents import AgentBackend, installed
from crossfire.cli.streams import shares_one_pipe
from crossfire.domain.errors import UsageError
from crossfire.domain.seats import Seat
from tests.support.stand_ins import StandIns


def test_pipes_with_no_inode_are_not_taken_for_one(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading), os.fdopen(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        patch.setattr(sys, "stderr", pipe)
        assert shares_one_pipe()
        real = os.fstat(writing)
        patch.setattr(os, "fstat", lambda _: os.stat_result((real.st_mode, 0, 0, *real[3:])))
        assert not shares_one_pipe()


def test_an_agent_seat_is_refused_and_none_is_offered(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", StandIns(tmp_path).path)
    assert "claude" in installed()

    async def check():
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "win32")
            assert installed() == []
            await AgentBackend().check(Seat.model_construct(id="claude:"))

    with pytest.raises(UsageError, match=r"claude: .* Windows.* WSL"):
        asyncio.run(check())
