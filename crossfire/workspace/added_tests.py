"""The tests that a reviewed change has added. They may assert its fault, so a fix may change them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from crossfire.domain.change import Change, ChangedFile


def added_tests(change: Change, is_test: Callable[[str], bool]) -> dict[str, tuple[str, ...] | None]:
    """For `WorkspaceSpec.added_tests`."""
    found = {}
    for file in change.files:
        blocks = None if file.is_new else tuple(_insertions(file))
        if is_test(file.path) and blocks != ():
            found[file.path] = blocks
    return found


def _insertions(file: ChangedFile) -> Iterator[str]:
    """Lines that replace others are part of an older test."""
    for hunk in file.hunks:
        for is_changed, run in groupby(hunk.lines, key=lambda line: line[0] != " "):
            lines = list(run)
            if is_changed and all(line[0] == "+" for line in lines):
                yield "".join(f"{line[1:]}\n" for line in lines)


def without_altered(blocks: Sequence[str], old: str, new: str) -> str:
    """`old` without those of the blocks that `new` has altered. One that an older test has too is left in."""
    kept, now = f"\n{old}\n", f"\n{new}\n"  # so that each line, also the first and the last, is between two line ends
    for block in blocks:
        if kept.count(f"\n{block}") == 1 and f"\n{block}" not in now:
            kept = kept.replace(f"\n{block}", "\n")
    return kept[1:-1]
