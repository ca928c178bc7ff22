"""A change as a reviewer needs it: a unified diff whose hunks reach as far as the functions that they lie in."""

import re

from crossfire.context.outline import Enclosures
from crossfire.domain.change import ChangedFile, Hunk
from crossfire.edits.git_diffs import read_patch
from crossfire.text.differences import gaps

AROUND = 3  # lines on each side, at the least
_HEADER_ALONE = re.compile(r"^--- .*\n\+\+\+ .*(?:\n(?=--- )|\Z)", re.MULTILINE)


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def changed_lines(before: str, after: str) -> Hunk:
    """The whole file as one hunk."""
    old, new = lines_of(before), lines_of(after)
    lines = []
    shown = 0
    for first, last, start, end in [*gaps(old, new), (len(old), len(old), len(new), len(new))]:
        lines += [f" {line}" for line in old[shown:first]]
        lines += [*(f"-{line}" for line in old[first:last]), *(f"+{line}" for line in new[start:end])]
        shown = last
    return Hunk(1, 1, tuple(lines))


def in_functions(path: str, whole: Hunk) -> list[Hunk]:
    """The parts of a whole file's hunk that hold its changes, each with the function around it."""
    enclosures = Enclosures(path, "".join(f"{line[1:]}\n" for line in whole.lines if line[0] != "-"))
    numbers: list[tuple[int, int]] = []  # for each line of the hunk, its old and its new number
    places: list[int] = []  # for each new line, its place in the hunk
    old, new = 1, 1
    for place, line in enumerate(whole.lines):
        numbers.append((old, new))
        if line[0] != "+":
            old += 1
        if line[0] != "-":
            places.append(place)
            new += 1
    spans: list[list[int]] = []
    for place, line in enumerate(whole.lines):
        if line[0] == " ":
            continue
        start, end = max(0, place - AROUND), min(len(whole.lines), place + AROUND + 1)
        is_edge = not (
            0 < place < len(whole.lines) - 1 and whole.lines[place - 1][0] == line[0] == whole.lines[place + 1][0]
        )
        if places and is_edge:
            number = numbers[place][1]
            if line[0] == "-":  # a removed line belongs with the one above it
                number = max(1, number - 1)
            first, last = enclosures.of(number, number)
            start, end = min(start, places[first - 1]), max(end, places[last - 1] + 1)
        while spans and start <= spans[-1][1]:
            earlier = spans.pop()
            start, end = min(start, earlier[0]), max(end, earlier[1])
        spans.append([start, end])
    return [Hunk(*numbers[start], whole.lines[start:end]) for start, end in spans]


def narrowed(hunk: Hunk, around: int) -> list[Hunk]:
    """With at most so many unchanged lines on each side of a change."""
    spans: list[list[int]] = []
    for place in (place for place, line in enumerate(hunk.lines) if line[0] != " "):
        if spans and place - around <= spans[-1][1]:
            spans[-1][1] = place + around + 1
        else:
            spans.append([max(0, place - around), place + around + 1])
    return [hunk.part(start, end) for start, end in spans]


def diff_in_functions(path: str, before: str | None, after: str | None, remark: str = "") -> str:
    """None stands for a file that does not exist."""
    head = f"--- {'/dev/null' if before is None else path}\n+++ {'/dev/null' if after is None else path}"
    if remark:
        head += f"\t{remark}"  # where `diff` puts a time
    hunks = in_functions(path, changed_lines(before or "", after or ""))
    return "\n".join([head, *map(str, hunks)])


def files_in(diff: str) -> tuple[ChangedFile, ...]:
    """Reads back what `diff_in_functions` wrote. A file with no lines is left out."""
    try:
        patches = read_patch(_HEADER_ALONE.sub("", diff))
    except ValueError:  # a file's own lines look like a header
        return ()
    return tuple(ChangedFile(path=patch.new or patch.old or "", hunks=tuple(patch.hunks)) for patch in patches)
