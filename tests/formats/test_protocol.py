"""Models state what they mean: a writer by its tags, and the brief by its fields."""

import json

import pytest

from crossfire.checks.length import Target
from crossfire.domain.calls import Completion
from crossfire.domain.results import SearchHit
from crossfire.engine.templates import Templates
from crossfire.formats.refine.brief import EDIT_FIELDS, LENGTH_FIELDS, read_brief
from crossfire.formats.refine.options import RefineOptions
from tests.support import stage as staging
from tests.support.loop import BLOCKED, CLEAN, ESSAY, PIER, brief, edit, editing, keys, play, prompt, settled, work
from tests.support.stage import pool

FORTY = "word " * 40
LENGTH = {"count": 200, "upper": 0, "unit": "words", "bound": "about"}


def test_words_outside_the_work_are_the_note(stage):
    outcome = play(stage, "1x1x1", {"generator": f"这是正文：\n{work(PIER)}\nDie Zahl ist geraten.", "reviewer": CLEAN})
    assert (outcome.result, outcome.notes) == (PIER, "这是正文：\n\nDie Zahl ist geraten.")


def test_without_tags_the_whole_reply_is_the_work(stage):
    reply = f"Here is the revised text:\n\n{PIER}"
    assert play(stage, "1x1x1", {"generator": reply, "reviewer": CLEAN}).result == reply


@pytest.mark.parametrize(
    "reply", [settled(work(PIER)), work(settled(PIER)), f"Oto wynik.\n{work(PIER)}\n{settled('')}"]
)
def test_a_merge_gives_its_account_on_either_side_of_the_tags(stage, reply):
    outcome = play(stage, "1x1x1", {"synthesizer": reply}, final_pick=False)
    assert (outcome.result, outcome.open_findings, "crossfire" in outcome.notes) == (PIER, (), False)


@pytest.mark.parametrize("reply", [work(edit()), edit(), f"<work></work>\n{edit()}"])
def test_edits_count_on_either_side_of_the_tags(stage, reply):
    assert editing(stage, "1x1x1", {"generator": reply, "reviewer": CLEAN}).result == ESSAY.replace("dusk", "dawn")


@pytest.mark.parametrize("reply", [work(BLOCKED), f"{BLOCKED}\n<work></work>"])
def test_so_does_the_word_that_a_task_is_blocked(stage, reply):
    assert play(stage, "1x1x1", {"generator": reply}).stop_reason == "blocked"


@pytest.mark.parametrize(
    "cut_off",
    [f"<work>\n{PIER} It sai", "```python path=a.py\nx = 1\n", "~~~python\nx = 1\n", edit().removesuffix("```")],
)
def test_a_reply_that_never_closes_is_asked_for_again(stage, cut_off):
    stage.script = lambda request: cut_off if len(stage.sent) == 1 else CLEAN if len(stage.sent) > 2 else work(PIER)
    assert stage.refine().result == PIER
    assert [event.reason for event in stage.heard("reply_rejected")] == ["cut_off"]


def test_a_providers_references_join_the_work(stage):
    hit = SearchHit(title="Log", url="https://example.org/log", content="The pier is long.")
    reply = Completion(text=f"{work('The pier is long [1].')}\nA note.", citations=(hit,))
    outcome = play(stage, "1x1x1", {"generator": reply, "reviewer": CLEAN})
    assert (outcome.result.endswith("[1] Log https://example.org/log"), outcome.notes) == (True, "A note.")


def test_a_users_own_templates_cannot_take_the_protocol_away(stage, tmp_path, monkeypatch):
    for name in ("refine/generator.md", "refine/additions.md", "protocol/refine.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("{% set system %}Mine.{% endset %}")
    monkeypatch.setattr(staging, "TEMPLATES", Templates([str(tmp_path)]))
    editing(stage, "1x0x1", {})
    assert all(words in prompt(stage, "r1/drafts/0/write") for words in ("Mine.", '<work cut="yes">'))


def test_a_small_model_is_asked_for_neither_tags_nor_fields(stage):
    roster = {role: pool(role, 1, window=8192) for role in ("enricher", "generator", "synthesizer")}
    play(stage, "1x0x1", {}, roster=roster, enrich=True, final_pick=False)
    assert not [sent.key for sent in stage.sent if "<work" in sent.text or sent.request.schema]


def test_a_length_that_the_brief_states_is_an_order(stage):
    replies = {"enricher": brief(length=LENGTH), "generator": FORTY, "synthesizer": FORTY, "reviewer": CLEAN}
    play(stage, "1x1x1", replies, instruction="Opisz port w dwustu słowach.", enrich=True)
    assert "Counted by program: 40 words. That misses" in prompt(stage, "r1/drafts/0/review/0")
    assert ("r1/merge" in keys(stage), "Mind the reader." in prompt(stage, "r1/merge")) == (True, True)
    assert stage.state.best.warnings == ("The task asks for about 200 words; the result has 40.",)


def test_a_count_that_only_code_has_read_is_shown_and_buys_nothing(stage):
    play(stage, "1x1x3", {"generator": FORTY, "reviewer": CLEAN}, instruction="Write 200 words, or fewer if they do.")
    assert ("Counted by program: 40 words." in prompt(stage, "r1/drafts/0/review/0"), len(stage.sent)) == (True, 2)
    assert stage.state.best.warnings == ("The task mentions about 200 words; the result has 40.",)


def test_the_flag_outranks_the_brief_and_the_brief_a_count():
    options = RefineOptions(mode="write", instruction="Summarise this 900-word memo.")
    assert (options.target, options.mentioned_length) == (None, Target(900, "words"))
    assert options.with_changes(brief=read_brief(brief(), LENGTH_FIELDS)).mentioned_length is None
    stated = options.with_changes(brief=read_brief(brief(length=LENGTH), LENGTH_FIELDS))
    assert (stated.target.count, stated.with_changes(length=Target(50, "words")).target.count) == (200, 50)


def test_the_brief_of_a_revision_is_told_the_earlier_length(stage):
    options = {"starting_text": PIER, "feedback": ("Dłużej.",), "earlier_length": Target(7, "words")}
    play(stage, "1x0x1", {}, enrich=True, **options)
    assert all(words in prompt(stage, "enrich") for words in ("about 7 words", "now has 6 words", PIER, "Dłużej."))


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ({**LENGTH, "count": "200"}, Target(200, "words")),
        ({**LENGTH, "upper": 300}, Target(200, "words")),
        ({**LENGTH, "upper": 300, "bound": "between"}, Target(200, "words", "between", 300)),
        ({**LENGTH, "bound": "between"}, None),
        ({**LENGTH, "count": -5}, None),
        ({**LENGTH, "count": 10**30}, None),
        ({**LENGTH, "unit": "minutes"}, None),
        ("short", None),
    ],
)
def test_a_length_that_makes_no_sense_is_none(stated, expected):
    assert read_brief(brief(length=stated), LENGTH_FIELDS).length == expected


def test_odd_fields_of_a_brief_allow_nothing():
    reply = json.dumps({"notes": ["a", "b"], "shortens": "maybe", "kinds_to_change": ["all", "date"], "length": LENGTH})
    read = read_brief(f"```json\n{reply}\n```", EDIT_FIELDS)
    assert (read.notes, read.shortens, read.kinds_to_change, read.length) == ("a\nb", False, ("date",), None)
