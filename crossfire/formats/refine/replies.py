"""How each role's reply is read, and what it replies in a dry run."""

import json
import re

from crossfire.domain.errors import Refused, Unreadable
from crossfire.domain.results import Merge, Review
from crossfire.edits.prose import read_blocked
from crossfire.replies.control_lines import read_draft, read_merge
from crossfire.replies.refusal import raise_if_refusal
from crossfire.replies.reviews import read_review

_SIMULATED = re.compile(r"\ASimulated \w+ \S+ No model was called\.\s*")
_ECHO = re.compile(r'^<(?:reviews|draft)(?:-\d+)? index="\d+">$', re.MULTILINE)


def artefact_in(reply: str, may_block: bool = False) -> str:
    return _usable(read_draft(reply), may_block)


def merge_in(reply: str, drafts: tuple[str, ...], may_block: bool = False) -> Merge:
    merge = read_merge(reply)
    _usable(merge.text, may_block)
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


def _usable(text: str, may_block: bool) -> str:
    if not text.strip():
        raise Unreadable("it held no text for the user")
    reason, rest = read_blocked(text)
    if reason and not may_block and not rest.strip():
        raise Refused(reason)
    if not reason:  # a reason for being blocked often reads like a refusal
        raise_if_refusal(text)
    return text


# Each reply of a dry run holds a tag made from its request. No review approves, so every round runs.


def sample_brief(tag: str) -> str:
    return f"Simulated brief {tag}."


def sample_draft(tag: str, base: str = "") -> str:
    return f"Simulated draft {tag}. No model was called.{_carried_over(base)}"


def _carried_over(base: str) -> str:
    """A real text stays in its simulated revisions, so that later prompts have their real size."""
    kept = _SIMULATED.sub("", base)
    return f"\n\n{kept}" if kept else ""


def sample_review(tag: str) -> str:
    finding = {"severity": "material", "quote": "", "problem": f"Simulated finding {tag}.", "fix": ""}
    return json.dumps({"strengths": [], "findings": [finding], "verdict": "material"})


def sample_merge(tag: str, base: str = "") -> str:
    decision = {"attributions": [{"index": 0, "kept": ["everything"], "discarded": []}], "notes": ""}
    account = json.dumps({"crossfire_synthesis": decision})
    return f"{account}\nSimulated result {tag}. No model was called.{_carried_over(base)}"


def sample_ballot(tag: str, labels: list[str]) -> str:
    return json.dumps({"reason": f"Simulated ballot {tag}.", "ranking": labels})
