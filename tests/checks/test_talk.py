import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossfire.checks.damage import split_talk

WORK = "# The pier\n\nThe town grew around its ferry.\n\nThe market stayed open all winter."
LETTER = "Dear Ms Lund,\n\nThe plan is ready.\n\nLet me know if you would like any changes.\n\nKind regards,\nAda"
CODE = "```python\n# Let me know if you would like any changes\nprint(1)\n```"
OFFER = "Let me know if you would like any other changes!"


@pytest.mark.parametrize("work", [WORK, LETTER, CODE, f"{WORK}\n\n---\n\nA second part."])
@pytest.mark.parametrize(
    "frame",
    [
        f"Here is the final version:\n\n---\n\n{{}}\n\n---\n\n{OFFER}",
        "Sure! Here’s a short essay about the pier:\n\n{}",
        "Certainly!\n\n**Here is the revised text:**\n{}",
        "Here is the merged draft.\n\n***\n{}\n***",
        f"{{}}\n\n{OFFER}",
        "Below is the edited version with your changes:\r\n\r\n{}\r\n\r\nI hope this helps!\r\n",
    ],
)
def test_pleasantries_are_dropped(frame, work):
    assert split_talk(frame.format(work), []) == (work, "")


@pytest.mark.parametrize(
    "account",
    [
        'I changed "pear" to "pier" because it was a typo.',
        "I shortened the second paragraph because it repeated the first.",
        "I changed 1.84 to 1.48 because the table says so.",
        "**Changes made:**\n\n- Fixed two typos.\n- Cut the opening.",
    ],
)
def test_an_account_of_the_changes_is_kept_for_the_user(account):
    assert split_talk(f"{WORK}\n\n{account}\n\n{OFFER}", []) == (WORK, account)


def test_substance_is_parted_from_the_pleasantries_beside_it():
    reply = f"I fixed the dates. Here is the final version:\n\n{CODE}\n\nIf you need speed, use PyPy. {OFFER}"
    assert split_talk(reply, []) == (CODE, "I fixed the dates.\n\nIf you need speed, use PyPy.")


@pytest.mark.parametrize(
    "work",
    [
        LETTER,
        "Hi Tom,\n\nThe plan is ready.\n\nLet me know if you have questions.",
        "Tom,\n\nHere is the final version:\n\nThe plan.\n\nLet me know if you'd like any changes.",
        "The new logo is attached.\n\nLet me know if you would like any changes.",
        f"{WORK}\n\nLet me know if you have questions.",
        f"Here is the house where I was born.\n\n{WORK}",
        f"Here is the letter that changed my life:\n\n{WORK}",
        f"Here is a story we never tell:\n\n{WORK}",
        f"Here's the thing:\n\n{WORK}",
        f"Of course, nobody came.\n\n{WORK}",
        f"{WORK}\n\nI changed my name because of that winter.",
        f"{WORK}\n\nI kept the drafts, every sentence of them.",
        f"{WORK}\n\n---\n\nIf you like this post, subscribe.",
        f"{WORK}\n\n## Changes\n\n- Fixed a typo in the help.",
        f"---\ntitle: Pier\n---\n\n{WORK}\n\n---\n",
        f"```text\nHere is the final version:\n\n{OFFER}",
        "Here is the final version:",
        "",
    ],
)
def test_the_works_own_words_stay(work):
    assert split_talk(work, []) == (work, "")


def test_an_announced_letter_keeps_its_own_ending():
    letter = "Hi Tom,\n\nThe plan is ready.\n\nLet me know if you would like any changes."
    assert split_talk(f"Here is the revised email:\n\n{letter}", []) == (letter, "")


def test_front_matter_is_no_frame():
    work = f"---\ntitle: Pier\n---\n\n{WORK}"
    assert split_talk(f"Here is the final version:\n\n{work}", []) == (work, "")


def test_what_stands_in_a_source_stays_though_it_was_edited():
    source = f"Here is the final version:\n\n{WORK}\n\nLet me know if you would like any other chnages!"
    reply = source.replace("chnages", "changes")
    assert split_talk(reply, [source]) == (reply, "")


LINES = ["Here is the final version:", "Sure!", "---", "", "```", OFFER, "Changes made:", "- A typo.", "The pier."]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(LINES), max_size=10).map("\n".join))
def test_the_work_is_one_piece_of_the_reply_and_a_source_is_never_cut(reply):
    work, _ = split_talk(reply, [])
    assert work in reply
    assert bool(work.strip()) == bool(reply.strip())
    assert split_talk(reply, [reply]) == (reply, "")
