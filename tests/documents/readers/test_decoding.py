import codecs
import random
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crossfire.domain.errors import UsageError
from crossfire.text.decoding import SNIFF_BYTES, decode, looks_binary, unix_lines
from tests.documents.readers.samples import Read, write

seeded = settings(derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck))
TEXT = st.text(st.characters(categories=["L", "N", "P", "Zs", "Sm", "Sc"]))


@seeded
@given(TEXT, st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]))
def test_marked_unicode_reads_and_writes_back(text, encoding):
    data = f"\ufeff{text}".encode(encoding)
    decoded = decode(data)
    assert (decoded.text, decoded.encoding, decoded.is_guess) == (text, encoding, False)
    assert decoded.encode(text) == data


@seeded
@given(TEXT, st.sampled_from(["utf-8", "utf-16-le", "utf-16-be"]))
def test_unmarked_unicode_is_recognized(text, encoding):
    text = f"Notes on {text}\r\n"
    assert decode(text.encode(encoding))[:3] == (text, encoding, b"")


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
        ("cp1252", "The café’s “naïve” menu costs £12."),
        ("cp1252", "It’s fine."),
        ("cp1252", "Die Brücke über den Fluß ist schön, sagt Herr Müller später."),
        ("iso8859-2", "Wczoraj pojechaliśmy nad jezioro, gdzie łódź już czekała. Było gorąco i późno."),
        ("cp866", "Вчера мы поехали на озеро, где нас уже ждала лодка. Было жарко и поздно."),
        ("cp1255", "אתמול נסענו לאגם, ושם כבר חיכתה לנו הסירה. היה חם מאוד."),
        ("cp1256", "ذهبنا أمس إلى البحيرة، وكان القارب في انتظارنا. كان الجو حارا."),
        ("cp874", "เมื่อวานเราไปที่ทะเลสาบ และเรือก็รอเราอยู่แล้ว อากาศร้อนมาก"),
        ("euc_jis_2004", "昨日は湖へ行きました。そこではもう船が待っていて、とても暑い一日でした。"),
        ("big5hkscs", "昨天我們去了湖邊，船已經在那裡等著我們了。天氣很熱，大家都很高興。"),
        ("cp949", "어제 우리는 호수에 갔는데, 배가 이미 기다리고 있었습니다. 날씨가 더웠습니다."),
    ],
)
def test_a_code_page_is_read_named_as_a_guess_and_written_back(encoding, text):
    data = text.encode(encoding)
    read = Read(write("old.txt", data))
    assert read.text == text
    assert f"read as {encoding}, a guess" in read.warnings[0]
    assert decode(data).encode(text) == data


def test_a_code_page_is_found_late_in_a_long_file():
    text = "Plain words.\n" * 30_000 + "Le café est fermé.\n"
    assert decode(text.encode("cp1252")).text == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["Вчера мы поехали на озеро.\n", "昨天我们去了湖边，一起看船。\n", "Hello.\n"])
def test_unmarked_utf16_in_any_script(text, encoding):
    assert decode(text.encode(encoding)).text == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("shift", range(4))
def test_a_character_may_straddle_the_end_of_the_first_look(encoding, shift):
    text = "Sea" + "." * shift + " and 🌊🌊🌊🌊" * SNIFF_BYTES
    read = Read(write("sea.txt", text.encode(encoding)))
    assert (read.text, read.warnings) == (text, [])


@pytest.mark.parametrize("data", [b"", b"Plain.\n", b"\x1b[31mRed.\n", b"Old.\r\n\x1a", b"Done\a 9%\b\b10%\n"])
def test_ascii_is_written_back_as_utf8(data):
    assert decode(data).encode("é") == "é".encode()


def test_plain_ascii_does_not_load_chardet():
    code = "import sys; from crossfire.text.decoding import decode; decode(b'a = 1'); print('chardet' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_stray_byte_does_not_spoil_the_rest_of_utf8():
    read = Read(write("mixed.txt", "“Zoë” and ".encode() + "José".encode("cp1252")))
    assert read.text == "“Zoë” and José"
    assert "not valid utf-8" in read.warnings[0]


def test_a_binary_that_starts_as_text_is_refused():
    with pytest.raises(UsageError, match="is not text"):
        Read(write("installer.sh", b"echo unpacking\n" * 1000 + random.Random(0).randbytes(50_000)))


def test_noise_is_binary_and_a_coloured_log_is_not():
    assert all(looks_binary(random.Random(seed).randbytes(2000)) for seed in range(100))
    assert looks_binary(bytes(100))
    assert not looks_binary(b"\x1b[31mfailed\x1b[0m\n\x0c" * 20)
