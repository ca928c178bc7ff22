import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossfire.backends.embedded.schemas import bounded
from crossfire.checks.citations import addresses_in, numbering_faults, unknown_addresses
from crossfire.domain.errors import Unreadable
from crossfire.replies.reviews import ballot_schema, leaders, read_ballot
from crossfire.text.phrases import is_quoted_from


@pytest.mark.parametrize(
    "text",
    [
        "Tides [1, 2] rise [3–4].\n\n**Sources:**\n1. A\n2. B\n3) C\n- [4] D",
        "Tides rise.[^1]\n\n[^1]: A note.",
        "Take x[1], `rows[5]` or the interval [0, 1], in [2019].\n```python\nrows[7]\n```",
        'The paper says "as shown in [12]".\n> and in [13]',
        "A [1](https://example.org) link.",
        "Tides [1].\n\n## References\n[1] A\n\n## Next steps\n2. Measure.",
    ],
)
def test_sound_numbering(text):
    assert numbering_faults(text) == []


@settings(max_examples=60, derandomize=True)
@given(cited=st.sets(st.integers(1, 30)), listed=st.sets(st.integers(1, 30)), form=st.sampled_from(["[{}] A", "{}. A"]))
def test_every_dangling_and_unused_number_is_found(cited, listed, form):
    text = " ".join(f"Claim[{n}]." for n in cited) + "\n\n# References\n" + "\n".join(map(form.format, listed))
    assert numbering_faults(text) == [
        *(f"[{n}] is cited, but there is no such reference." for n in sorted(cited - listed)),
        *(f"Reference [{n}] is never cited." for n in sorted(listed - cited)),
    ]


def test_addresses_lose_the_punctuation_around_them():
    text = "See [it](https://a.org/x_(y)), <https://b.org/p?q=1>, and https://c.org."
    assert addresses_in(text) == ["https://a.org/x_(y)", "https://b.org/p?q=1", "https://c.org"]
    assert unknown_addresses(text, ["http://WWW.c.org/#top", "https://b.org/p?q=1&utm_source=x"]) == [
        "https://a.org/x_(y)"
    ]


@pytest.mark.parametrize("ranking", ['["B", "A", "C"]', '["b", "Finalist A", "C."]', '"B > A > C"'])
def test_ballots_are_read_leniently(ranking):
    assert read_ballot(f'So:\n```json\n{{"Ranking": {ranking},}}\n```', 3).ranking == (1, 0, 2)


@pytest.mark.parametrize("reply", ['{"ranking": ["A", "A"]}', '{"ranking": ["A"]}', '{"ranking": ["A", "B"', "A or B"])
def test_an_incomplete_ballot_is_none(reply):
    with pytest.raises(Unreadable):
        read_ballot(reply, 2)


def test_judges_who_follow_the_order_shown_cancel_out():
    assert leaders([(0, 1, 2), (2, 1, 0)], 3) == [0, 1, 2]
    assert leaders([(1, 0, 2), (2, 1, 0)], 3) == [1]


def test_a_quotation_may_differ_in_form_but_not_in_words():
    text = "The ferry’s **first** run\nleft at dawn, and was full."
    assert is_quoted_from("the ferry's first run left … was full", text)
    assert not is_quoted_from("was full ... left at dawn", text)


def test_the_embedded_model_can_only_cast_a_complete_ballot():
    assert bounded(ballot_schema(2), 100)["properties"]["ranking"] == {"enum": [("A", "B"), ("B", "A")]}
