"""Reads each role's reply, or says why it cannot be used."""

import re

from crossfire.domain.errors import Unreadable
from crossfire.domain.reviews import Merge, Review
from crossfire.text.refusal import raise_if_refusal
from crossfire.text.replies import read_draft, read_merge
from crossfire.text.reviews import read_review

_ECHO = re.compile(r'^<(?:reviews|draft)(?:-\d+)? index="\d+">$', re.MULTILINE)


def artefact_in(reply: str) -> str:
    return _usable(read_draft(reply))


def merge_in(reply: str, drafts: tuple[str, ...]) -> Merge:
    merge = read_merge(reply)
    _usable(merge.text)
    # Small models sometimes go on with the prompt in place of answering it.
    if _ECHO.search(merge.text) and not any(map(_ECHO.search, drafts)):
        raise Unreadable("it repeated the drafts or reviews in place of giving the finished work")
    return merge


def review_in(reply: str, threshold: int, draft: str) -> Review:
    try:
        return read_review(reply, threshold=threshold, draft=draft)
    except Unreadable:
        raise_if_refusal(reply)
        raise


def _usable(text: str) -> str:
    if not text.strip():
        raise Unreadable("it held no text for the user")
    raise_if_refusal(text)
    return text
