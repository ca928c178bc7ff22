import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossfire.replies.structured_output import find_object, split_object

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
tricky = st.lists(st.sampled_from([*"{}[]\"',:\\ \n\u2028a", "//", "```", '{"ranking": []}'])).map("".join)
ballots = st.fixed_dictionaries({"reason": tricky, "ranking": st.lists(tricky, max_size=3)})


@pytest.mark.parametrize(
    "text",
    [
        '{"ranking": ["B", "A"]}',
        'I prefer {B}, it\'s "better".\n```json\n{"Ranking": ["B", "A",],}\n```\nDone.',
        "{'RANKING': ['B', 'A']}",
        '{ // it\'s close }\n ranking: ["B", /* then */ "A"]}',
        "{“ranking”: [“B”, “A”]}",
        '{"ranking": ["A"]} On reflection: {"ranking": ["B", "A"]} {"other": 1}',
        '{"ballot": {"ranking": ["B", "A"]}}',
        'The code opens {a: 1 and never closes.\n{"ranking": ["B", "A"]}',
        'It has {"a": "an open string\n{"ranking": ["B", "A"]}',
    ],
)
def test_forms_of_one_object(text):
    assert find_object(text, ["ranking"]) == {"ranking": ["B", "A"]}


@pytest.mark.parametrize("text", ["", '{"other": "ranking: B"}', '{"ranking": ["B"}', '{"a": {"ranking": ["B"]}, "b'])
def test_no_complete_object(text):
    assert split_object(text, ["ranking"]) == (text, None)


def test_the_fence_goes_with_the_object_and_other_fences_stay():
    assert split_object('Before.\n```json\n{"a": 1}\n```\nAfter.', ["a"]) == ("Before.\n\nAfter.", {"a": 1})
    assert split_object('```\nx\n```\n{"a": 1}\n```\ny\n```', ["a"])[0] == "```\nx\n```\n\n```\ny\n```"


def test_half_a_surrogate_pair_is_replaced():
    assert find_object(r'{"a": "\ud83d \ud83d\ude00"}', ["a"]) == {"a": "\ufffd 😀"}


def test_a_trailing_comma_is_forgiven_at_any_size():
    assert find_object('{"a": [' + "1," * 30_000 + "]}", ["a"]) == {"a": [1] * 30_000}


def test_deep_nesting_is_no_object():
    assert find_object('{"a":' * 20_000 + "1" + "}" * 20_000, ["a"]) is None


@seeded
@given(ballots, st.sampled_from([None, 0, 2]), st.sampled_from(["{}", "So:\n```json\n{}\n```", "Well {} then."]))
def test_valid_json_is_read_exactly(ballot, indent, frame):
    assert find_object(frame.format(json.dumps(ballot, indent=indent, ensure_ascii=False)), ["ranking"]) == ballot


@seeded
@given(ballots)
def test_no_prefix_is_an_object(ballot):
    text = json.dumps(ballot)
    assert [end for end in range(len(text)) if find_object(text[:end], ["ranking"])] == []
