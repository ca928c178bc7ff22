import asyncio
from importlib.util import find_spec

import pytest

from crossfire.backends.embedded.backend import EmbeddedBackend, models_kept_loaded
from crossfire.domain.calls import ModelCall
from crossfire.domain.seats import EMBEDDED, Seat

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.local_model
@pytest.mark.xdist_group("local_model")
@pytest.mark.skipif(not find_spec("xllamacpp"), reason="the `local` extra is not installed")
def test_one_run_after_another_uses_the_model_and_the_prompt_that_are_in_memory():
    said = []

    async def cached_tokens():
        backend = EmbeddedBackend(said.append)
        (seat,) = backend.prepare([Seat(id=MODEL, provider=EMBEDDED, model=MODEL, window=512, max_output=2)])
        reply = await backend.complete(ModelCall(seat, "Be brief.", "", "Name a colour.", max_tokens=2), lambda _: None)
        await backend.close()
        return reply.usage.cached_tokens

    with models_kept_loaded():
        assert [asyncio.run(cached_tokens()) > 0 for _ in range(2)] == [False, True]
    assert asyncio.run(cached_tokens()) == 0
    assert said.count(f"Loading {MODEL}") == 2
