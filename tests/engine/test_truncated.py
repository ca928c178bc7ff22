"""A reply that the server calls finished, and whose reader finds it unfinished."""

from dataclasses import replace

import pytest

from crossfire.domain.calls import Completion, Fault, Trouble, Usage
from crossfire.domain.errors import Truncated
from crossfire.engine.verbs import Engine
from tests.support.stage import pool

HALF = "Half a dra"


@pytest.fixture(autouse=True)
def strict_reader(monkeypatch):
    ask = Engine.ask

    def ask_strictly(self, *arguments, **keywords):
        *rest, question = arguments

        def read(text):
            if text == HALF:
                raise Truncated("the work block never closes")
            return question.read(text)

        return ask(self, *rest, replace(question, read=read), **keywords)

    monkeypatch.setattr(Engine, "ask", ask_strictly)


def half(tokens, cost=0.0):
    return Completion(text=HALF, usage=Usage(completion_tokens=tokens, cost=cost))


def reply_with(stage, *outcomes):
    stage.script = lambda request: outcomes[len(stage.sent) - 1] if len(stage.sent) <= len(outcomes) else None


def asked(stage):
    return [(call.model, call.request.max_tokens) for call in stage.calls("generator")]


@pytest.mark.parametrize("tokens", [4, 2000])
def test_it_is_asked_for_once_more_with_a_higher_limit_and_then_the_fallback_model_is_asked(stage, tokens):
    reply_with(stage, half(tokens), half(tokens))
    outcome = stage.refine("1x0x1")
    assert asked(stage) == [("generator0/m", 2000), ("generator0/m", 8000), ("generator1/m", 2000)]
    assert outcome.exit_code == 0
    assert HALF not in stage.state.best.text
    assert [event.reason for event in stage.heard("reply_rejected")] == ["cut_off", "cut_off"]


@pytest.mark.parametrize(("tokens", "second"), [(4, "generator0/m"), (2000, "generator1/m")])
def test_with_no_higher_limit_it_is_asked_for_again_only_if_it_ended_early(stage, tokens, second):
    reply_with(stage, half(tokens))
    stage.refine("1x0x1", {"generator": pool("generator", 2, output_ceiling=2000)})
    assert asked(stage) == [("generator0/m", 2000), (second, 2000)]


def test_a_resume_does_not_buy_it_again(stage):
    reply_with(stage, half(4), Fault(Trouble.NO_CREDIT, "empty"), half(4))
    assert stage.refine("1x0x1").stop_reason == "no_credit"
    assert stage.resume().exit_code == 0
    assert [model[-3] for model, _ in asked(stage)] == list("0001")


def test_a_limit_that_the_cap_lowered_halts_the_run_and_drops_no_model(stage):
    stage.script = lambda request: half(request.max_tokens, cost=request.max_tokens * 5e-6)
    roster = {"generator": pool("generator", 2, max_output=16_000)}
    assert stage.refine("1x0x1", roster, {"max_cost": 0.05}).stop_reason == "max_cost"
    assert (len(stage.sent), stage.heard("model_dropped")) == (1, [])
    stage.script = lambda request: None
    assert stage.resume(max_cost=1.0).exit_code == 0
    assert asked(stage)[1:] == [("generator0/m", 16_000)]
