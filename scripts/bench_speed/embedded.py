"""The embedded model beside bare llama-cpp-python, on the same file. Needs the `local` extra."""

import asyncio
import colorsys
import inspect
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pydoc_data.topics import topics

from crossfire.backends.embedded.cores import usable_cores
from rig import Rig

from crossfire.backends.embedded import EmbeddedBackend
from crossfire.backends.embedded.sources import locate
from crossfire.domain.calls import ModelCall
from crossfire.domain.seats import EMBEDDED, Seat

MODEL, WINDOW, REPLY_TOKENS = "HuggingFaceTB/SmolLM2-1.7B-Instruct", 8192, 50
TEXT = " ".join(topics["execmodel"].split()[:400])
PROMPT = f"{TEXT}\n\nExplain all of this to a beginner, at length."
COPYING = f"```python\n{inspect.getsource(colorsys.rgb_to_hls)}```\n\nRename it to to_hls. Give only the code."
# Each differs from the first word, so nothing of it is cached, but for the last: that role comes back after another.
SYSTEMS = ("One rule: be clear.", "Teach patiently.", "Answer in full.", "Teach patiently.")

Ask = Callable[[str, str, Callable[[str], None]], int]  # streams a reply, and returns the prompt's tokens


def through_crossfire() -> Ask:
    backend = EmbeddedBackend(print)
    seat = Seat(id=MODEL, provider=EMBEDDED, model=MODEL, window=WINDOW, max_output=REPLY_TOKENS, temperature=0.2)
    seat = backend.prepare(seat)

    def ask(system: str, prompt: str, on_delta: Callable[[str], None]) -> int:
        request = ModelCall(seat, system, prompt, "", max_tokens=REPLY_TOKENS)
        return asyncio.run(backend.complete(request, on_delta)).usage.prompt_tokens

    return ask


def bare(**options: int) -> Ask:
    from llama_cpp import Llama

    model = Llama(str(locate(MODEL, print)), n_ctx=WINDOW, verbose=False, **options)

    def ask(system: str, prompt: str, on_delta: Callable[[str], None]) -> int:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        tokens = 0
        for chunk in model.create_chat_completion(messages, max_tokens=REPLY_TOKENS, stream=True):
            tokens = tokens or model.n_tokens
            if text := chunk["choices"][0]["delta"].get("content"):
                on_delta(text)
        return tokens

    return ask


def timed(load: Callable[[], Ask]) -> str:
    ask, reading, writing, waits, arrivals = load(), [], [], [], []
    for system, prompt in [*((system, PROMPT) for system in SYSTEMS), *[(SYSTEMS[-1], COPYING)] * 3]:
        arrivals.clear()
        began = time.monotonic()
        tokens = ask(system, prompt, lambda _: arrivals.append(time.monotonic()))
        waits.append(arrivals[0] - began)
        reading.append(tokens / waits[-1])
        writing.append((len(arrivals) - 1) / (arrivals[-1] - arrivals[0]))
    return (
        f"reads {statistics.median(reading[:3]):.0f}, writes {statistics.median(writing[:3]):.1f} and copies "
        f"{statistics.median(writing[4:]):.1f} tokens a second (the last copy had {len(arrivals)} tokens); "
        f"a returning role's first token takes {waits[3]:.2f} s"
    )


def embedded(_: Rig) -> None:
    sides = {
        "Crossfire": through_crossfire,
        "llama-cpp-python, defaults": bare,
        "llama-cpp-python, all cores": partial(bare, n_threads=usable_cores(), n_threads_batch=usable_cores()),
    }
    for name, load in sides.items():  # a process each, since OpenMP takes its settings once
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(f"{name}: {pool.submit(timed, load).result()}", flush=True)
