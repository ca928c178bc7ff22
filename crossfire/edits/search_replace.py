"""Applies SEARCH and REPLACE groups to one text with Unix line ends."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence

from crossfire.checks.elisions import elision
from crossfire.edits.fitting import fitted_lines, reindenting, respelled
from crossfire.edits.groups import SEARCH, DoesNotApply, Group, is_underline
from crossfire.edits.matching import MAX_PLACES, exact_spans, line_places, nearest, plain, spans

__all__ = ["DoesNotApply", "apply_groups", "not_found", "replace_once", "sides_of"]

_SEARCH_LINES = "the SEARCH lines"
_QUOTING = re.compile(r"""```|~~~|\"\"\"|'''""")


IsDone = Callable[[str, Group], bool]  # whether a text holds a group's change already


def apply_groups(text: str, groups: Sequence[Group], *, whole_lines: bool = True, is_done: IsDone | None = None) -> str:
    """Each in turn. In prose, without `whole_lines`, SEARCH may be any run of whole words. Raises DoesNotApply."""
    for number, group in enumerate(groups, 1):
        try:
            if not (is_done and is_done(text, group)):
                text = _apply(text, group, whole_lines)
        except DoesNotApply as error:
            raise DoesNotApply(f"edit {number} of {len(groups)}: {error}" if groups[1:] else str(error)) from None
    return text


def replace_once(text: str, old: str, new: str) -> str:
    """`old` may be part of a line. Whole lines are also found if they are off as a group's may be.

    Raises DoesNotApply.
    """
    what = "the old lines"
    found = exact_spans(text, old)
    if not found and old.strip():
        old_lines, new_lines = _lines_of(old), _lines_of(new)
        changed = _in_lines(_lines_of(text), old_lines, new_lines, what)
        if changed is not None:
            return _joined(changed, text)
        found = [] if old_lines[1:] else spans(text, old.strip())
        if found:
            new = respelled(new.strip(), old.strip(), text[found[0][0] : found[0][1]])
    if not found:
        raise not_found(text, _lines_of(old), what)
    start, end = found[0]
    if found[1:]:
        places = [text.count("\n", 0, at) for at, _ in found[:5]]
        raise _ambiguous(len(found), places, text[max(0, start - 120) : end + 120], what)
    gap = elision(old, new)
    if gap:
        raise DoesNotApply(gap)
    return text[:start] + new + text[end:]


def sides_of(text: str, group: Group) -> tuple[list[str], list[str]]:
    """The old lines and the new. Raises DoesNotApply."""
    return _sides(_lines_of(text), group)


def _lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _joined(lines: list[str], like: str) -> str:
    return "\n".join([*lines, ""] if lines and like.endswith("\n") else lines)


def _apply(text: str, group: Group, whole_lines: bool) -> str:
    lines = _lines_of(text)
    old, new = _sides(lines, group)
    if not "".join(old).strip():
        if text.strip():
            raise DoesNotApply("the SEARCH part is empty. Quote the lines next to which the new ones go.")
        return "".join(f"{line}\n" for line in new)
    changed = _in_lines(lines, old, new)
    if changed is not None:
        return _joined(changed, text)
    if whole_lines:
        raise not_found(text, old)
    before, after = "\n".join(old).strip(), "\n".join(new).strip()
    gap = elision(before, after)
    if gap:
        raise DoesNotApply(gap)
    found = spans(text, before, keeps_last_word=before.split()[-1:] == after.split()[-1:])
    if not found and before in text:
        raise DoesNotApply("the SEARCH words begin or end in the middle of a word or a number. Quote it whole.")
    if not found:
        line, passage = nearest(text, before, whole_lines=False)
        raise DoesNotApply(
            f"the SEARCH words are not in the text. Copy them exactly; at line {line} it has:\n{passage}"
        )
    if found[1:]:
        places = [text.count("\n", 0, start) for start, _ in found[:5]]
        raise _ambiguous(len(found), places, text[max(0, found[0][0] - 60) : found[0][1] + 60])
    start, end = found[0]
    if not after and text[start - 1 : start] in ("", " ", "\n") and text.startswith(" ", end):
        end += 1
    return text[:start] + respelled(after, before, text[start:end]) + text[end:]


def _sides(lines: list[str], group: Group) -> tuple[list[str], list[str]]:
    """The longest SEARCH that is in the text wins."""
    later = group.dividers[1:]
    have = [line.strip() for line in lines] if later else []
    fitting = bisect_left(later, True, key=lambda at: not line_places(have, [x.strip() for x in group.lines[:at]]))
    divider = group.dividers[fitting]
    old, new = list(group.lines[:divider]), list(group.lines[divider + 1 :])
    strays = [at for at in later[fitting:] if not is_underline(new, at - divider - 1)]
    if len(strays) > fitting:
        raise DoesNotApply("a group has a second ======= line. It takes one, between the old lines and the new.")
    inner = next((at for at, line in enumerate(new) if SEARCH.fullmatch(line)), None)
    if inner is not None and not _QUOTING.search("\n".join(new[:inner])) and not any(map(SEARCH.fullmatch, lines)):
        raise DoesNotApply("a group begins inside another. End each with >>>>>>> REPLACE.")
    return old, new


def _in_lines(lines: list[str], old: list[str], new: list[str], what: str = _SEARCH_LINES) -> list[str] | None:
    """None if the old lines are not there."""
    have = [line.rstrip() for line in lines]
    places = line_places(have, [line.rstrip() for line in old])
    is_exact = bool(places)
    if not is_exact:
        old, new = _without_blank_ends(old, new)
        places = line_places(have, [line.rstrip() for line in old]) or _loose_places(lines, old)
    if not places:
        return None
    start, end = places[0], places[0] + len(old)
    if places[1:]:
        raise _ambiguous(len(places), places, "\n".join(lines[max(0, start - 1) : min(end + 1, start + 10)]), what)
    gap = elision("\n".join(old), "\n".join(new))
    if gap:
        raise DoesNotApply(gap)
    fitted = new if is_exact else fitted_lines(lines[start:end], old, new)
    if fitted is None or (fitted == lines[start:end] and old != new and not is_exact):
        raise not_found("\n".join(lines), old, what)
    return [*lines[:start], *fitted, *lines[end:]]


def _without_blank_ends(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    for _ in range(2):  # from the front, then from the back
        count = next(at for at, line in enumerate(old) if line.strip())
        shared = next((at for at, line in enumerate(new[:count]) if line.strip()), count)
        old, new = old[count:][::-1], new[shared:][::-1]
    return old, new


def _bare(lines: Sequence[str]) -> list[str]:
    return [line.strip() for line in plain("\n".join(lines)).split("\n")]


def _loose_places(lines: list[str], old: list[str]) -> list[int]:
    places = line_places(_bare(lines), _bare(old))
    if len(places) == 1 and not reindenting(lines[places[0] :][: len(old)], old):
        return []
    return places


def _ambiguous(count: int, places: Sequence[int], first: str, what: str = _SEARCH_LINES) -> DoesNotApply:
    where = ", ".join(str(place + 1) for place in places[:5])
    times = f"{count} or more" if count == MAX_PLACES else str(count)
    return DoesNotApply(
        f"{what} occur {times} times (lines {where}). Add what is around them. The first is:\n{first[:800]}"
    )


def not_found(text: str, old: Sequence[str], what: str = _SEARCH_LINES) -> DoesNotApply:
    lines = text.split("\n")
    places = line_places([line.strip() for line in lines], [line.strip() for line in old])
    if places:
        lead = "Their indentation differs"
        line = places[0] + 1
        passage = "\n".join(lines[places[0] :][: min(len(old), 12)])
    else:
        lead = "Copy whole lines, exactly"
        line, passage = nearest(text, "\n".join(old), whole_lines=True)
    return DoesNotApply(f"{what} are not in the file. {lead}; from line {line} the file has:\n{passage[:1200]}")
