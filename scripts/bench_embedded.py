"""The embedded model's rates. Needs the `local` extra."""

import asyncio
import statistics
import sys
import time
from collections.abc import Sequence
from pydoc_data.topics import topics

from crossfire.backends.embedded import EmbeddedBackend
from crossfire.domain.calls import ModelCall
from crossfire.domain.seats import EMBEDDED, Seat

MODEL, WINDOW, REPLY_TOKENS, STREAMS, TRIALS = "HuggingFaceTB/SmolLM2-1.7B-Instruct", 8192, 50, 4, 3
LONG = " ".join(topics["execmodel"].split()[:400]) + "\n\nExplain all of this to a beginner, at length."
SHORT = [f"Write a long essay on {subject}." for subject in ("Rome", "tides", "bees", "chess")]
# Each differs from the first word, so that nothing of a prompt is cached.
SYSTEMS = ("One rule: be clear.", "Teach patiently.", "Answer in full.")


class Model:
    def __init__(self) -> None:
        self.backend = EmbeddedBackend(print)
        seat = Seat(id=MODEL, provider=EMBEDDED, model=MODEL, window=WINDOW, max_output=REPLY_TOKENS, temperature=0.2)
        self.seat = self.backend.prepare([seat])[0]

    async def rates(self, system: str, prompts: Sequence[str]) -> tuple[float, float]:
        """Tokens a second: read until the first is written, and written from there to the last."""
        asked = [ModelCall(self.seat, system, prompt, "", max_tokens=REPLY_TOKENS) for prompt in prompts]
        began, arrivals = time.monotonic(), []
        replies = await asyncio.gather(
            *(self.backend.complete(call, lambda _: arrivals.append(time.monotonic())) for call in asked)
        )
        read = sum(reply.usage.prompt_tokens for reply in replies)
        written = sum(reply.usage.completion_tokens for reply in replies) - 1
        return read / (arrivals[0] - began), written / (arrivals[-1] - arrivals[0])

    async def medians(self, prompts: Sequence[str], systems: Sequence[str]) -> list[float]:
        trials = [await self.rates(system, prompts) for system in systems]
        return [statistics.median(column) for column in zip(*trials, strict=True)]


async def main(model: Model) -> None:
    print("One long prompt: reads {:.0f}, writes {:.1f}".format(*await model.medians([LONG], SYSTEMS)), flush=True)
    same = SYSTEMS[:1] * TRIALS
    print(f"One short prompt: writes {(await model.medians(SHORT[:1], same))[1]:.1f}", flush=True)
    print(f"{STREAMS} at once: write {(await model.medians(SHORT, same))[1]:.1f} in all", flush=True)
    neighbour = await asyncio.create_subprocess_exec(sys.executable, "-c", "while True: pass")
    try:
        print(f"One short prompt, beside a busy program: writes {(await model.medians(SHORT[:1], same))[1]:.1f}")
    finally:
        neighbour.kill()
        await neighbour.wait()
    await model.backend.close()


if __name__ == "__main__":
    asyncio.run(main(Model()))
