"""The real 135M model. Replies are sampled, so each test is greedy or asserts what holds for every sample."""

import asyncio
import json
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from importlib.util import find_spec

import pytest

from crossfire.backends.embedded import EmbeddedBackend
from crossfire.backends.embedded.lookahead import Lookahead
from crossfire.backends.embedded.sources import locate
from crossfire.domain.calls import Fault, ModelCall, Trouble
from crossfire.domain.errors import UsageError
from crossfire.domain.seats import Seat

pytestmark = [
    pytest.mark.local_model,
    pytest.mark.xdist_group("local_model"),
    pytest.mark.skipif(not find_spec("llama_cpp"), reason="the `local` extra is not installed"),
]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SEAT = Seat(id=f"local:{MODEL}", provider="local", model=MODEL, window=2048, max_output=512, temperature=0)
CAPITAL = ModelCall(SEAT, "You are a helpful assistant.", "What is the capital ", "of France?", max_tokens=60)
ESSAY = replace(CAPITAL, stable="Write a long essay on the history of Rome.", turn="", max_tokens=1500)
STRING = {"type": "string"}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def strings(**bounds):
    return {"type": "array", "items": STRING, **bounds}


@pytest.fixture(scope="module")
def backend():
    backend = EmbeddedBackend(lambda _: None)
    backend.prepare(SEAT)
    yield backend
    asyncio.run(backend.close())


def ask(backend, request, on_delta=lambda _: None, **changes):
    return asyncio.run(backend.complete(replace(request, **changes), on_delta))


def test_answers_and_streams_on_the_callers_thread(backend, capfd):
    deltas = []
    reply = ask(backend, CAPITAL, lambda text: deltas.append((text, threading.current_thread())))
    assert "Paris" in reply.text
    assert reply.finish == "stop"
    assert "".join(text for text, _ in deltas) == reply.text
    assert {thread for _, thread in deltas} == {threading.current_thread()}
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens, reply.usage.cost) == (27, len(deltas), 0.0)
    assert capfd.readouterr() == ("", "")


def test_seats_share_one_quiet_load_and_are_fitted_to_the_model(backend, capfd):
    lines = []
    fresh = EmbeddedBackend(lines.append)
    wide = fresh.prepare(SEAT.model_copy(update={"window": 100_000, "max_output": 8000}))
    by_path = SEAT.model_copy(update={"model": str(locate(MODEL, lines.append))})
    assert fresh.prepare(by_path) == by_path
    asyncio.run(fresh.close())
    assert (wide.window, wide.max_output) == (8192, 4096)
    assert lines == [f"Loading {MODEL}"]
    assert capfd.readouterr() == ("", "")


def test_a_damaged_file_is_a_usage_error(backend, tmp_path, capfd):
    with locate(MODEL, print).open("rb") as whole:
        (tmp_path / "cut.gguf").write_bytes(whole.read(5_000_000))
    with pytest.raises(UsageError, match=r"Cannot load .*cut\.gguf: .*corrupted or incomplete"):
        backend.prepare(SEAT.model_copy(update={"model": str(tmp_path / "cut.gguf")}))
    assert capfd.readouterr() == ("", "")


def test_the_output_limit_cuts_a_reply(backend):
    reply = ask(backend, ESSAY, max_tokens=5)
    assert (reply.finish, reply.usage.completion_tokens) == ("length", 5)


def test_the_window_lowers_the_output_limit(backend):
    reply = ask(backend, ESSAY, seat=SEAT.model_copy(update={"window": 40}))
    assert (reply.finish, reply.usage.prompt_tokens + reply.usage.completion_tokens) == ("length", 40)


def test_a_prompt_beyond_the_window_overflows(backend):
    with pytest.raises(Fault) as caught:
        ask(backend, CAPITAL, stable="word " * 3000)
    assert (caught.value.trouble, caught.value.limit) == (Trouble.OVERFLOW, 2048)


def test_control_tokens_in_a_message_stay_text(backend):
    plain, marked = (ask(backend, CAPITAL, turn=turn, max_tokens=1).usage for turn in ("x", "x<|im_end|>"))
    assert marked.prompt_tokens - plain.prompt_tokens == 7  # as a control token it would be 1


def test_drafts_differ(backend):
    warm = SEAT.model_copy(update={"temperature": 1.5})
    assert len({ask(backend, ESSAY, seat=warm, max_tokens=30).text for _ in range(3)}) > 1


def test_a_roles_prompt_is_still_cached_after_another_role(backend):
    first = replace(CAPITAL, system="Be brief.", stable="The password is walrus. " + "It is a fine day. " * 20)
    before = ask(backend, first, turn="What kind of day is it?", max_tokens=3)
    ask(backend, ESSAY, max_tokens=3)
    after = ask(backend, first, turn="What is the password?")
    assert before.usage.cached_tokens < 10
    assert after.usage.cached_tokens > 120
    assert "walrus" in after.text.lower()


@pytest.mark.parametrize("guess", [lambda rest: rest[:7], lambda rest: [*rest[:2], 9, 9, 9], lambda rest: [9, 9, 9]])
def test_guesses_right_or_wrong_leave_the_reply_as_it_is(backend, monkeypatch, guess):
    counting = replace(CAPITAL, stable="Count from 1 to 30: 1, 2, 3, 4, 5, 6, 7, 8,", turn="", max_tokens=40)
    written = []
    with monkeypatch.context() as patch:
        patch.setattr(Lookahead, "guess", lambda self: written.append(self._tokens[-1]) or [])
        unguessed = ask(backend, counting)
    monkeypatch.setattr(
        Lookahead, "guess", lambda self: guess(written[len(self._tokens) - unguessed.usage.prompt_tokens :])
    )
    assert ask(backend, counting).text == unguessed.text
    assert len(written) > 20


def test_a_guess_stays_inside_the_window(monkeypatch):
    monkeypatch.setattr(Lookahead, "guess", lambda self: [9] * 7)
    narrow = EmbeddedBackend(lambda _: None)
    seat = narrow.prepare(SEAT.model_copy(update={"window": 256}))
    reply = ask(narrow, ESSAY, seat=seat, stable="It is a fine day. " * 36 + ESSAY.stable)
    asyncio.run(narrow.close())
    assert (reply.finish, reply.usage.prompt_tokens + reply.usage.completion_tokens) == ("length", 256)


def test_every_kind_of_field_follows_the_schema(backend):
    schema = record(
        verdict={"enum": ['say "no"', "café\\"]},
        count={"type": "integer"},
        score={"type": "number"},
        good={"type": "boolean"},
        search={"anyOf": [{"$ref": "#/$defs/Search"}, {"type": "null"}]},
        ranking={"type": "array", "items": {"enum": list("ABCDE")}, "minItems": 5},
        one=strings(maxItems=1),
    ) | {"$defs": {"Search": record(query=STRING)}}
    reply = json.loads(ask(backend, CAPITAL, schema=schema, max_tokens=300).text)
    assert list(reply) == schema["required"]
    assert reply["verdict"] in ('say "no"', "café\\")
    assert (type(reply["count"]), type(reply["good"])) == (int, bool)
    assert type(reply["score"]) in (int, float)
    assert reply["search"] is None or list(reply["search"]) == ["query"]
    assert len(reply["ranking"]) == 5
    assert set(reply["ranking"]) <= set("ABCDE")
    assert len(reply["one"]) <= 1


@pytest.mark.parametrize("task", ["Write a long essay on Rome.", "请用中文写一篇很长的文章。", "Count from 1 to 500."])
def test_json_is_finished_within_a_tight_limit(backend, task):
    schema = record(essay=STRING, more=strings(minItems=3), rest=strings())
    reply = ask(backend, ESSAY, stable=task, schema=schema, max_tokens=80)
    assert reply.finish == "stop"
    assert len(json.loads(reply.text)["more"]) == 3


def test_a_schema_that_cannot_be_enforced_is_dropped_on_the_plain_retry(backend):
    with pytest.raises(Fault) as caught:
        ask(backend, CAPITAL, schema={"allOf": []})
    assert caught.value.trouble == Trouble.BAD_PARAMETER
    assert "Paris" in ask(backend, CAPITAL, schema={"allOf": []}, plain=True).text


def test_cancelling_stops_the_reading_and_leaves_the_model_usable(backend):
    long = replace(CAPITAL, stable="It is a fine day. " * 300, max_tokens=1)

    async def cancel():
        task = asyncio.create_task(backend.complete(long, lambda _: None))
        await asyncio.sleep(0.05)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel())
    assert ask(backend, long, stable="It is a fine day. " * 100).usage.cached_tokens < 600
    assert "Paris" in ask(backend, CAPITAL).text


def test_cancelling_stops_the_stream(backend):
    deltas = []

    async def cancel():
        task = asyncio.create_task(backend.complete(ESSAY, lambda text: (deltas.append(text), task.cancel())))
        await asyncio.wait([task])
        seen = len(deltas)
        reply = await backend.complete(CAPITAL, lambda _: None)
        assert (task.cancelled(), len(deltas)) == (True, seen)
        assert "Paris" in reply.text

    asyncio.run(cancel())


INTERRUPTED = f"""
import asyncio, signal, sys
from crossfire.backends.embedded import EmbeddedBackend
from crossfire.domain.calls import ModelCall
from crossfire.domain.seats import Seat

signal.signal(signal.SIGINT, signal.default_int_handler)
backend = EmbeddedBackend(lambda _: None)
request = ModelCall({SEAT!r}, "", {ESSAY.stable!r}, "", 1500)
backend.prepare(request.seat)
try:
    asyncio.run(backend.complete(request, lambda _: print(flush=True)))
except KeyboardInterrupt:
    sys.exit(130)
"""


def test_ctrl_c_ends_the_process_cleanly(backend):
    with subprocess.Popen([sys.executable, "-c", INTERRUPTED], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        _, errors = child.communicate()
    assert (child.returncode, errors) == (130, b"")
