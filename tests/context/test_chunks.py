import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossfire.context.chunks import split, split_at_line_ends

METHODS = {
    "a.py": ("class Dock:\n{}", "    def step_{0}(self):\n        return {0}\n\n"),
    "a.rb": ("class Dock\n{}end\n", "  def step_{0}\n    {0}\n  end\n\n"),
    "a.cs": ("public class Dock\n{{\n{}}}\n", "    public int step_{0}()\n    {{\n        return {0};\n    }}\n\n"),
}


@pytest.mark.parametrize("path", METHODS)
def test_a_long_class_is_split_into_its_methods_with_or_without_a_grammar(path):
    frame, method = METHODS[path]
    chunks = split(path, frame.format("".join(map(method.format, range(20)))))
    [chunk] = [chunk for chunk in chunks if chunk.defines == ("step_7",)]
    assert chunk.text == method.format(7).rstrip()
    assert chunk.owner == "Dock"


def test_a_long_fence_in_prose_is_split_as_code():
    code = "".join(f"def step_{n}(cargo):\n    return cargo + {n}\n\n" for n in range(200))
    [chunk] = [chunk for chunk in split("a.md", f"# Steps\n\n```\n{code}```\n") if "step_7" in chunk.defines]
    assert chunk.first <= 25 < chunk.last < 50
    assert chunk.title == "# Steps"


def test_records_are_not_cut_and_keep_their_key():
    text = json.dumps({"ships": [{"id": n, "port": "Hull"} for n in range(500)]}, indent=2)
    chunks = [chunk for chunk in split("a.json", text) if '"id"' in chunk.text]
    assert len(chunks) > 5
    for chunk in chunks:
        assert chunk.text.count('"id"') == chunk.text.count('"port"')
        assert '  "ships": [' in [text[start:end] for start, end in chunk.context_lines]


PIECES = [
    "\n",
    "\r\n",
    "  ",
    "# Head\n",
    "```\n",
    "def f(x):\n",
    "class A {",
    "}",
    '"""',
    "a = 1; ",
    "One more. ",
    "灯。",
]
TEXTS = st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([1, 1, 2, 90])), max_size=30).map(
    lambda runs: "".join(piece * times for piece, times in runs)
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(["a.md", "a.py", "a.js", "a.c", "a.csv", "a"]), TEXTS)
def test_chunks_cover_the_text_once_and_in_order(path, text):
    for splitter in (split, split_at_line_ends):
        chunks = splitter(path, text)
        assert "".join("".join(chunk.text for chunk in chunks).split()) == "".join(text.split())
        assert all(before.end <= after.start for before, after in pairwise(chunks))
    lines = text.split("\n")
    assert all(chunk.text == "\n".join(lines[chunk.first - 1 : chunk.last]) for chunk in chunks)
