"""What changed between two texts, by line and then by word, in a bounded number of steps."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from itertools import accumulate

from crossfire.text.phrases import counted
from crossfire.views.html.parts import Html, join, note, tag

EFFORT = 2_000_000  # comparisons
CONTEXT = 2  # lines
LEAST_LIKENESS = 0.4  # below it, the words that two passages share are chance


@dataclass
class _Allowance:
    left: int
    ran_out: bool = False


class _Matcher(SequenceMatcher[str]):
    """difflib can take cubic time. Past its allowance this one finds no more matches: still true, but coarser."""

    b2j: dict[str, list[int]]

    def __init__(self, old: Sequence[str], new: Sequence[str], allowance: _Allowance) -> None:
        super().__init__(None, old, new)
        self._allowance = allowance
        self._steps_up_to = [0, *accumulate(1 + len(self.b2j.get(item, ())) for item in old)]

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        steps = self._steps_up_to[-1 if ahi is None else ahi] - self._steps_up_to[alo]
        if steps > self._allowance.left:
            self._allowance.ran_out = True
            return Match(alo, blo, 0)
        self._allowance.left -= steps
        return super().find_longest_match(alo, ahi, blo, bhi)


def changes(before: str, after: str, *, effort: int = EFFORT) -> Html:
    old, new, allowance = before.rstrip().split("\n"), after.rstrip().split("\n"), _Allowance(effort)
    if old == new:
        return note("Nothing changed.")
    rows: list[Html] = []
    for kind, old_from, old_to, new_from, new_to in _Matcher(old, new, allowance).get_opcodes():
        if kind == "equal":
            head, tail = CONTEXT if rows else 0, 0 if (old_to, new_to) == (len(old), len(new)) else CONTEXT
            rows += _unchanged(old[old_from:old_to], head, tail)
        else:
            rows += _changed(old[old_from:old_to], new[new_from:new_to], allowance)
    coarse = allowance.ran_out and "The texts are long, so some parts are shown as replaced whole."
    return join(tag("div", *rows, class_="diff"), note(coarse or None))


def patch(text: str) -> Html:
    """A unified diff, coloured, which can be copied as it is."""
    kinds = {"+": "added", "-": "removed", "@": "skipped"}
    lines = [
        tag("span", line, "\n", class_="file" if line.startswith(("diff ", "+++ ", "--- ")) else kinds.get(line[:1]))
        for line in text.removesuffix("\n").split("\n")
    ]
    return tag("pre", *lines, class_="patch")


def _unchanged(lines: Sequence[str], head: int, tail: int) -> Iterator[Html]:
    hidden = len(lines) - head - tail
    if hidden < 2:
        yield from (tag("div", line) for line in lines)
        return
    yield from (tag("div", line) for line in lines[:head])
    yield tag("div", counted(hidden, "unchanged line"), class_="skipped")
    yield from (tag("div", line) for line in lines[head + hidden :])


def _changed(old: Sequence[str], new: Sequence[str], allowance: _Allowance) -> Iterator[Html]:
    removed, added = (re.findall(r"\s*\S+|\s+", "\n".join(lines)) for lines in (old, new))
    matcher = _Matcher(removed, added, allowance)
    parts = matcher.get_opcodes() if matcher.ratio() >= LEAST_LIKENESS else [("equal", 0, len(removed), 0, len(added))]
    if old:
        yield tag("del", *(_marked(kind, removed[start:end]) for kind, start, end, _, _ in parts), class_="removed")
    if new:
        yield tag("ins", *(_marked(kind, added[start:end]) for kind, _, _, start, end in parts), class_="added")


def _marked(kind: str, words: Sequence[str]) -> Html:
    text = "".join(words)
    if kind == "equal" or not text.strip():
        return join(text)
    return join(text.removesuffix(text.lstrip()), tag("mark", text.lstrip()))
