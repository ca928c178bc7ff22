import pytest

from crossfire.checks.length import Target, counts_in, parse_length


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("Write a 500-word essay.", ["about 500 words"]),
        ("Tighten this 3,000-word essay to 900-1200 words.", ["about 3,000 words", "between 900 and 1,200 words"]),
        ("Kürze auf 1.500 Wörter.", ["about 1,500 words"]),
        ("Höchstens 280 Zeichen, in 2 Sätzen.", ["about 280 characters", "about 2 sentences"]),
        ("Skróć do 1 500 słów.", ["about 1,500 words"]),
        ("请写一篇800字的文章。", ["about 800 words"]),
        ("分成3段。", ["about 3 paragraphs"]),
        ("Fix utf8 characters, the 5 linear terms and $20 pages.", []),
        ("Write 0 words.", []),
    ],
)
def test_plain_counts(task, expected):
    assert [target.describe() for target in counts_in(task)] == expected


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
