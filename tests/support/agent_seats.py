"""Drives an AgentBackend as the engine would."""

import asyncio

from crossfire.backends.agents import AgentBackend
from crossfire.domain.agents import Agent
from crossfire.domain.calls import ModelCall, Thought
from crossfire.domain.seats import Seat

ADAPTERS = {"acp": "replayed-claude-acp", "codex-acp": "replayed-codex-acp"}


def seat_of(kind, model="", **fields):
    agent = (
        Agent(driver="acp", command=(ADAPTERS[kind],), **fields) if kind in ADAPTERS else Agent(driver=kind, **fields)
    )
    return Seat(id=f"{kind}:{model}", provider=kind, model=model, window=100_000, max_output=1000, agent=agent)


class Reports:
    """`answer` None leaves an approval waiting."""

    def __init__(self, answer=False):
        self.answer, self.policies, self.tools, self.approvals, self.pieces = answer, [], [], [], []
        self.has_text, self.is_asked = asyncio.Event(), asyncio.Event()

    def policy(self, policy):
        self.policies.append(policy)

    def tool(self, use):
        self.tools.append(use)

    async def approve(self, approval):
        self.approvals.append(approval)
        self.is_asked.set()
        return await asyncio.Future() if self.answer is None else self.answer

    def on_delta(self, piece):
        self.pieces.append(piece)
        if piece and not isinstance(piece, Thought):
            self.has_text.set()


class Table:
    """One event loop for the whole of a test."""

    def __init__(self, runner):
        self.backend, self.run = AgentBackend(keys=["ENDPOINT_KEY"]), runner.run

    async def call(self, seat, turn, reporter=None, system="You debate.", stable="The topic.\n\n", **fields):
        reporter = reporter or Reports()
        request = ModelCall(seat, system, stable, turn, max_tokens=1000, reporter=reporter, **fields)
        async with asyncio.timeout(60):
            return await self.backend.complete(request, reporter.on_delta)

    def ask(self, *arguments, **fields):
        return self.run(self.call(*arguments, **fields))

    def cancel(self, seat, turn, reporter, once, **fields):
        async def cancelled():
            task = asyncio.create_task(self.call(seat, turn, reporter, **fields))
            await asyncio.wait_for(once.wait(), 60)
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled()

        self.run(cancelled())

    def close(self):
        self.run(self.backend.close())
