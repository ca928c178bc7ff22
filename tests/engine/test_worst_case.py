"""Servers whose bills the price list does not foresee."""

import asyncio

import pytest

from crossfire.config.catalogue import facts_from_listing
from crossfire.config.seats import require_prices
from crossfire.domain.calls import Completion, Thought, Usage
from crossfire.domain.errors import UsageError
from crossfire.domain.seats import FREE, Price
from tests.engine.test_budget import estimate_for
from tests.support.stage import After, pool, seat

ROLES = ("generator", "reviewer", "synthesizer")
GATEWAY = {
    role: tuple(one.model_copy(update={"provider": "lab"}) for one in pool(role, 6, price=FREE)) for role in ROLES
}


def billing(cost=None, **counts):
    return lambda request: After(1, Completion(text=request.sample("x"), usage=Usage(cost=cost, **counts)))


def test_a_gateway_that_reports_costs_stays_under_the_cap_also_on_a_resume(stage):
    stage.script = billing(0.02)
    outcome = stage.refine("6x3x5", GATEWAY, {"max_cost": 0.09})
    assert (outcome.stop_reason, 0 < stage.billed <= 0.09) == ("max_cost", True)
    before = len(stage.sent)
    assert (stage.resume().stop_reason, len(stage.sent)) == ("max_cost", before)
    enough = stage.state.committed + estimate_for(stage).to_finish(stage.state)
    assert stage.resume(max_cost=enough).exit_code == 0


def test_a_free_server_runs_under_a_cap_of_nothing_and_side_by_side_after_its_first_reply(stage):
    stage.script = billing()
    assert stage.refine("4x0x1", GATEWAY, {"max_cost": 0}).exit_code == 0
    assert [sent.began for sent in stage.calls("generator")] == [0, 1, 1, 1]


@pytest.mark.parametrize("roster", [GATEWAY, {"generator": pool("generator", 4, long_output=16_000)}])
def test_the_default_cap_delays_no_call_and_lowers_no_limit(stage, roster):
    stage.script = billing(0.001)
    played = []
    for limits in ({}, {"max_cost": 5, "cap_is_default": True}):
        stage.sent.clear()
        assert stage.refine("4x2x3", roster, limits).exit_code == 0
        played.append(sorted((sent.key, sent.began, sent.request.max_tokens) for sent in stage.sent))
    assert played[0] == played[1]


@pytest.mark.parametrize("counts", [{"prompt_tokens": 300}, {"prompt_tokens": 300, "completion_tokens": 1}])
def test_a_reply_that_usage_does_not_count_is_taken_at_its_limit(stage, counts):
    stage.script = billing(**counts)
    stage.refine()
    assert stage.state.calls[0].charge.at_most == pytest.approx(1.15 * (300e-6 + 2000 * 5e-6))


def test_a_bill_above_the_cap_is_said_until_the_cap_is_raised_past_it(stage):
    stage.script = lambda request: billing(0.7)(request) if request.role == "reviewer" else None
    outcome = stage.refine("1x1x2", limits={"max_cost": 0.5})
    assert (outcome.stop_reason, len(stage.sent)) == ("max_cost", 2)
    assert outcome.degraded[0].startswith("The bill of $0.70 is $0.20 above the cap of $0.50.")
    assert stage.calls("reviewer")[0].model in outcome.degraded[0]
    assert stage.resume(max_cost=5).degraded == ()


@pytest.mark.parametrize(
    ("model", "fee", "worst"),
    [
        ("any/m", 0, 1.15 * 0.003),
        ("x-ai/grok", 0, 1.15 * 0.005),
        ("~x-ai/grok-latest", 0, 1.15 * 0.005),
        ("perplexity/sonar", 0, 1.15 * 0.003 + 0.014),
        ("perplexity/sonar-pro-search", 0.018, 1.15 * 0.021),
    ],
)
def test_the_worst_case_by_vendor(model, fee, worst):
    one = seat(model, price=Price(prompt=1e-6, completion=2e-6, request=fee))
    assert one.worst_cost(1000, one.most_output(1000)) == pytest.approx(worst)


def test_only_perplexity_pays_the_listed_search_fee():
    pricing = {"prompt": "0.000001", "completion": "0.000001", "web_search": "0.005"}
    fees = [facts_from_listing({"id": name, "pricing": pricing}).request for name in ("perplexity/sonar", "any/m")]
    assert fees == [0.005, None]


def test_deep_research_has_no_upper_bound_and_is_refused_under_a_cap(stage):
    deep = (seat("perplexity/sonar-deep-research"),)
    stage.refine(roster={"generator": deep})
    assert estimate_for(stage).estimate().unknown == (deep[0].id,)
    require_prices(deep, None)
    with pytest.raises(UsageError, match="sonar-deep-research"):
        require_prices(deep, 100)


@pytest.mark.parametrize(("cap", "finishes"), [(1.0, ["length", "stop"]), (None, ["stop"])])
def test_under_a_cap_a_stream_that_outgrows_its_reservation_is_dropped(stage, cap, finishes):
    answer = stage.complete

    async def think_first(request, on_delta):
        for _ in range(3000 if request.role == "generator" else 0):
            on_delta(Thought(" tide"))
            await asyncio.sleep(0.01)
        return await answer(request, on_delta)

    stage.complete = think_first
    outcome = stage.refine("1x0x1", {"generator": (seat("x-ai/grok", max_output=1000),)}, {"max_cost": cap})
    calls = [call for call in stage.state.calls.values() if call.started.role == "generator"]
    assert (outcome.exit_code, [call.finished.reply.finish for call in calls]) == (0, finishes)
    if cap:
        assert 2000 < calls[0].charge.output_tokens < 2100
        assert calls[0].charge.cost < calls[0].started.if_lost.at_most <= calls[0].charge.at_most
