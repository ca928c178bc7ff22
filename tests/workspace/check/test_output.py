import random

import pytest

from crossfire.workspace.check.output import LONGEST_LINE, Output, Telling


def read(raw, masked, size=4096):
    telling = Telling()
    output = Output(telling.add, folders={"/w/p/": "", "/w/p": "."}, masked=masked)
    for start in range(0, len(raw), size):
        output.add(raw[start : start + size])
    output.finish()
    return telling.digest.text(), telling.names.found()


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
    assert read(raw, masked)[0] == read(raw, masked, size=1)[0] == shown


@pytest.mark.parametrize("size", [1, 7, 64])
def test_a_value_of_short_lines_is_masked_wherever_the_reads_end(size):
    filler = "." * 150 + "\n"
    raw = f"{filler}x ab\ncd\nef y\n{filler}ab\ncd\nef".encode()
    assert read(raw, {"KEY": "ab\ncd\nef"}, size)[0] == f"{filler}x [$KEY] y\n{filler}[$KEY]"


@pytest.mark.parametrize("shift", range(8))
def test_a_value_that_the_cut_in_a_giant_line_split_is_not_shown(shift):
    half = b"\0" * (LONGEST_LINE // 2 - shift)
    shown = read(half + b"qrstuvw" * 20_000 + half, {"TOKEN": "qrstuvw"}, size=1000 + shift)[0]
    assert "[…]" in shown
    assert not set("qrstuvw") & set(shown)


def test_names_and_shortened_lines_are_masked_too():
    shown, failures = read(b"FAILED /w/p/a.py::t[made-up]\n" + b"error " + b"made-up " * 2000, {"TOKEN": "made-up"})
    assert failures.names == (("pytest", "a.py::t[[$TOKEN]]", 1),)
    assert not any(part in shown for part in ("made", "-up"))


def test_a_failure_after_binary_noise_and_a_giant_line_is_found():
    noise = random.Random(1).randbytes(100_000)
    shown = read(noise + b"x" * 3_000_000 + b"\nFAIL: test_a (t.T)\nAssertionError: 9 != 15\n" + noise, {})[0]
    assert "AssertionError: 9 != 15" in shown
    assert len(shown) <= 8000
