"""What changed between two texts, by line and then by word, with little of what stayed."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crossfire.text.decoding import unix_lines
from crossfire.text.differences import Gap, gaps
from crossfire.text.phrases import counted
from crossfire.views.html.parts import Html, join, note, tag

CONTEXT = 2  # lines
NEAR = 100  # characters that are shown of a long unchanged stretch, beside a change
LEAST_LIKENESS = 0.4  # below it, the words that two passages share are chance

_WORD = re.compile(r"\s*+(?:[\u2e80-\u9fff]|[^\s\u2e80-\u9fff]++)|\s++")  # Chinese and Japanese go by the sign
_NEW_PARAGRAPH = re.compile(r"\n\s*\n")


class _Run(NamedTuple):
    old: str
    new: str


def changes(before: str, after: str) -> Html:
    old, new = (unix_lines(text).rstrip().lstrip("\n").split("\n") for text in (before, after))
    if old == new:
        return note("Nothing changed.")
    rows: list[Html] = []
    shown = 0
    for a, b, c, d in _joined(gaps(old, new), old):
        rows += _unchanged(old[shown:a], CONTEXT if rows else 0, CONTEXT)
        for runs in _paragraphs("\n".join(old[a:b]), "\n".join(new[c:d])):
            rows += _changed(runs, has_old=a < b, has_new=c < d)
        shown = b
    return tag("div", *rows, *_unchanged(old[shown:], CONTEXT, 0), class_="diff")


def patch(text: str) -> Html:
    """A unified diff, coloured, which can be copied as it is."""
    kinds = {"+": "added", "-": "removed", "@": "skipped"}
    lines = [
        tag("span", line, "\n", class_="file" if line.startswith(("diff ", "+++ ", "--- ")) else kinds.get(line[:1]))
        for line in text.removesuffix("\n").split("\n")
    ]
    return tag("pre", *lines, class_="patch")


def _joined(found: Sequence[Gap], old: Sequence[str]) -> list[Gap]:
    """A blank line is like any other, so it says nothing about which paragraphs belong together."""
    joined: list[Gap] = []
    for a, b, c, d in found:
        if joined and not "".join(old[joined[-1][1] : a]).strip():
            a, _, c, _ = joined.pop()
        joined.append((a, b, c, d))
    return joined


def _unchanged(lines: Sequence[str], head: int, tail: int) -> Iterator[Html]:
    hidden = len(lines) - head - tail
    if hidden < 2:
        yield from (tag("div", _shortened(line, head=bool(head), tail=bool(tail))) for line in lines)
        return
    yield from (tag("div", _shortened(line, head=True, tail=False)) for line in lines[:head])
    yield tag("div", counted(hidden, "unchanged line"), class_="skipped")
    yield from (tag("div", _shortened(line, head=False, tail=True)) for line in lines[head + hidden :])


def _shortened(text: str, *, head: bool, tail: bool) -> Html:
    if len(text) <= NEAR * (head + tail + 1):
        return join(text)
    first, last = text[:NEAR].rsplit(" ", 1)[0], text[-NEAR:].split(" ", 1)[-1]
    return join(f"{first} " * head, tag("span", "[…]", class_="skipped"), f" {last}" * tail)


def _paragraphs(before: str, after: str) -> Iterator[list[_Run]]:
    """Runs of words, the same and changed by turns. A new list begins where both sides begin a paragraph."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    runs: list[_Run] = []
    shown = 0
    for a, b, c, d in [*gaps(old, new), (len(old), len(old), len(new), len(new))]:
        same = "".join(old[shown:a])
        for run in (_Run(same, same), _Run("".join(old[a:b]), "".join(new[c:d]))):
            sides = [_NEW_PARAGRAPH.split(side) for side in run]
            pieces = list(map(_Run, *sides)) if len(sides[0]) == len(sides[1]) else [run]
            for piece in pieces[:-1]:
                yield [*runs, piece]
                runs = []
            runs.append(pieces[-1])
        shown = b
    yield runs


def _changed(runs: Sequence[_Run], *, has_old: bool, has_new: bool) -> Iterator[Html]:
    runs = [run for run in runs if any(run)]
    shared = sum(len(run.old) for run in runs if run.old == run.new)
    is_alike = 2 * shared >= LEAST_LIKENESS * sum(len(run.old) + len(run.new) for run in runs)

    def side(which: int) -> Iterator[Html]:
        for at, run in enumerate(runs):
            if not is_alike:
                yield join(run[which])
            elif run.old == run.new:
                yield _shortened(run.old, head=at > 0 or len(runs) == 1, tail=at < len(runs) - 1)
            else:
                yield _marked(run[which])

    if has_old:
        yield tag("del", *side(0), class_="removed")
    if has_new:
        yield tag("ins", *side(1), class_="added")


def _marked(text: str) -> Html:
    return join(text.removesuffix(text.lstrip()), tag("mark", text.lstrip())) if text.strip() else join(text)
