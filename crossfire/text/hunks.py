"""A change as a reviewer needs it: a unified diff whose hunks reach as far as the functions that they lie in."""

from dataclasses import dataclass
from difflib import SequenceMatcher

from crossfire.text.code.outline import enclosing

AROUND = 3  # lines on each side, at the least


@dataclass(frozen=True)
class Hunk:
    old_start: int  # from 1
    new_start: int
    lines: tuple[str, ...]  # each behind its " ", "-" or "+"

    def __str__(self) -> str:
        old, new = (sum(line[0] != other for line in self.lines) for other in "+-")
        return "\n".join(
            [f"@@ -{self.old_start - (not old)},{old} +{self.new_start - (not new)},{new} @@", *self.lines]
        )


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def changed_lines(before: str, after: str) -> Hunk:
    """The whole file as one hunk."""
    old, new, lines = lines_of(before), lines_of(after), []
    for change, first, last, start, end in SequenceMatcher(None, old, new).get_opcodes():
        if change == "equal":
            lines += [f" {line}" for line in new[start:end]]
        else:
            lines += [*(f"-{line}" for line in old[first:last]), *(f"+{line}" for line in new[start:end])]
    return Hunk(1, 1, tuple(lines))


def in_functions(path: str, whole: Hunk) -> list[Hunk]:
    """The parts of a whole file's hunk that hold its changes, each with the function around it."""
    after = "".join(f"{line[1:]}\n" for line in whole.lines if line[0] != "-")
    old, new, numbers, places = 1, 1, [], []  # by place: both lines' numbers; by new line: its place
    for place, line in enumerate(whole.lines):
        numbers.append((old, new))
        places += [place] * (line[0] != "-")
        old, new = old + (line[0] != "+"), new + (line[0] != "-")
    spans: list[list[int]] = []
    for place, line in enumerate(whole.lines):
        if line[0] == " ":
            continue
        start, end = max(0, place - AROUND), min(len(whole.lines), place + AROUND + 1)
        is_edge = not (
            0 < place < len(whole.lines) - 1 and whole.lines[place - 1][0] == line[0] == whole.lines[place + 1][0]
        )
        if places and is_edge:
            number = max(1, numbers[place][1] - (line[0] == "-"))  # a removed line belongs with the one above it
            first, last = enclosing(path, after, number, number)
            start, end = min(start, places[first - 1]), max(end, places[last - 1] + 1)
        while spans and start <= spans[-1][1]:
            earlier = spans.pop()
            start, end = min(start, earlier[0]), max(end, earlier[1])
        spans.append([start, end])
    return [Hunk(*numbers[start], whole.lines[start:end]) for start, end in spans]


def diff_in_functions(path: str, before: str | None, after: str | None) -> str:
    """None stands for a file that does not exist."""
    head = f"--- {'/dev/null' if before is None else path}\n+++ {'/dev/null' if after is None else path}"
    hunks = in_functions(path, changed_lines(before or "", after or ""))
    return "\n".join([head, *map(str, hunks)])
