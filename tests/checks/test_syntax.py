import pytest

from crossfire.checks.syntax import file_error
from crossfire.edits.block_syntax import block_errors
from crossfire.edits.blocks import read_blocks


@pytest.mark.parametrize(
    ("path", "text", "start"),
    [
        ("a.py", "x = 1\ndef f(:\n", "a.py, line 2: "),
        ("a.py", "return 1\n", "a.py, line 1: 'return' outside"),
        ("a.py", "x = '\0'\n", "a.py"),
        ("a.json", '{\n"a": }', "a.json, line 2: "),
        ("a.json", "[NaN]", "a.json: NaN is not JSON"),
        ("a.json", "[" * 100_000, "a.json: "),
        ("a.toml", "a = 1\nb = = 2\n", "a.toml, line 2: "),
    ],
    ids=range(7),
)
def test_errors_name_the_file_and_line(path, text, start):
    assert file_error(path, text).startswith(start)


def test_code_is_not_run_and_warnings_are_no_errors(recwarn):
    assert file_error("a.py", "raise SystemExit('\\d' is 1)\n") is None
    assert not recwarn


def test_comments_are_allowed_where_tools_allow_them():
    assert file_error("web/tsconfig.json", "// strict\n{}") is None


def test_only_new_errors_count():
    before = "x = 1\nprint 'old'\n"
    assert file_error("a.py", "y = 0\n" + before, before) is None
    assert file_error("a.py", "y = = 0\n" + before, before).startswith("a.py, line 1")


def test_loose_blocks_are_checked_but_not_transcripts_or_fragments():
    reply = "```python\n>>> f(\n```\n```python\n    return x\n```\n```c\nint (\n```\n```json\n{,}\n```"
    [error] = block_errors(read_blocks(reply)).messages
    assert error.startswith("block 4 (JSON), line 1")


@pytest.mark.parametrize(
    ("path", "sound"),
    [
        ("a.js", "// Adds.\nfunction f(x) { return g(x); }\n"),
        ("a.go", "package a\nfunc f(x int) int { return g(x) }\n"),
        ("a.rs", "// Adds.\nfn f(x: u8) -> u8 { g(x) }\n"),
        ("A.java", "class A {\n  int f(int x) { return g(x); }\n}\n"),
    ],
)
def test_a_grammar_is_trusted_only_on_a_file_that_it_could_read(path, sound):
    broken = sound.replace("g(x)", "g(x")
    assert file_error(path, broken, sound) == f"{path}, line 2: invalid syntax"
    assert file_error(path, sound.replace("g(x)", "h(x)"), sound) is None
    assert file_error(path, broken, broken.replace("g(", "h(")) is None
    assert file_error(path, broken) is None
