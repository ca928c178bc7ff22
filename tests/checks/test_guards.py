import random

import pytest

from crossfire.checks.damage import damage
from crossfire.checks.length import Target

WORDS = "the harbour ferry market winter pier council boat tide rope crane net fish road bell town quay salt wind"


def prose(paragraphs, seed=1):
    """Fifty words a paragraph."""
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS.split(), k=50)).capitalize() + "." for _ in range(paragraphs)]


PARTS = prose(40)
ESSAY = "\n\n".join(PARTS)


def check(text, sources=(ESSAY,), task="Copy-edit this.", target=None):
    return damage(sources, text, task=task, target=target)


def test_a_collapse_is_told_in_words():
    assert check(PARTS[0]) == "it has 50 words, and the text that it came from has 2,000"


@pytest.mark.parametrize("task", ["Copy-edit this.", "Summarise the report."])
@pytest.mark.parametrize("text", ["", "Here is the merged text.", "No changes needed.", "Done."])
def test_talk_with_no_work_is_a_collapse_whatever_the_task(text, task):
    assert check(text, ["The ferry sails at nine."], task)


def test_tightening_is_no_collapse_but_stopping_halfway_is():
    assert check("\n\n".join(PARTS[::2])) is None
    assert "1,000 words" in check("\n\n".join(PARTS[:20]))


def test_a_merge_may_be_as_short_as_the_shortest_draft():
    assert check(PARTS[0], [ESSAY, PARTS[1]]) is None
    assert check(PARTS[0], [ESSAY, " "])


def test_a_short_answer_may_become_a_word():
    assert check("Paris.", ["The capital of France is Paris, which lies on the Seine in the north."]) is None


@pytest.mark.parametrize(
    ("task", "is_cut"),
    [
        ("Shorten this.", True),
        ("Summarise it for the board.", True),
        ("Extract the action items.", True),
        ("Remove the sections on history.", True),
        ("Keep only the conclusion.", True),
        ("Turn this into a checklist.", True),
        ("Copy-edit this.\nFeedback: too long", True),
        ("Kürze den Text.", True),
        ("Rewrite it in 200 words.", True),
        ("Remove the typos.", False),
        ("Fix the grammar. Do not remove anything.", False),
        ("Edit it, but don't summarise it.", False),
        ("Copy-edit this. Keep it under 5,000 words.", False),
    ],
)
def test_a_cut_that_the_task_asks_for_is_no_collapse(task, is_cut):
    assert (check("\n\n".join(PARTS[:4]), task=task) is None) is is_cut


def test_a_cut_has_limits():
    assert check("A ferry sails.", task="Tighten this.")
    assert check(PARTS[0], target=Target(1000, "words"))
    assert check(PARTS[0], target=Target(50, "words")) is None
    assert check("A ferry sails.", task="Summarise this.") is None


def test_a_language_without_spaces_is_no_collapse():
    thai = "".join(random.Random(1).choices("กขคงจฉชซญดตถทนบปผพฟมยรลวสหอ", k=8000))
    assert check(thai, task="Translate this.") is None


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
    assert "in place of text that is left out" in check(text)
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
    assert check(ESSAY + " Sail on." * 30, task="End by saying 'Sail on' thirty times.") is None
