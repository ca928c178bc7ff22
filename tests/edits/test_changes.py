import pytest

from crossfire.edits.blocks import files_named, read_blocks
from crossfire.edits.placing import file_blocks
from crossfire.text.saving import with_line_ends_of


def group(old, new):
    return f"<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    ("info", "path", "action"),
    [
        ("python path=src/a.py", "src/a.py", "write"),
        ("path=a.py edit", "a.py", "edit"),
        ('text path="my edit notes.txt" delete', "my edit notes.txt", "delete"),
        ("text path='a b.txt'", "a b.txt", "write"),
        ("text path=a b.txt edit", "a b.txt", "edit"),
        ("python path=edit/delete.py title=x", "edit/delete.py", "write"),
        ("python classpath=a", None, "write"),
    ],
)
def test_the_first_line_names_the_file_and_the_action(info, path, action):
    [block] = read_blocks(f"Here:\n```{info}\nx\n```\nDone.")
    assert (block.path, block.action, block.body) == (path, action, "x\n")


@pytest.mark.parametrize(
    ("fence", "path", "body"),
    [
        ("````", "README.md", "```\ncode\n```\n"),
        ("~~~", "README.md", "```sh\nls\n```\n"),
        ("```", "README.md", "Run:\n\n```sh\nls\n```\n\nThen stop.\n"),
        ("```", "README.md", "Run:\n\n```\nls\n```\n\nThen stop.\n"),
        ("```", "README.md", "```python path=example.py\nx\n```\n"),
        ("```", "a.py", 'def f():\n    """\n    ```\n    f()\n    ```\n    """\n'),
        ("```", "README.md", group("```\n", "```sh\n")),
        ("```", "a.txt", "one\u2028line\x0c\n"),
    ],
)
def test_fences_within_a_file_belong_to_it(fence, path, body):
    blocks = read_blocks(f"{fence}path={path}\n{body}{fence}\n\nTry:\n```\nmake\n```\n```path=b.py\ny\n```")
    assert [(block.path, block.body) for block in blocks] == [(path, body), (None, "make\n"), ("b.py", "y\n")]


def test_a_block_in_a_list_loses_the_indentation_of_its_fence():
    assert read_blocks("1. File:\r\n   ```path=a.py\r\n   if x:\r\n       y\r\n   ```")[0].body == "if x:\n    y\n"


def test_an_unclosed_block_does_not_swallow_the_next_file():
    blocks = read_blocks("```path=a.py\nx\n```python path=b.py\ny\n```\n```path=c.py\nz")
    assert [(block.path, block.closed) for block in blocks] == [("a.py", False), ("b.py", True), ("c.py", False)]


def test_file_names_are_told_from_other_dotted_words():
    task = "In Node.js, e.g. v1.2, use os.path and r.json() as https://x.org/a.html says. Write `src/a.py`, ./b.toml."
    assert files_named(task) == ["src/a.py", "b.toml"]


def test_a_forgotten_path_is_the_one_new_file_that_the_task_names():
    blocks = read_blocks("```sh\nls\n```\n```python\n>>> f()\n```\n```py\nx = 1\n```\n```python\ny = 2\n```")
    [block] = file_blocks(blocks, "Write calc.py so that check.py passes.", lambda name: name == "check.py")
    assert (block.path, block.body) == ("calc.py", "x = 1\n")
    assert file_blocks(blocks, "Write calc.py and more.py.", lambda name: False) == []
    assert file_blocks(blocks, "Mend calc.py.", lambda name: True) == []


def test_mixed_line_ends_stay_where_they_were():
    assert with_line_ends_of("a\r\nb\nc\r\n", "a\nnew\nb\nc\n") == "a\r\nnew\r\nb\nc\r\n"


@pytest.mark.parametrize(
    ("reply", "body"),
    [
        ("```python\ncalc.py\nx = 1\n```", "x = 1\n"),
        ("```python\npath=calc.py\nx = 1\n```", "x = 1\n"),
        ("```python path=calc.py\ncalc.py\nx = 1\n```", "x = 1\n"),
        ("```text path=files.txt\nfiles.txt\n```", "files.txt\n"),
    ],
)
def test_a_files_own_name_on_its_first_line_is_not_code(reply, body):
    assert [block.body for block in file_blocks(read_blocks(reply), "Write calc.py.", lambda path: False)] == [body]
