import asyncio
import json

import pytest

from crossfire.context import Corpus
from crossfire.domain.spec import Document
from crossfire.engine.fitting import Fitter
from crossfire.text.tokens import cautious_count
from tests.support.stage import TEMPLATES, After, pool, review

FILLER = "".join(f"The harbour had {n} boats in the year {n * 3}.\n" for n in range(600))
LOGS = tuple(Document(name=f"log{n}.txt", text=f"{FILLER}MARK-{n}x\n{FILLER}") for n in range(4))
SMALL_CONTEXT = {"max_context_tokens": 2000}


def greps(*marks):
    return json.dumps({"crossfire_look": [{"grep": f"MARK-{mark}"} for mark in marks]})


def marks(sent):
    return [n for n in range(4) if f": MARK-{n}x" in sent.text]


def greps_once(wanted, delays=None):
    """The first call of each step in `wanted` asks for that mark."""

    def script(request):
        key = request.place.key
        is_first = key in wanted and not request.history
        return After((delays or {}).get(key, 0), greps(wanted[key]) if is_first else None)

    return script


@pytest.fixture
def stage(stage):
    stage.documents = LOGS
    return stage


@pytest.mark.parametrize("slow", ["r1/drafts/0/write", "r1/drafts/1/write", "r1/drafts/0/review/0"])
def test_a_lane_sees_its_own_evidence_and_everyone_sees_all_from_the_merge_on(stage, slow):
    wanted = {"r1/drafts/0/write": 0, "r1/drafts/1/write": 1, "r1/drafts/0/review/0": 2}
    stage.script = greps_once(wanted, {slow: 30})
    assert stage.refine("2x2x2", limits=SMALL_CONTEXT).exit_code == 0
    last = {sent.key: sent for sent in stage.sent}
    reviews = [marks(last[f"r1/drafts/{lane}/review/{slot}"]) for lane in (0, 1) for slot in (0, 1)]
    assert reviews == [[0, 2], [0], [1], [1]]
    for key in ("r1/merge", "r2/drafts/1/write"):
        turn = last[key].request.turn
        assert turn.index(": MARK-0x") < turn.index(": MARK-2x") < turn.index(": MARK-1x")


def test_tool_calls_leave_the_cached_prefix_as_it_is(stage):
    stage.script = greps_once({"r1/drafts/0/write": 0})
    stage.refine("1x1x2")
    calls = [sent.request for sent in stage.calls("generator")]
    assert len(calls) == 3
    assert len({(request.system, request.stable) for request in calls}) == 1


def test_a_seat_that_keeps_calling_is_told_to_answer_and_then_replaced(stage):
    stage.max_looks = 2
    stage.script = lambda request: greps(0) if request.seat.model == "generator0/m" else None
    assert stage.refine("1x0x1", limits=SMALL_CONTEXT).exit_code == 0
    calls = stage.calls("generator")
    assert [sent.model for sent in calls] == ["generator0/m"] * 4 + ["generator1/m"]
    assert ["No tool calls are left" in sent.text for sent in calls] == [False, False, True, True, False]
    assert "no turns were left" in stage.heard("model_dropped")[0].detail


def test_the_verdict_beside_a_call_that_came_too_late_is_no_approval(stage):
    stage.max_looks = 1
    asking = json.dumps(json.loads(review("clean")) | json.loads(greps(0)))
    stage.script = lambda request: asking if request.seat.model == "reviewer0/m" else None
    stage.refine(limits=SMALL_CONTEXT)
    assert [event.review.verdict for event in stage.heard("review_written")] == ["material"]
    assert "crossfire_look" in stage.calls("reviewer")[0].request.schema["properties"]


@pytest.mark.parametrize("case", ["small", "none allowed", "all is shown"])
def test_tools_are_not_offered_where_they_are_no_use(stage, case):
    stage.max_looks = 0 if case == "none allowed" else 6
    stage.documents = (Document(name="a.txt", text="Short."),) if case == "all is shown" else LOGS
    window = 8192 if case == "small" else 32_000
    stage.refine(roster={role: pool(role, 1, window=window) for role in ("generator", "reviewer", "synthesizer")})
    assert len(stage.sent) == 3
    assert not any("crossfire_look" in f"{sent.text}{sent.request.schema}" for sent in stage.sent)


def test_a_resume_from_any_line_shows_the_same_and_buys_nothing_again(stage):
    stage.script = greps_once({"r1/drafts/0/write": 0, "r1/drafts/1/review/0": 1})
    stage.documents = tuple(Document(name=one.name, text=one.text[22_000:-22_000]) for one in LOGS[:2])
    stage.refine("2x1x1", limits={"max_context_tokens": 500})
    whole, lines = {sent.text for sent in stage.sent}, stage.path.read_bytes().splitlines(keepends=True)
    assert marks(stage.sent[-1]) == [0, 1]
    for cut in range(1, len(lines) - 1, 2):
        stage.path.write_bytes(b"".join(lines[:cut]))
        stage.sent.clear()
        assert stage.resume().exit_code == 0
        assert {sent.text for sent in stage.sent} <= whole
        assert len(stage.sent) == 7 - sum(b'"call_finished"' in line for line in lines[:cut])


def test_many_long_reads_still_fit_the_window_and_the_latest_stay(stage):
    def script(request):
        made = len(stage.calls("generator")) - 1
        read = {"read": "log0.txt", "lines": f"{made * 200 + 1}-{made * 200 + 300}"}
        return json.dumps({"crossfire_look": [read]}) if request.role == "generator" and made < 6 else None

    stage.script = script
    assert stage.refine().exit_code == 0
    assert all(sent.request.prompt_tokens + sent.request.max_tokens <= 32_000 for sent in stage.sent)
    for sent in (stage.calls("generator")[-1], stage.calls("reviewer")[0]):
        assert 'lines="1001-' in sent.text
        assert 'lines="1-' not in sent.text


def test_tools_are_in_the_estimate_and_a_short_cap_withholds_them(stage):
    stage.refine(limits=SMALL_CONTEXT)
    fitter = Fitter(TEMPLATES, Corpus(LOGS, cautious_count), cautious_count, 2000)
    without, allowed = (
        asyncio.run(stage.rehearsal(stage.state.spec.model_copy(update={"max_looks": most}), fitter)).estimate()
        for most in (0, 6)
    )
    assert allowed.likely > 1.3 * without.likely
    assert allowed.upper > 6 * without.upper

    stage.sent.clear()
    ended = stage.refine(limits={**SMALL_CONTEXT, "max_cost": 0.05})
    assert ended.exit_code == 0
    assert "No tool calls are left" in stage.sent[0].text
    assert any("too little for more tool calls" in line for line in ended.degraded)
