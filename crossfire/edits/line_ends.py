"""Gives a changed text the line ends of its original."""

import re
from collections import Counter
from difflib import SequenceMatcher

_LINE = re.compile(r"([^\r\n]*+)(\r\r\n|\r\n|\r|\n|\Z)")


def with_line_ends_of(original: str, text: str) -> str:
    """Lines that stay keep their own ends, and new ones get the original's most common."""
    old = [(line, end) for line, end in _LINE.findall(original) if end]
    counts = Counter(end for _, end in old)
    usual = counts.most_common(1)[0][0] if counts else "\n"
    if len(counts) < 2:
        return text.replace("\n", usual)
    *lines, last = text.split("\n")
    ends = [usual] * len(lines)
    for was, now, size in SequenceMatcher(None, [line for line, _ in old], lines).get_matching_blocks():
        ends[now : now + size] = [end for _, end in old[was : was + size]]
    return "".join(line + end for line, end in zip(lines, ends, strict=True)) + last
