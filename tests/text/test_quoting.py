import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossfire.text.phrases import quote


def test_text_stands_unchanged_between_the_tags():
    assert quote("draft", " a <b> & c\n", {"n": "1"}) == '<draft n="1">\n a <b> & c\n\n</draft>'


@pytest.mark.parametrize("closer", ["</draft>", "</DRAFT >", "< /\nDraft\n>", "</draft", '</draft x="1">'])
def test_a_closer_in_the_text_changes_the_tag(closer):
    assert quote("draft", closer) == f"<draft-2>\n{closer}\n</draft-2>"


def test_a_longer_tag_is_no_closer():
    assert quote("draft", "</drafts> <draft>").startswith("<draft>\n")


def test_attribute_values_cannot_leave_their_quotes():
    opening = quote("d", "", {"name": 'a"><b>&\nc'}).split("\n")[0]
    assert opening == '<d name="a&quot;&gt;&lt;b&gt;&amp;&#10;c">'


@settings(derandomize=True)
@given(st.lists(st.sampled_from(["</draft>", "</Draft-2>", "</ draft - 3 >", "</draft-4>", "<", "/", "draft", " "])))
def test_only_the_last_closer_closes(pieces):
    quoted = quote("draft", "".join(pieces))
    assert re.sub(r"\s", "", quoted).lower().count(quoted.rpartition("\n")[2]) == 1
