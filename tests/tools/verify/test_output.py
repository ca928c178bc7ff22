import pytest

from crossfire.tools.verify.checker import KEPT_BYTES, clean_output


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        (b"\x1b[1;31mred\x1b[0m\x1b(B", "red"),
        (b"\x1b]0;title\x07a\x1b]8;;address\x1b\\b", "ab"),
        (b"10%\r100%\r\n\tnext\x00\x08\r\n", "100%\n\tnext"),
        (b"caf\xe9", "caf\ufffd"),
        (b"/w/p/a.py /w/p2/a.py /x/w/p/a.py '/w/p'", "a.py /w/p2/a.py /x/w/p/a.py '.'"),
        (b"1 made\x1b[0m-up, second line", "1 [$TOKEN], [$LINES]"),
    ],
)
def test_output_is_made_plain(raw, shown):
    masked = {"DEBUG": "1", "TOKEN": "made-up", "LINES": "first line\nsecond line"}
    assert clean_output(raw, folders={"/w/p/": "", "/w/p": "."}, masked=masked) == shown


def test_a_value_that_the_cut_split_is_not_shown():
    tail = b"de-up".ljust(KEPT_BYTES, b"\0") + b"end"
    assert clean_output(tail, folders={}, masked={"TOKEN": "made-up"}) == "[earlier output left out]\nend"
