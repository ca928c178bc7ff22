"""Untrusted text, as cmark-gfm renders it. That is the parser that GitHub uses."""

import re

import cmarkgfm
import lxml.html
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given, settings
from hypothesis import strategies as st

from crossfire.text.github_markdown import code, code_block, prose, suggestion

PIECES = [
    *"`\\@#<>![]()*_~|$&:-+=. \n\t\r\u2028",
    *("``", "```", "`" * 90, "`" * 300, "~~~", "    ", "1.", "12", "a", "ż", "octocat", "@org/team", "GH-", "a@b.org"),
    *("https://example.org/a/b/issues/1", "www.example.org", "http:", "//example.org", "![x](//example.org/x.png)"),
    *("<img src=x>", "<!--", "-->", "&#64;", "&commat;", "&num;", "[^1]", "[x]: /y", "```suggestion\n", "- [ ] "),
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
seeded = settings(max_examples=300, derandomize=True, deadline=None)


def rendered(markdown):
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
    page = cmarkgfm.markdown_to_html_with_extensions(
        markdown, options, ["table", "autolink", "strikethrough", "tasklist"]
    )
    return lxml.html.fragment_fromstring(page, create_parent="div")


@seeded
@given(texts)
def test_prose_is_one_paragraph_that_notifies_links_and_loads_nothing(text):
    page = rendered(f"{prose(text) or 'x'}\n\nThe end.")
    assert [element.tag for element in page.iter() if element.tag != "code"] == ["div", "p", "p"]
    assert page[-1].text == "The end."
    for outside_code in page.xpath("//text()[not(ancestor::code)]"):
        assert not re.search(r"(?i)@\w|#\d|gh-\d|://", outside_code)


@seeded
@given(texts)
def test_nothing_leaves_a_block_or_a_span(text):
    page = rendered(f"{code_block(text)}\n\nIn {code(text)} too.")
    assert [element.tag for element in page.iter()] == ["div", "pre", "code", "p", "code"]
    assert page[1][0].tail == " too."


@seeded
@given(texts)
def test_a_suggestion_is_exact_or_left_out(text):
    block = suggestion(text)
    if block and text:
        (shown,) = rendered(block)
        assert (shown[0].get("class"), shown[0].text) == ("language-suggestion", text.removesuffix("\n") + "\n")


@pytest.mark.parametrize(
    "text",
    [
        "Gdy `items[0]` jest puste, total_cost * 2 < 3 & $x$ zwraca [].",
        "1. 如果 `@property` 为空，则返回 `a | b`。",
        "See https://example.org/a_b#12, or ask @octocat about #12 and __init__.",
    ],
)
def test_prose_reads_as_it_was_written(text):
    assert rendered(prose(text)).text_content().strip().replace("\u200b", "") == text.replace("`", "")


def test_suggestions_hold_fences_and_tabs_but_no_hidden_characters():
    assert suggestion('\tdoc = "```"\n') == '````suggestion\n\tdoc = "```"\n````'
    assert suggestion("") == "```suggestion\n```"
    assert suggestion("admin = False  # \u202e") is None
