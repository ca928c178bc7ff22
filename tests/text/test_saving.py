import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossfire.text.decoding import decode
from crossfire.text.saving import encode_like, saved_as

LINES = st.lists(st.tuples(st.sampled_from(["Le café.", "Zoë", "b"]), st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"])))


def edited(data, old="", new=""):
    decoded = decode(data)
    return encode_like(saved_as(decoded), decoded.plain, decoded.plain.replace(old, new).strip("\n") + "\n")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(LINES, st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"]), st.sampled_from(["", "\n\n", "\x1a"]))
def test_nothing_but_the_edit_changes(lines, encoding, ending):
    text = "\ufeff" + "".join(line + end for line, end in lines) + "The end" + ending
    assert edited(text.encode(encoding), "Zoë", "Chloë") == (text.replace("Zoë", "Chloë").encode(encoding), None)


def test_a_new_line_gets_the_most_common_end():
    assert edited(b"a\r\nb\nc\r\n", "b", "b\nnew")[0] == b"a\r\nb\nnew\r\nc\r\n"


def test_a_code_page_is_kept_unless_it_lacks_a_new_character():
    text = "Die Brücke über den Fluß ist schön.\r\n"
    assert edited(text.encode("cp1252"), "schön", "größer") == (text.replace("schön", "größer").encode("cp1252"), None)
    data, warning = edited(text.encode("cp1252"), "schön", "≥ schön")
    assert data == text.replace("schön", "≥ schön").encode()
    assert warning == "The result is saved as UTF-8, since cp1252, the encoding of the original, has no '≥'."


@pytest.mark.parametrize("first", ["Le café de l'été a déjà fermé.", "Le café.", "Łódź już czekała \ufffd."])
def test_a_stray_byte_garbles_no_accent_and_is_not_lost(first):
    data = f"{first}\nThe fee is ".encode() + b"\xa3950.\nPay by Friday.\n"
    assert edited(data, "The fee", "Our fee")[0] == f"{first}\nOur fee is £950.\nPay by Friday.\n".encode()
