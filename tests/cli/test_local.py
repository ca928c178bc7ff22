"""The whole command on a real model, with no key and no server."""

import os
from importlib.util import find_spec

import pytest

pytestmark = [
    pytest.mark.local_model,
    pytest.mark.xdist_group("local_model"),
    pytest.mark.skipif(not find_spec("llama_cpp"), reason="the `local` extra is not installed"),
]

MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
TASK = ("--mode", "code", "--instruction", "Write a Python function count_vowels(text).")


def test_a_tiny_model_fills_every_seat_and_writes_a_function(crossfire, server):
    (crossfire.folder / "crossfire.toml").unlink()
    flags = ("--run-dir", crossfire.run_dir, "--num-rounds", 1, "--num-reviewers-per-candidate", 1)
    ended = crossfire.start("run", "-m", MODEL, *TASK, *flags, env=os.environ).end(1800)
    assert ended.code == 0, ended.err
    assert "def count_vowels(" in ended.out
    assert ended.out == (crossfire.run_dir / "final.md").read_text("utf-8")
    roles = {event["role"] for event in crossfire.journal() if event["event"] == "call_started"}
    assert roles == {"enricher", "generator", "reviewer", "synthesizer"}
    assert "Cost: $0.00" in ended.err
