"""The passages in which two texts differ, and the places at which a long one is best cut into sections."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from crossfire.text.compression.passages import SENTENCE_END
from crossfire.text.fences import fences
from crossfire.text.tokens import cautious_count

Gap = tuple[int, int, int, int]  # from and to in the old sequence, then in the new

# A line end inside a wrapped sentence is no break.
_BREAK = re.compile(rf"{SENTENCE_END}|\n\s*\n|\n(?=[ \t]*+(?:[|#>*+`-]|\d+[.)] ))|\n(?<=[^\w,\r]\n)(?![a-z])")
_DEEPEST = 8  # times that a gap is searched for anchors of its own

_HEADING = re.compile(
    r"^(?:(#{1,6}) |(?=\S[^\n]{0,100}+\n(?:={3,}|-{3,})\r?$)|(?:Chapter|CHAPTER) \w+\b)", re.MULTILINE
)
_TABLE = re.compile(r"(?:^[ \t]*+\|.*+\n?){2,}+", re.MULTILINE)
_LESSER_CUTS = tuple(map(re.compile, (r"\n(?:[ \t\r]*+\n)++", SENTENCE_END, r"\n", r"\s+")))
_FILL = 0.85  # of a section's limit is aimed at, which leaves room to reach a good cut
_LEEWAY = 0.3  # of the size aimed at


def changed_passages(before: str, after: str) -> list[tuple[str, str]]:
    """Old and new, in reading order and in whole sentences. One that only comes or goes has a neighbour with it."""
    old, new = sentences(before), sentences(after)
    widened: list[Gap] = []
    for a, b, c, d in gaps(old, new):
        if "".join(old[a:b]).strip() in ("", now := "".join(new[c:d]).strip()) or not now:
            if a and c and (a == b or c == d or b == len(old)):
                a, c = a - 1, c - 1
            elif b < len(old) and d < len(new):
                b, d = b + 1, d + 1
        if widened and (a < widened[-1][1] or c < widened[-1][3]):
            a, _, c, _ = widened.pop()
        widened.append((a, b, c, d))
    return [_trimmed("".join(old[a:b]), "".join(new[c:d])) for a, b, c, d in widened]


def _trimmed(old: str, new: str) -> tuple[str, str]:
    ends_alike = old[len(old.rstrip()) :] == new[len(new.rstrip()) :]
    return (old.rstrip(), new.rstrip()) if ends_alike else (old, new)


def sentences(text: str) -> list[str]:
    """Each with the space after it, so that together they are the text."""
    cuts = [0, *(found.end() for found in _BREAK.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if start < end]


def gaps(old: Sequence[str], new: Sequence[str]) -> list[Gap]:
    """Where the sequences differ, in order. A patience diff, since difflib can take cubic time."""
    return list(_gaps(old, new, (0, len(old), 0, len(new)), _DEEPEST))


def _gaps(old: Sequence[str], new: Sequence[str], within: Gap, depth: int) -> Iterator[Gap]:
    a, b, c, d = within
    while a < b and c < d and old[a] == new[c]:
        a, c = a + 1, c + 1
    while a < b and c < d and old[b - 1] == new[d - 1]:
        b, d = b - 1, d - 1
    if a == b and c == d:
        return
    anchors = _anchors(old, new, (a, b, c, d)) if depth and a < b and c < d else []
    if not anchors:
        yield from _in_step(old, new, (a, b, c, d))
        return
    for (x, y), (next_x, next_y) in pairwise([(a - 1, c - 1), *anchors, (b, d)]):
        yield from _gaps(old, new, (x + 1, next_x, y + 1, next_y), depth - 1)


def _anchors(old: Sequence[str], new: Sequence[str], within: Gap) -> list[tuple[int, int]]:
    """The longest run of items that occur once on each side, and in the same order."""
    a, b, c, d = within
    in_old, in_new = Counter(old[a:b]), Counter(new[c:d])
    places = {new[y]: y for y in range(c, d) if in_new[new[y]] == 1 == in_old[new[y]]}
    pairs = [(x, places[old[x]]) for x in range(a, b) if old[x] in places]
    ends: list[int] = []  # the lowest place in `new` at which a run of each length ends
    lengths = []
    for _, y in pairs:
        lengths.append(length := bisect_left(ends, y))
        ends[length : length + 1] = [y]
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def _in_step(old: Sequence[str], new: Sequence[str], within: Gap) -> Iterator[Gap]:
    """For repetitive text: after each difference, goes on from the nearest item that both sides have."""
    a, b, c, d = within
    while a < b or c < d:
        if a < b and c < d and old[a] == new[c]:
            a, c = a + 1, c + 1
            continue
        x, y = _next_shared(old, new, (a, b, c, d))
        yield a, x, c, y
        a, c = x, y


def _next_shared(old: Sequence[str], new: Sequence[str], within: Gap) -> tuple[int, int]:
    a, b, c, d = within
    if b - a == d - c > 1 and old[a + 1] == new[c + 1]:
        return a + 1, c + 1
    in_old: dict[str, int] = {}
    in_new: dict[str, int] = {}
    for step in range(max(b - a, d - c)):
        x, y = a + step, c + step
        if x < b and in_old.setdefault(old[x], x) == x and old[x] in in_new:
            return x, in_new[old[x]]
        if y < d and in_new.setdefault(new[y], y) == y and new[y] in in_old:
            return in_old[new[y]], y
    return b, d


def section_starts(text: str, most_tokens: int) -> list[int]:
    """Offsets, the first 0, of sections of about equal size. A section has one character at least."""
    starts, left = [0], cautious_count(text)
    if left <= most_tokens:
        return starts
    cuts = _cuts(text)
    while (limit := _reach(text, start := starts[-1], most_tokens)) < len(text):
        count = max(2, math.ceil(left / max(1, most_tokens * _FILL)))
        ideal = min(limit, _reach(text, start, left // count))
        cut = _best_cut(cuts, start, ideal, limit)
        while cut > start + 1 and cautious_count(text[start:cut]) > most_tokens:  # a count can fall as a text grows
            cut = _best_cut(cuts, start, min(ideal, cut - 1), cut - 1)
        starts.append(cut)
        left = max(left - cautious_count(text[start:cut]) + 1, most_tokens)
    return starts


def _reach(text: str, start: int, tokens: int) -> int:
    """How far a section from `start` can go."""
    size = max(1, tokens) * 4
    while cautious_count(text[start : start + size]) <= tokens:
        if start + size >= len(text):
            return len(text)
        size *= 2
    ends = range(start + 1, min(len(text), start + size) + 1)
    return start + max(1, bisect_right(ends, tokens, key=lambda end: cautious_count(text[start:end])))


def _cuts(text: str) -> tuple[list[list[int]], list[list[int]]]:
    """The offsets of each kind, the best kind first: those in the open, and those inside a fence or table."""
    closed = bytearray(len(text) + 1)
    for start, end in [*((f.start, f.end) for f in fences(text)), *(t.span() for t in _TABLE.finditer(text))]:
        closed[start + 1 : end] = b"\1" * (end - start - 1)
    headings = [(found.start(), len(found[1] or "#")) for found in _HEADING.finditer(text)]
    for at, _ in headings:  # a heading stays with what follows it
        line_end = text.find("\n", at) % (len(text) + 1)
        end = line_end + len(gap := text[line_end : line_end + 20]) - len(gap.lstrip()) + 1
        closed[at + 1 : end] = b"\1" * (end - at - 1)
    paragraphs, stops, lines, words = ([found.end() for found in cut.finditer(text)] for cut in _LESSER_CUTS)
    ranked = [[at for at, level in headings if level <= most] for most in (1, 2, 6)] + [paragraphs, stops, lines, words]
    return [[at for at in kind if not closed[at]] for kind in ranked], [paragraphs, lines, words]


def _best_cut(cuts: tuple[list[list[int]], list[list[int]]], start: int, ideal: int, limit: int) -> int:
    in_the_open, anywhere = cuts
    leeway = int((ideal - start) * _LEEWAY)
    near, far = (ideal - leeway, min(limit, ideal + leeway)), (start + max(1, leeway // 3), limit)
    for kinds, (low, high) in ((in_the_open[:-2], near), (in_the_open[:-2], far), (in_the_open, far), (anywhere, near)):
        for kind in kinds:
            if inside := kind[bisect_left(kind, low) : bisect_right(kind, high)]:
                return min(inside, key=lambda at: abs(at - ideal))
    return ideal
