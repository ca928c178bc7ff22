import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossfire.checks.length import Target, asks_for_cut, ordered_length, parse_length, stated_length


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("Tighten this 3,000-word essay to 1,000 words.", "about 1,000 words"),
        ("Cut it from 3000 words to under 1.5k words", "at most 1,500 words"),
        ("Write a 500-word essay on ferries.", "about 500 words"),
        ("Write a tweet about ferries, at most 280 characters.", "at most 280 characters"),
        ("Summarize this 40-page report in three sentences.", "about 3 sentences"),
        ("Turn these notes into a one-page memo.", "about 1 page"),
        ("Explain tides in 200 words or fewer.", "at most 200 words"),
        ("Write a story of at least two thousand words.", "at least 2,000 words"),
        ("Describe the pier. Length: 300-400 words.", "between 300 and 400 words"),
        ("Write an essay between 300 and 400 words.", "between 300 and 400 words"),
        ("Write a post. At least 100 words, no more than 200 words.", "between 100 and 200 words"),
        ("Write a poem of exactly 14 lines.", "exactly 14 lines"),
        ("Write three paragraphs on tides. Keep it under 200 words.", "at most 200 words"),
        ("Write an essay on tides (500 words).", "about 500 words"),
        ("Write a short story about a ferry, 1200 words.", "about 1,200 words"),
        ("Write a bio. Do not exceed 80 words.", "at most 80 words"),
        ("Write a cover letter (max 250 words).", "at most 250 words"),
        ("Write 800 words on tides, with each bullet under 10 words.", "about 800 words"),
        ("Write a blog post of about 600 words that explains tides.", "about 600 words"),
        ("Summarize the key findings of this paper in no more than 150 words", "at most 150 words"),
    ],
)
def test_a_stated_length(instruction, expected):
    assert stated_length(instruction).describe() == expected


@pytest.mark.parametrize(
    "instruction",
    [
        "Summarize this 40-page report",
        "Review a 3,000-word essay.",
        "I have a 3,000-word essay. Fix its grammar.",
        "My essay is about 3,000 words. Proofread it.",
        "Here is an essay of 3,000 words. Proofread it.",
        "Proofread my essay (3,000 words).",
        "Write a summary of a 40-page report.",
        "Explain the error in a 40-page report.",
        "Cut 500 words.",
        "Shorten it by about 500 words.",
        "Keep each bullet under 10 words.",
        "Keep lines under 80 characters.",
        "Generate passwords of 12 characters.",
        "Write a function that cuts a text to 100 words.",
        "Write a story with three characters.",
        "Describe the tools in two sentences each.",
        "Add a 100-word abstract.",
        "Write an essay with a 50-word introduction.",
        "Rewrite the first two paragraphs.",
        "Write a 100-word summary. Then write a 900-word essay.",
        "Write a 100-word summary and a 900-word essay.",
        "Write a report and a 100-word summary.",
        'Translate "Write 500 words on tides".',
        "Give me 5 words that rhyme with cat.",
        "Write about a typo in 3 pages of the contract.",
        "Solve it in 10 lines.",
    ],
)
def test_counts_that_are_no_target(instruction):
    assert stated_length(instruction) is None


@pytest.mark.parametrize(
    ("unit", "size"), [("words", 13), ("sentences", 3), ("paragraphs", 2), ("lines", 2), ("pages", 1)]
)
def test_measures(unit, size):
    assert (
        Target(1, unit).measure("# Tides\n\nDr. Lee paid 3.50 euros. “Why?” she asked.\n\n- It's high—very high\n")
        == size
    )


def test_only_about_has_a_tolerance():
    def met(target):
        return [size for size in (84, 85, 99, 100, 101, 115, 116) if target.met("word " * size)]

    assert met(Target(100, "words")) == [85, 99, 100, 101, 115]
    assert met(Target(100, "words", "at most")) == [84, 85, 99, 100]
    assert met(Target(100, "words", "at least")) == [100, 101, 115, 116]
    assert met(Target(100, "words", "exactly")) == [100]
    assert met(Target(99, "words", "between", 101)) == [99, 100, 101]


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("Tighten this 3,000-word essay to 1,000 words.", True),
        ("Please make it more concise.", True),
        ("Fix the typos and cut the padding.", True),
        ("Keep it under 200 words.", True),
        ("Fix the typos, but do not shorten it.", False),
        ("Don't make it shorter.", False),
        ("Write about the tax cut.", False),
        ("Write a function to trim whitespace.", False),
        ("Expand this to 2,000 words.", False),
    ],
)
def test_asks_for_cut(instruction, expected):
    assert asks_for_cut(instruction) is expected


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(1, 99_999), st.integers(2, 5000), st.sampled_from(["about", "at most", "at least", "exactly"]))
def test_the_target_is_never_the_inputs_count(given_length, count, bound):
    target = stated_length(f"Rewrite this {given_length:,}-word essay in {bound} {count:,} words.")
    assert target == Target(count, "words", bound)
    assert target.met("word " * count)
    assert count < target.likely_tokens <= 2 * count


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("800", "about 800 words"),
        (" 1,500  Words ", "about 1,500 words"),
        ("~1.5k", "about 1,500 words"),
        ("900-1200 words", "between 900 and 1,200 words"),
        ("between 2 and 3 pages", "between 2 and 3 pages"),
        ("at most 280 characters", "at most 280 characters"),
        ("<= 280 chars", "at most 280 characters"),
        ("200 words or fewer", "at most 200 words"),
        ("500+ words", "at least 500 words"),
        ("exactly fourteen lines", "exactly 14 lines"),
        ("one paragraph", "about 1 paragraph"),
    ],
)
def test_parse_length(text, expected):
    assert parse_length(text).describe() == expected
    assert parse_length(expected) == parse_length(text)


@pytest.mark.parametrize(
    "text",
    ["", "short", "0", "-5", "1200-900", "800 tokens", "1.5 pages", "at least 5 words max", "between 5", "9" * 5000],
    ids=lambda text: text[:20],
)
def test_what_is_no_length_is_refused_with_the_forms(text):
    with pytest.raises(ValueError, match="'900-1200 words', 'at most 280 characters'"):
        parse_length(text)


@pytest.mark.parametrize(
    ("instruction", "is_order"),
    [
        ("Describe the town in about 900 words.", True),
        ("Can you describe the town in 900 words?", True),
        ("Write a 500-word essay on what happens if the ferry stops.", True),
        ("Write a 500-word essay on how you can save money.", True),
        ("Write a 500-word essay. If you cite anything, give a link.", True),
        ("Explain tides in 200 words, as if to a child.", True),
        ("Describe the town in about 900 words, unless fewer will do.", False),
        ("Describe the town in about 900 words. Fewer is fine.", False),
        ("If it runs over 500 words, cut it to 400 words.", False),
        ("If it runs over 500 words, add a summary.", False),
        ("Describe the town. You may use up to 500 words.", False),
        ("Feel free to cut it to 400 words.", False),
        ("Cut it to 400 words if necessary.", False),
        ("You don't need to write 500 words.", False),
    ],
)
def test_a_length_counts_only_as_an_order(instruction, is_order):
    assert ordered_length(instruction) == (stated_length(instruction) if is_order else None)
    assert stated_length(instruction) or not is_order
