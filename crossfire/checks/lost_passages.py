"""The passages of a text that its revision has dropped, cut off, or replaced by something unrelated."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crossfire.checks.kinship import Kinship
from crossfire.checks.statements import Statement, letters_in, statements

_FEW_WORDS = 45  # letters
# A list item, a row, an aside in brackets and a full sentence are content; a heading or a salutation is a label.
_NO_LABEL = re.compile(r"^(?:[-*+] |\d+[.)] |\||[*_]*+[(\[<{（【])|[,;\t]\S|[.。…][\W_]*+$")
_ENDS_IN_A_STOP = re.compile(r"(?<!\.)[.!?。！？][\W_]{0,4}$")
_BREAKS_OFF = re.compile(r"(?:[^\W_]|[,，、…-]|\.\.\.\]?)$")


class Passage(NamedTuple):
    start: int
    end: int
    text: str


def lost_passages(old: str, new: str) -> list[Passage]:
    """In reading order, with neighbours joined. What was reworded, split, joined or moved is not lost."""
    before, after = statements(old), statements(new)
    kinship = Kinship(before, after)
    kept = kinship.kept.union(_reworded_labels(old, before, after, kinship))
    kept.difference_update(_broken_off(before, after, kinship))

    spans: list[tuple[int, int]] = []
    for position, statement in enumerate(before):
        if position in kept:
            continue
        start = statement.start
        if position and position - 1 not in kept:
            start = spans.pop()[0]
        spans.append((start, statement.end))
    return [Passage(start, end, old[start:end]) for start, end in spans]


def _reworded_labels(
    old: str, before: Sequence[Statement], after: Sequence[Statement], kinship: Kinship
) -> Iterator[int]:
    """A heading or salutation has too few words to be recognized by them, so its place must do."""
    if not kinship.kept:
        return
    for run, previous, following in kinship.unmatched_runs():
        if len(run) > 2 or following - previous - 1 < len(run):
            continue
        for position, heir in zip(run, range(following - len(run), following), strict=True):
            is_label = _is_label(before[position]) and _fills_its_line(old, before[position])
            if is_label and _is_label(after[heir]) and kinship.is_added(heir):
                yield position


def _is_label(statement: Statement) -> bool:
    return sum(map(letters_in, statement.words)) <= _FEW_WORDS and not _NO_LABEL.search(statement.text)


def _fills_its_line(text: str, statement: Statement) -> bool:
    left = text[max(0, statement.start - 20) : statement.start].rstrip(" \t")
    right = text[statement.end : statement.end + 20].lstrip(" \t")
    return left[-1:] in "\r\n" and right[:1] in "\r\n"


def _broken_off(before: Sequence[Statement], after: Sequence[Statement], kinship: Kinship) -> Iterator[int]:
    """Statements of which only the start is left, with no stop after it."""
    for position in kinship.kept:
        heir = max(kinship.heirs[position])
        was, now = before[position], after[heir]
        if was.words == now.words:
            continue
        is_the_end = heir == len(after) - 1
        lost_its_stop = _ENDS_IN_A_STOP.search(was.text) and _BREAKS_OFF.search(now.text)
        if not lost_its_stop and not (is_the_end and not _ENDS_IN_A_STOP.search(now.text)):
            continue
        whole = " ".join(was.words)
        ending = " ".join(now.words[-3:])
        goes_on = not is_the_end and f"{ending} {after[heir + 1].words[0]}" in whole
        if ending in whole and not whole.endswith(ending) and not goes_on and kinship.unclaimed_share(position) > 0:
            yield position
