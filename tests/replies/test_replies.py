import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossfire.domain.results import Attribution, Merge
from crossfire.replies.control_lines import read_draft, read_merge, split_search
from crossfire.replies.thinking import strip_thinking

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)
DECISION = {"attributions": [{"index": 1, "kept": ["a }"]}], "notes": "n", "resolved": [1, 2], "rejected": [3]}
CONTROL = json.dumps({"crossfire_synthesis": DECISION})
PRETTY = json.dumps({"crossfire_synthesis": DECISION}, indent=2)
ASK = '{"crossfire_search": {"query": "ferry history"}}'
ARTEFACTS = [
    "One line.",
    "    indented = {1: 2}\nreturn }",
    '{\n  "name": "a JSON artefact"\n}',
    "---\ntitle: front matter\n---\nBody",
    "````markdown\n```python\nx = 1\n```\n````",
    "```python path=a.py\nx = 1\n```\n\n```python path=b.py\ny = 2\n```",
    f"The synthesizer writes `{CONTROL}` first.",
    f"# Protocol\n\nThe first line looks like this:\n\n```json\n{CONTROL}\n```\n\nThen comes the text.",
    f"# Protocol\n\nTo search, a model sends:\n\n{ASK}",
    f"Ask thus.\n\nOn one line.\n{ASK}\nThen wait.",
    f"```python\nprint(1)\n{ASK}\n```",
    f"```json path=request.json\n{ASK}\n```",
    "Models put <think>their musing</think> first.",
    "<think> tags hold a model's musing, up to </think>.",
    "Strip everything up to </think> and keep the rest.",
    'answer = reply.split("</think>")[-1]',
    "```\nmusing\n</think>\n```",
    'review = {"verdict": "clean", "crossfire_search": "q"}\nsend(review)',
    "<text>a</text>\n<text>b</text>",
]


@pytest.mark.parametrize(
    "text",
    [
        "<think>Muse.</think>\nAnswer",
        "\n<THINKING>\nOf `</think>`.\n</THINKING>\n\n<reasoning>More.</reasoning> Answer",
        "I should muse.\n</think>\n\nAnswer",
        "I should muse.</think>Answer",
        "<think>Muse.\n\n**Final answer:**\nAnswer",
        "<think>Muse.</think><answer>Answer</answer>",
        "\ufeff<think>Of <reasoning>this</reasoning> and more.</think>Answer",
        "◁think▷Muse.◁/think▷Answer",
        "<|channel|>analysis<|message|>Muse.<|end|><|start|>assistant<|channel|>final<|message|>Answer<|return|>",
    ],
)
def test_thinking_is_removed(text):
    assert strip_thinking(text) == "Answer"


def test_thinking_that_never_ends_is_no_answer():
    assert strip_thinking("<think>Muse.\n\nMuse on") == ""
    assert strip_thinking("<|channel|>analysis<|message|>Muse.") == ""


@pytest.mark.parametrize("thinking", ["", "<think>One typo to mend, I see.</think>\n"])
@pytest.mark.parametrize(
    ("given", "edited"),
    [
        ("<reasoning>\nRead teh table.\n</reasoning>\nGo.", "<reasoning>\nLisez le tableau.\n</reasoning>\nAllez."),
        ("<think>Read teh tide table first.</think>\nGo.", "<think>Read the tide table first.</think>\nGo."),
        ("<scratchpad>\nRead teh tide table first.", "<scratchpad>\nRead the tide table first."),
        ("Read teh tide table first.\n</think>\nGo.", "Read the tide table first.\n</think>\nGo."),
    ],
)
def test_a_users_own_text_keeps_its_tags(given, edited, thinking):
    assert read_draft(strip_thinking(thinking + edited, f"Mend this.\n<text>\n{given}\n</text>")) == edited


@pytest.mark.parametrize("material", ["Explain <thinking> tags.", "<text>\n<think>Read the table.</think>\n</text>"])
@pytest.mark.parametrize("tag", ["think", "thinking"])
def test_thinking_is_removed_although_the_material_has_such_tags(material, tag):
    assert strip_thinking(f"<{tag}>What do they want?</{tag}>Answer", material) == "Answer"


@pytest.mark.parametrize("artefact", ARTEFACTS)
def test_an_artefact_comes_out_whole(artefact):
    assert strip_thinking(artefact) == read_draft(artefact) == artefact
    assert read_merge(artefact) == Merge(text=artefact)
    assert split_search(artefact) == (artefact, None)


@seeded
@given(
    st.sampled_from(ARTEFACTS),
    st.sampled_from([CONTROL, PRETTY, CONTROL.replace('"', "'"), CONTROL[:-2] + ",}}", CONTROL + "}"]),
    st.sampled_from(["{}", "```json\n{}\n```", "`{}`"]),
    st.sampled_from(
        ["{c}\n{a}", "{c}\n\n{a}\n", "Here is the merge:\n{c}\n{a}", "{a}\n\n{c}", "{c}\n<text>\n{a}\n</text>"]
    ),
    st.sampled_from(["", "<think>Muse.</think>\n"]),
)
def test_a_merge_is_taken_apart(artefact, control, fence, layout, thinking):
    reply = strip_thinking(thinking + layout.format(c=fence.format(control), a=artefact))
    attributions = (Attribution(index=1, kept=("a }",)),)
    assert read_merge(reply) == Merge(
        text=artefact, attributions=attributions, notes="n", resolved=(1, 2), rejected=(3,)
    )
    assert read_draft(reply) == artefact


@pytest.mark.parametrize("control", [CONTROL, PRETTY])
@pytest.mark.parametrize("artefact", ARTEFACTS[:6])
def test_a_control_line_broken_anywhere_does_not_leak(control, artefact):
    for end in range(control.index("synthesis") + len("synthesis"), len(control)):
        assert read_merge(f"{control[:end]}\n{artefact}").text == artefact, control[:end]


@pytest.mark.parametrize(
    ("reply", "artefact"),
    [
        (CONTROL, ""),
        (f"{CONTROL} Text.", "Text."),
        (f"{CONTROL}\r\n\r\nText.\r\n", "Text."),
        (f"{CONTROL}\n\n---\n\nText.", "Text."),
        (f"{CONTROL}\nText.\n{CONTROL}", "Text."),
        (f"# Title\n{CONTROL}\nText.", "# Title\n\nText."),
        (f"```json\n{CONTROL}\nText.\n```", "Text."),
        (f"```python\n{CONTROL}\nx = 1\n```", "```python\nx = 1\n```"),
        (f'<draft-2 index="0">\n{CONTROL}\n  Text.\n</draft-2>', "  Text."),
        (f"{ASK}\n<current_text>Text.</current_text>", "Text."),
        ('crossfire_synthesis: {"notes": "n"}\nText.', "Text."),
    ],
)
def test_other_layouts(reply, artefact):
    assert read_merge(reply).text == artefact


def test_fields_of_the_wrong_type_lose_only_themselves():
    decision = {"attributions": [7, {"index": "2", "kept": "all"}, {}], "notes": 4, "resolved": ["#1", None, True, -2]}
    merge = read_merge(json.dumps({"crossfire_synthesis": decision}) + "\nText.")
    assert merge == Merge(text="Text.", attributions=(Attribution(index=2, kept=("all",)),), resolved=(1,))


@pytest.mark.parametrize("ask", [ASK, f"```json\n{ASK}\n```", json.dumps(json.loads(ASK), indent=2)])
@pytest.mark.parametrize("before", ["", "I need a source."])
def test_a_search_request(before, ask):
    assert split_search(f"{before}\n{ask}\n") == (before, "ferry history")


@pytest.mark.parametrize("sort_keys", [False, True])
@pytest.mark.parametrize(("field", "query"), [({"query": "q" * 500}, "q" * 400), (None, None), ({"query": " "}, None)])
def test_a_review_keeps_its_search_field(field, query, sort_keys):
    review = json.dumps({"verdict": "clean", "crossfire_search": field}, sort_keys=sort_keys)
    assert split_search(review) == (review, query)


def test_a_cut_off_request_is_dropped_and_not_run():
    assert split_search(f"Text.\n{ASK[:-6]}") == ("Text.", None)


@seeded
@given(st.lists(st.sampled_from([CONTROL, CONTROL[:40], ASK, "<think>", "</think>", "<text>", "```", *'\n {}"a'])))
def test_nothing_is_invented(pieces):
    reply = "".join(pieces)
    for result in (read_draft(reply), split_search(reply)[0], strip_thinking(reply)):
        remaining = iter(reply)
        assert all(character in remaining for character in "".join(result.split()))


@pytest.mark.parametrize("lead", ["Hier ist die Synthese:", "Oto wynik:", "以下是合并结果："])
def test_the_line_of_a_merge_may_be_introduced_in_any_language(lead):
    merge = read_merge(f'{lead}\n{{"crossfire_synthesis": {{"resolved": [2]}}}}\nDer Text.')
    assert (merge.text, merge.resolved) == ("Der Text.", (2,))


def test_a_closing_tag_that_was_copied_from_the_prompt_is_dropped():
    assert read_draft("The caretaker\n\n</text>") == "The caretaker"
    assert read_draft("An SVG label:\n<text x='1'>\nPier\n</text>").endswith("</text>")
