import re

import pytest

from crossfire.text.masks import WITHHELD, Masks, overwritten_mask
from tests.support.secrets import KEY_LINES, PASSWORD, PRIVATE_KEY, TOKEN

FILE = f'KEY = "{TOKEN}"\nURL = "postgres://shop:{PASSWORD}@db/shop"\nPEM = """{PRIVATE_KEY}"""\n'


@pytest.fixture
def masks():
    return Masks("salt", [FILE])


def test_masking_keeps_the_lines_and_can_be_undone(masks):
    shown = masks.hide(FILE)
    assert not any(value in shown for value in (TOKEN, PASSWORD, *KEY_LINES))
    assert shown.count("\n") == FILE.count("\n")
    assert len(set(re.findall(r"MASKED\w+", shown))) == 5
    assert masks.hide(shown) == shown
    assert masks.restore(shown, shown) == (FILE, ())


def test_masks_depend_on_the_salt_alone(masks):
    assert Masks("salt").hide(TOKEN) == masks.hide(TOKEN) != Masks("other").hide(TOKEN)


def test_a_known_value_is_masked_where_nothing_marks_it(masks):
    assert masks.hide(f"登录{PASSWORD} +{KEY_LINES[1]}") == f"登录{masks.hide(PASSWORD)} +{masks.hide(KEY_LINES[1])}"
    assert masks.hide(PASSWORD) != PASSWORD != masks.hide(KEY_LINES[1]) != KEY_LINES[1]
    assert "geheimes Wört" not in Masks(known={"geheimes Wört": "value of X"}).hide("ein geheimes Wört.")


@pytest.mark.parametrize(
    ("line", "is_restored"),
    [
        ('PASSWORD = "%s"', True),
        ("postgres://shop:%s@db2:5433/shop", True),
        ("https://example.org/?k=%s", False),
        ("https://%s.example.org", False),
        ("![](//example.org/%s)", False),
    ],
)
def test_a_value_enters_no_other_kind_of_address(masks, line, is_restored):
    restored = masks.restore(line % masks.hide(PASSWORD), masks.hide(FILE))
    assert restored.text == line % (PASSWORD if is_restored else WITHHELD)
    assert bool(restored.misplaced) != is_restored


def test_a_value_in_a_web_address_stays_with_its_host():
    masks, mask = Masks(), Masks().hide(TOKEN)
    source = masks.hide(f"https://example.org/a?k={TOKEN}")
    assert TOKEN in masks.restore(f"https://example.org/b?k={mask}", source).text
    assert TOKEN not in masks.restore(f"https://example.org@example.net/a?k={mask}", source).text


def test_only_a_value_that_the_user_typed_may_enter_another_text(masks):
    assert masks.restore(masks.hide(TOKEN), "another file").text == WITHHELD
    typed = Masks("salt", movable=f"Put {TOKEN} in the settings.")
    assert typed.restore(typed.hide(TOKEN), "another file").text == TOKEN


@pytest.mark.parametrize(
    "mangle",
    [
        str.lower,
        str.upper,
        lambda mask: mask[:-3],
        lambda mask: mask[:-1] + "z",
        lambda mask: mask.replace("_", "\\_"),
        lambda mask: mask.replace("_", " "),
        lambda mask: mask.replace("MASKED_SECRET", "GEHEIMNIS"),
    ],
)
def test_a_mangled_mask_is_mended(masks, mangle):
    mask = masks.hide(TOKEN)
    assert masks.mend(f'KEY = "{mangle(mask)}"') == f'KEY = "{mask}"'


def test_a_mask_past_mending_is_the_one_that_is_missing(masks):
    shown = masks.hide(FILE)
    assert masks.restore(shown.replace(masks.hide(TOKEN), "MASKED_SECRET_"), shown).text == FILE
    assert masks.restore("MASKED_SECRET_", shown).misplaced == ("MASKED_SECRET_",)


@pytest.mark.parametrize(
    ("old", "new", "is_overwritten"),
    [
        ('KEY = "%s"', "KEY = 'REDACTED'", True),
        ("  password: %s", "    password: hidden", True),
        ("BEGIN\n%s\nEND", "BEGIN\n...\nEND", True),
        ('KEY = "%s"', 'KEY = os.environ["KEY"]', False),
        ("password: %s", "password: ${DB_PASSWORD}", False),
        ('KEY = "%s"\nN = 1', "N = 2", False),
        ('KEY = "%s"', 'KEY = "other"\nOLD = "%s"', False),
    ],
)
def test_other_words_in_a_masks_place_are_noticed(masks, old, new, is_overwritten):
    mask = masks.hide(TOKEN)
    found = overwritten_mask(old.replace("%s", mask), new.replace("%s", mask))
    assert found == (mask if is_overwritten else None)


def test_a_mask_without_its_digits_is_not_written_back(masks):
    shown = masks.hide(FILE)
    assert masks.restore(shown.replace(masks.hide(TOKEN), "MASKED_SECRET"), shown).text == FILE


def test_names_that_look_like_masks_are_left_alone(masks):
    assert masks.restore("masked_secret_value = 1", "").text == "masked_secret_value = 1"
    assert Masks().restore("MASKED_SECRET_TEXT = 1", "").text == "MASKED_SECRET_TEXT = 1"


def test_what_a_model_made_up_is_no_secret_but_the_users_value_stays_one(masks):
    reply = f'password = "k7Gq2xLp9"\nkey = "{TOKEN}"'
    masks.admit(reply)
    assert masks.hide(reply) == reply.replace(TOKEN, Masks("salt").hide(TOKEN))
