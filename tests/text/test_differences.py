from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossfire.context.sections import section_starts
from crossfire.text.differences import changed_passages, gaps
from crossfire.text.tokens import cautious_count

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)
TEXT = "One is here. Two is\nwrapped here. Three ends it.\n\n- a point\n- another point\n"
PIECES = st.lists(st.sampled_from(["A b. ", "C d. ", "E.", " ", "\n", "\n\n", "# H\n", "```\n", "| x |\n", "字。"]))


@pytest.mark.parametrize(
    ("old", "new", "passages"),
    [
        ("One", "One", []),
        ("wrapped", "folded", [("Two is\nwrapped here.", "Two is\nfolded here.")]),
        ("Two", "New. Two", [("One is here.", "One is here. New.")]),
        ("One is here. ", "", [("One is here. Two is\nwrapped here.", "Two is\nwrapped here.")]),
        ("another", "a last", [("- another point", "- a last point")]),
        (". Two", ".\n\nTwo", [("One is here. Two is\nwrapped here.", "One is here.\n\nTwo is\nwrapped here.")]),
    ],
)
def test_passages_are_whole_sentences(old, new, passages):
    assert changed_passages(TEXT, TEXT.replace(old, new)) == passages


def rebuilds(before, after, passages):
    """Whether some choice of places, in order, turns the one into the other."""
    if not passages:
        return before == after
    (old, new), *others = passages
    return any(
        rebuilds(before[at + len(old) :], after[at + len(new) :], others)
        for at in range(len(before) + 1)
        if before[:at] == after[:at] and before.startswith(old, at) and after.startswith(new, at)
    )


@seeded
@given(PIECES.map("".join), PIECES.map("".join))
def test_the_passages_are_all_that_changed(before, after):
    assert rebuilds(before, after, changed_passages(before, after))


@seeded
@given(*[st.lists(st.sampled_from("abcdefg"), max_size=30)] * 2)
def test_the_gaps_turn_one_sequence_into_the_other(old, new):
    made = list(old)
    for a, b, c, d in reversed(gaps(old, new)):
        made[a:b] = new[c:d]
    assert made == new


def test_changes_are_found_in_a_text_that_repeats_itself():
    same = "The tide turns. " * 10_000
    assert (
        changed_passages(f"{same}The tide turns. " * 2 + same, f"{same}It ebbs. " * 2 + same)
        == [("The tide turns.", "It ebbs.")] * 2
    )


def paragraph(number):
    return " ".join(f"Berth {number} is closed on day {day} of the year." for day in range(8)) + "\n\n"


def sections(text, most):
    starts = section_starts(text, most)
    cut = [text[start:end] for start, end in pairwise([*starts, len(text)])]
    assert "".join(cut) == text
    assert all(cautious_count(one) <= most and (one or not text) for one in cut)
    return cut


def test_a_text_that_fits_is_one_section():
    assert section_starts(TEXT, cautious_count(TEXT)) == section_starts("", 10) == [0]


@pytest.mark.parametrize(
    ("text", "opening"),
    [
        ("".join(f"## Part {n}\n\n" * (n % 4 == 0) + paragraph(n) for n in range(100)), "## Part"),
        (
            "".join(f"## Part {n}\n\n" * (n % 4 == 0) + paragraph(n) for n in range(100)).replace("\n", "\r\n"),
            "## Part",
        ),
        ("".join(f"First. {paragraph(n)}" for n in range(100)), "First."),
        (" ".join(paragraph(n).strip() for n in range(100)), "Berth"),
        ("harbour " * 9000, "harbour"),
        ("x" * 40_000, "x"),
    ],
    ids=["headings", "windows", "paragraphs", "sentences", "words", "anywhere"],
)
def test_sections_are_even_and_begin_at_the_best_kind_of_place(text, opening):
    cut = sections(text, 3000)
    assert all(one.startswith(opening) for one in cut)
    assert len(cut) > 3
    assert max(map(len, cut)) < 1.5 * min(map(len, cut))


@pytest.mark.parametrize(
    "whole", ["```sh\n" + "# A step.\n\nmake all\n\n" * 60 + "```", "| A row. | Its cell. |\n" * 50]
)
def test_a_fence_or_table_is_cut_only_if_it_must_be(whole):
    text = f"{paragraph(1) * 4}{whole}\n\n{paragraph(2) * 4}"
    assert any(whole in one for one in sections(text, cautious_count(whole) + 100))
    assert all(one.endswith("\n") for one in sections(whole + "\n", 200))


@seeded
@given(PIECES.map("".join), st.integers(4, 40))
def test_no_section_is_too_long(text, most):
    assert sections(text * 3, most)
