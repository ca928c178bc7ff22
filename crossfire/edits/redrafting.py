"""Applies blocks to a file that a draft has changed already.

Some authors give only what is new, some give their whole change again, and some quote what they did with a tool.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from crossfire.edits.blocks import Block
from crossfire.edits.files import FileChange
from crossfire.edits.groups import DoesNotApply, Group
from crossfire.edits.losses import FileVersions
from crossfire.edits.matching import line_places
from crossfire.edits.search_replace import apply_groups, sides_of
from crossfire.text.differences import gaps


def redrafted(
    change: FileChange, original: str | None, drafted: str | None, blocks: Sequence[Block], *, by_tools: bool
) -> FileVersions:
    """`old` in the result is the version that the blocks were applied to. None is no file. Raises DoesNotApply.

    `by_tools` says that the blocks' author has just edited the file.
    """
    afresh = None
    with suppress(DoesNotApply):
        afresh = change.after(original, blocks)
    if afresh and (afresh.new == drafted or _inserts_anew(original, drafted, afresh.new)):
        return afresh

    def is_done(text: str, group: Group) -> bool:
        return _is_applied(group, original or "", text, is_lenient=by_tools)

    try:
        return replace(change, is_done=is_done).after(drafted, blocks)
    except DoesNotApply:
        if afresh is None:
            raise
    return afresh


def _is_applied(group: Group, original: str, text: str, *, is_lenient: bool) -> bool:
    lines, before = _filled_lines(text), _filled_lines(original)
    old, new = (_filled_lines("\n".join(side)) for side in sides_of(text, group))
    old_places = line_places(lines, old) if old else []
    new_places = line_places(lines, new) if new else []
    # An insertion leaves its SEARCH lines in the file, but only within its REPLACE lines.
    if not all(any(0 <= at - start <= len(new) - len(old) for start in new_places) for at in old_places):
        return False
    is_from_draft = bool(new) and len(new_places) > len(line_places(before, new))
    try:
        meant = _filled_lines(apply_groups(original, [group]))
    except DoesNotApply:
        return is_from_draft
    if is_lenient and is_from_draft:
        return True
    # With a line on either side, so that the replacement is not taken for a part of another one.
    framed, present = ["^", *meant, "$"], ["^", *lines, "$"]
    return all(line_places(present, framed[start : end + 2]) for _, _, start, end in gaps(before, meant))


def _inserts_anew(original: str | None, drafted: str | None, new: str | None) -> bool:
    """Whether both insert lines that begin alike at one place. The second is then a new version of the first."""
    if original is None or drafted is None or new is None:
        return False
    earlier, later = _insertions(original, drafted), _insertions(original, new)
    return any(earlier.get(place, lines) != lines for place, lines in later.items())


def _insertions(original: str, text: str) -> dict[tuple[int, str], list[str]]:
    """By their place and their first line, which is not an attribute or a comment."""
    lines, found = _filled_lines(text), {}
    for old_start, old_end, start, end in gaps(_filled_lines(original), lines):
        first = next((line for line in lines[start:end] if line.lstrip()[0].isalnum()), None)
        if first and old_start == old_end:
            found[old_start, first] = lines[start:end]
    return found


def _filled_lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]
