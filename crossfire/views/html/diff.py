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
    old, new = _lines_of(before), _lines_of(after)
    if old == new:
        return note("Nothing changed.")
    rows: list[Html] = []
    shown = 0
    for old_start, old_end, new_start, new_end in _joined(gaps(old, new), old):
        rows += _unchanged(old[shown:old_start], CONTEXT if rows else 0, CONTEXT)
        removed, added = old[old_start:old_end], new[new_start:new_end]
        for runs in _paragraphs("\n".join(removed), "\n".join(added)):
            rows += _changed(runs, has_old=bool(removed), has_new=bool(added))
        shown = old_end
    return tag("div", *rows, *_unchanged(old[shown:], CONTEXT, 0), class_="diff")


def _lines_of(text: str) -> list[str]:
    return unix_lines(text).rstrip().lstrip("\n").split("\n")


def patch(text: str) -> Html:
    """A unified diff, coloured, which can be copied as it is."""
    kinds = {"+": "added", "-": "removed", "@": "skipped"}
    lines = []
    for line in text.removesuffix("\n").split("\n"):
        kind = "file" if line.startswith(("diff ", "+++ ", "--- ")) else kinds.get(line[:1])
        lines.append(tag("span", line, "\n", class_=kind))
    return tag("pre", *lines, class_="patch")


def _joined(found: Sequence[Gap], old: Sequence[str]) -> list[Gap]:
    """A blank line is like any other, so it says nothing about which paragraphs belong together."""
    joined: list[Gap] = []
    previous_end = 0
    for old_start, old_end, new_start, new_end in found:
        between = "".join(old[previous_end:old_start])
        if joined and not between.strip():
            old_start, _, new_start, _ = joined.pop()
        joined.append((old_start, old_end, new_start, new_end))
        previous_end = old_end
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
    """Keeps the start, the end or both. A text stays whole if that would save little."""
    ends_kept = [head, tail].count(True)
    if len(text) <= NEAR * (ends_kept + 1):
        return join(text)
    first = text[:NEAR].rsplit(" ", 1)[0] + " " if head else ""
    last = " " + text[-NEAR:].split(" ", 1)[-1] if tail else ""
    return join(first, tag("span", "[…]", class_="skipped"), last)


def _paragraphs(before: str, after: str) -> Iterator[list[_Run]]:
    """Runs of words, the same and changed by turns. A new list begins where both sides begin a paragraph."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    runs: list[_Run] = []
    shown = 0
    end_of_both = (len(old), len(old), len(new), len(new))
    for old_start, old_end, new_start, new_end in [*gaps(old, new), end_of_both]:
        same = "".join(old[shown:old_start])
        changed = _Run("".join(old[old_start:old_end]), "".join(new[new_start:new_end]))
        for run in (_Run(same, same), changed):
            pieces = _split_at_paragraphs(run)
            for piece in pieces[:-1]:
                yield [*runs, piece]
                runs = []
            runs.append(pieces[-1])
        shown = old_end
    yield runs


def _split_at_paragraphs(run: _Run) -> list[_Run]:
    """It stays whole if its sides differ in their number of paragraphs."""
    old, new = _NEW_PARAGRAPH.split(run.old), _NEW_PARAGRAPH.split(run.new)
    if len(old) != len(new):
        return [run]
    return [_Run(*pair) for pair in zip(old, new, strict=True)]


def _changed(runs: Sequence[_Run], *, has_old: bool, has_new: bool) -> Iterator[Html]:
    runs = [run for run in runs if run.old or run.new]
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
    """Leading space stays outside the mark."""
    words = text.lstrip()
    if not words:
        return join(text)
    return join(text.removesuffix(words), tag("mark", words))
