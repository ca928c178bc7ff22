import random

import pytest

from crossfire.checks.damage import collapse, new_loop, new_placeholder
from crossfire.checks.length import Target

WORDS = "the harbour ferry market winter pier council boat tide rope crane net fish road bell town quay salt wind"


def prose(paragraphs, seed=1):
    """Fifty words a paragraph."""
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS.split(), k=50)).capitalize() + "." for _ in range(paragraphs)]


PARTS = prose(40)
ESSAY = "\n\n".join(PARTS)


def check(text, sources=(ESSAY,), target=None):
    return new_placeholder(sources, text) or new_loop(sources, text) or collapse(sources, text, target)


def test_a_collapse_is_told_in_words():
    assert check(PARTS[0]) == "it has 50 words, and the text that it came from has 2,000"


def test_tightening_is_no_collapse_but_stopping_halfway_is():
    assert check("\n\n".join(PARTS[::2])) is None
    assert "1,000 words" in check("\n\n".join(PARTS[:20]))


def test_a_merge_may_be_as_short_as_the_shortest_draft():
    assert check(PARTS[0], [ESSAY, PARTS[1]]) is None


def test_a_short_answer_may_become_a_word():
    assert check("Paris.", ["The capital of France is Paris, which lies on the Seine in the north."]) is None


def test_a_cut_has_limits():
    assert check("A ferry sails.")
    assert check(PARTS[0], target=Target(1000, "words"))
    assert check(PARTS[0], target=Target(50, "words")) is None
    assert check(PARTS[0], target=Target(400, "words", "at most")) is None


def test_a_language_without_spaces_is_no_collapse():
    thai = "".join(random.Random(1).choices("กขคงจฉชซญดตถทนบปผพฟมยรลวสหอ", k=8000))
    assert check(thai) is None


@pytest.mark.parametrize(
    "placeholder",
    [
        "[The remaining sections continue unchanged.]",
        "... (rest as before)",
        "*(Sections 4-9 remain the same)*",
        "<!-- rest of the document -->",
        "[Insert the remaining paragraphs here]",
        "[Omitted for brevity]",
        "The rest of the essay remains unchanged.",
        "Would you like me to continue?",
        "[...]",
        "[Rest unverändert]",
    ],
)
def test_a_placeholder_is_damage_unless_the_source_has_it(placeholder):
    text = "\n\n".join([*PARTS[:30], placeholder])
    assert new_placeholder([ESSAY], text)
    assert check(text, [f"{ESSAY}\n\n{placeholder}"]) is None


@pytest.mark.parametrize(
    "line",
    [
        "Dear [Name],",
        "Fares rose (the rest of the report is the same as last year's) and nobody came.",
        'She wrote that "the pier [...] is sound".',
        "## Other options",
        "[The other sections follow](more.md)",
        "The rest of the town remains unchanged.",
        "The rest is history.",
    ],
)
def test_the_works_own_asides_are_no_placeholders(line):
    assert check("\n\n".join([*PARTS[10:], line])) is None


def test_a_contract_may_say_that_the_rest_is_unchanged():
    assert check(f"{ESSAY}\n\nAll other sections remain unchanged.") is None


@pytest.mark.parametrize(
    "loop",
    [
        "The ferry sails at nine. " * 12,
        "\n".join(f"{number}. The ferry sails at nine." for number in range(1, 15)),
        "".join(f"{PARTS[3]} Stop {number}. " for number in range(90)),
        ESSAY,
        "!" * 300,
    ],
    ids=["sentence", "numbered", "varied", "doubled", "character"],
)
def test_a_loop_is_damage_unless_the_source_has_it(loop):
    text = f"{ESSAY}\n\n{loop}"
    assert "repeats" in check(text)
    assert check(f"Preface. {text}", [text]) is None


def test_a_refrain_is_no_loop():
    assert check("\n\n".join(f"{part}\n\nAnd the ferry sails at nine, my love, at nine." for part in PARTS)) is None
