import codecs
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crossfire.text.decoding import decode, looks_binary, unix_lines
from tests.tools.readers.samples import Read, write

seeded = settings(derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck))
TEXT = st.text(st.characters(categories=["L", "N", "P", "Zs", "Sm", "Sc"]))
WESTERN = ["café", "José’s", "“naïve”", "£12", "–", "Müller", "Søren", "€5", "señor", "20°C", "the", "and", "a", "½"]


@seeded
@given(TEXT, st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]))
def test_marked_unicode_reads_and_writes_back(text, encoding):
    data = f"\ufeff{text}".encode(encoding)
    decoded = decode(data)
    assert (decoded.text, decoded.encoding, decoded.in_doubt) == (text, encoding, False)
    assert decoded.encode(text) == data


@seeded
@given(TEXT, st.sampled_from(["utf-8", "utf-16-le", "utf-16-be"]))
def test_unmarked_unicode_is_recognized(text, encoding):
    text = f"Notes on {text}\r\n"
    assert decode(text.encode(encoding))[:3] == (text, encoding, b"")


@seeded
@given(st.lists(st.sampled_from(WESTERN), max_size=30).map(" ".join))
def test_western_text_is_never_taken_for_another_code_page(text):
    assert decode(text.encode("cp1252")).text == text


@seeded
@given(st.sampled_from([b"", b"Plain words. " * 9, codecs.BOM_UTF8, codecs.BOM_UTF16_LE]), st.binary())
def test_any_bytes_are_refused_or_write_back_or_are_marked_lossy(start, rest):
    data = start + rest
    if looks_binary(data):
        with pytest.raises(ValueError, match="not text"):
            decode(data)
    else:
        decoded = decode(data)
        decoded.text.encode()  # no half characters
        assert decoded.lossy or decoded.encode(decoded.text) == data


@seeded
@given(st.lists(TEXT.filter(bool)), st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]))
def test_line_ends_become_one_kind(lines, end):
    assert unix_lines(end.join(lines)) == "\n".join(lines)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Wczoraj pojechaliśmy nad jezioro, gdzie łódź już czekała. Było gorąco i późno."),
        ("cp1250", "Včera jsme přijeli k řece, kde už čekala loď. Děti měly velkou radost."),
        ("cp1254", "Dün akşam göl kıyısına gittik, çünkü hava çok sıcaktı ve ağaçlar gölge yapıyordu."),
        ("cp1251", "Вчера мы поехали на озеро, где нас уже ждала лодка. Было жарко и поздно."),
        ("koi8-r", "Вчера мы поехали на озеро, где нас уже ждала лодка. Было жарко и поздно."),
        ("cp1253", "Χθες πήγαμε στη λίμνη, όπου μας περίμενε ήδη η βάρκα. Έκανε πολλή ζέστη."),
        ("cp932", "昨日は湖へ行きました。そこではもう船が待っていて、とても暑い一日でした。"),
        ("gb18030", "昨天我们去了湖边，船已经在那里等着我们了。天气很热，大家都很高兴。"),
        ("mac-roman", "The café’s “naïve” menu is in Zürich, and José likes it."),
        ("cp850", "Die Brücke über den Fluß ist schön, sagt Herr Müller später."),
    ],
)
def test_other_code_pages_are_read_and_the_guess_is_named(encoding, text):
    read = Read(write("old.txt", text.encode(encoding)))
    assert read.text == text
    assert "a guess" in read.warnings[0]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["Вчера мы поехали на озеро.\n", "昨天我们去了湖边，一起看船。\n", "hi"])
def test_unmarked_utf16_in_any_script(text, encoding):
    assert decode(text.encode(encoding)).text == text


def test_clean_cp1252_needs_no_warning():
    read = Read(write("essay.txt", "The café’s “naïve” menu costs £12.\r\n".encode("cp1252")))
    assert (read.text, read.warnings) == ("The café’s “naïve” menu costs £12.\n", [])


def test_a_stray_byte_does_not_spoil_utf8():
    read = Read(write("mixed.txt", "“Zoë” and ".encode() + "José".encode("cp1252")))
    assert read.text == "“Zoë” and José"
    assert "not valid utf-8" in read.warnings[0]


def test_noise_is_binary_and_a_coloured_log_is_not():
    assert all(looks_binary(random.Random(seed).randbytes(2000)) for seed in range(100))
    assert looks_binary(bytes(100))
    assert not looks_binary(b"\x1b[31mfailed\x1b[0m\n\x0c" * 20)
