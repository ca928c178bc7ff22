"""Tells a revised text from a reply that only describes changes: a diff, or a list of replacements."""

import re
from collections.abc import Sequence

from crossfire.edits.dialects import foreign_dialect
from crossfire.edits.matching import plain
from crossfire.text.fences import fences

_HUNK = re.compile(r"^(?:@@ -\d.*@@|\*\*\* Begin Patch)", re.MULTILINE)
_SUBSTITUTION = re.compile(
    r"""(?:["`]([^"`\n]{2,300}+)["`]|'([^'\n]{2,300}+)')[*,]*+ ?(?:with|to|by|becomes|should (?:be|read)|[-=]+>|→)"""
    r"""[ :*]*+["'`]|^[^\w\n]*+s/([^/\n]{2,300}+)/[^/\n]*+/"""
    r"""|"(?:search|find|old\w*|original|before)": ?"([^"\n]{2,300}+)"""
    r"|^[^\w\n]*+(?:search|find|old|original|before)\W{0,3}:\W{0,9}+([^\n]{2,300}?)[^\w\n]{0,9}+\n\W{0,20}+"
    r"(?:replace|new|revised|after|correct)",
    re.IGNORECASE | re.MULTILINE,
)
_MARKUP = re.compile(r"</?\w[^<>\n]{0,40}>|^[^\w\n<]++", re.MULTILINE)
_MOST_LOOKED_UP = 200  # passages of a reply, in the texts
_MOST_BLOCKS = 20  # that are compared with the texts
BRIEF = 300  # characters; so much may be said beside an edit without being a text


def word_triples(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"[^\W\u2e80-\ud7ff]+|\w", text.lower())
    return set(zip(words, words[1:], words[2:], strict=False))


def described_changes(reply: str, in_view: Sequence[str]) -> str | None:
    """What gives the reply away as a diff or a list of changes to one of the texts."""
    texts, blocks, size = "\n\n".join(in_view), list(fences(reply)), min(map(len, in_view))
    # A text that holds diffs or corrections itself has them in its next version too.
    could_replace = len(reply) * 2 > size
    if could_replace and _HUNK.search(texts):
        return None
    edges = [0, *(edge for block in blocks for edge in (block.start, block.end)), len(reply)]
    outside = "\n".join(reply[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    hunk = _HUNK.search(outside)
    if hunk:
        return f"`{hunk[0][:80]}`"
    own = word_triples(outside)
    if any(len(had & own) * 2 > len(had) for had in map(word_triples, in_view)):
        return None
    is_slight = len(outside.strip()) < BRIEF or len(outside) * 4 < size
    blocks = blocks[:_MOST_BLOCKS]
    for block in blocks:
        is_diff = reply.startswith(("diff", "patch"), block.start + 3) or _HUNK.search(block.body)
        removed = "\n".join(line for line in block.body.split("\n") if line.startswith("-") and len(line) > 10)
        if is_diff and block.body not in texts and (is_slight or _quotes(removed, texts)):
            return "a diff"
    for part in [outside, *(block.body for block in blocks)] if is_slight else []:
        found = foreign_dialect("text.md", texts, part)
        if found and ("<<<<<" in part or "SEARCH" in part or _quotes(part, texts)):
            return found.partition(", not a line of the file")[0]
    return _list_of_changes(plain(reply), plain(texts), could_replace=could_replace)


def _quotes(part: str, texts: str) -> bool:
    lines = [line for line in map(str.strip, _MARKUP.sub("\n", part).split("\n")) if len(line) > 3]
    return any(line in texts for line in lines[:_MOST_LOOKED_UP])


def _list_of_changes(reply: str, texts: str, *, could_replace: bool) -> str | None:
    """As in: Replace "nine" with "ten"."""
    if could_replace and _SUBSTITUTION.search(texts):
        return None
    found = list(_SUBSTITUTION.finditer(reply))
    real = [each for each in found[:_MOST_LOOKED_UP] if each[each.lastindex or 0] in texts and each[0] not in texts]
    count = len(real) + len(found[_MOST_LOOKED_UP:])
    return f"`{real[0][0].strip()[:80]}`" if real and len(reply) < BRIEF * (count + 1) else None
