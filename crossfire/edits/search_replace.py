"""SEARCH and REPLACE groups: reading them, and applying them to one text with Unix line ends."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from crossfire.checks.elisions import elision
from crossfire.edits.matching import MAX_PLACES, line_places, nearest, plain, spans

SEARCH = re.compile(r"\s*+(?:<{3,}+ ?(?i:SEARCH|ORIGINAL|FIND|OLD)|-{5,}+ ?SEARCH)[ :>]*+\s*+")
REPLACE = re.compile(r"\s*+(?:>{4,}+ ?(?i:REPLACE|UPDATED|NEW)|(?:>>>|\+{5,}+) ?REPLACE)[ :<]*+\s*+")
FORM = "the lines <<<<<<< SEARCH, the old lines, =======, the new lines, >>>>>>> REPLACE"

_DIVIDER = re.compile(r"={7}\s*+")
_ODD_DIVIDER = re.compile(r"\s*+={4,12}\s*+")
_MARKER = re.compile(r"\s*+(?:<{4}|>{4}|={4}|@@ )|.{0,12}\b(?:SEARCH|REPLACE)\b.{0,12}$")
# What may stand between groups with nothing lost: a comment, a file's name, dots, or a sentence.
_ASIDE = re.compile(
    r"\s*+(?:(?:#(?![a-z]+ )|//|/\*|<!--|--|;|\.\.\.|\u2026|[Ff]ile:).*|[\w./\\`*-]*+:?|[A-Z][^=;{]*[.:])\s*"
)
_TITLE = re.compile(r"[^\W\d][\w ]*")
_QUOTING = re.compile(r"""```|~~~|\"\"\"|'''""")


class DoesNotApply(Exception):
    """The message follows the name of the file or text, and tells the author what to do."""


class Group(NamedTuple):
    lines: tuple[str, ...]  # between the outer markers
    dividers: tuple[int, ...]  # a heading's underline looks like one, so the text decides among several


def has_groups(body: str) -> bool:
    return any(SEARCH.fullmatch(line) for line in body.split("\n"))


def opens_with_group(body: str) -> bool:
    first = next((line for line in body.split("\n") if SEARCH.fullmatch(line) or not _ASIDE.fullmatch(line)), "")
    return bool(SEARCH.fullmatch(first))


def read_groups(body: str) -> list[Group]:
    """At least one. Raises DoesNotApply."""
    if not has_groups(body):
        raise DoesNotApply(f"the edit has no group of {FORM}.")
    groups, depth, start = [], 0, 0
    lines = body.split("\n")
    for at, line in enumerate(lines):
        if SEARCH.fullmatch(line):
            start, depth = start if depth else at + 1, depth + 1
        elif REPLACE.fullmatch(line):
            if not depth:
                raise DoesNotApply("a >>>>>>> REPLACE line has no <<<<<<< SEARCH line before it.")
            if not (depth := depth - 1):
                groups.append(_group(lines[start:at]))
        elif not depth and (_MARKER.match(line) or not _ASIDE.fullmatch(line)):
            raise DoesNotApply(f"this line stands outside any group of {FORM}: {line.strip()[:200]}")
    if depth:
        raise DoesNotApply("a <<<<<<< SEARCH line has no >>>>>>> REPLACE line after it.")
    return list(dict.fromkeys(groups))  # a group that is given twice is meant once


def _group(lines: list[str]) -> Group:
    own, depth = [], 0
    for at, line in enumerate(lines):
        depth += bool(SEARCH.fullmatch(line)) - bool(REPLACE.fullmatch(line))
        if not depth and _ODD_DIVIDER.fullmatch(line):
            own.append(at)
    dividers = [at for at in own if _DIVIDER.fullmatch(lines[at])]
    if not dividers and len(own) == 1 and not _is_underline(lines, own[0]):
        dividers = own
    if not dividers:
        raise DoesNotApply("there is no ======= line between the old lines and the new.")
    return Group(tuple(lines), tuple(dividers))


def _is_underline(lines: Sequence[str], at: int) -> bool:
    title, rule = lines[at - 1].strip() if at else "", lines[at].strip()
    fits = len(title) == len(rule) or (len(title) < len(rule) and title[:1].isupper() and at + 1 < len(lines))
    return fits and bool(_TITLE.fullmatch(title))


def apply_groups(text: str, groups: Sequence[Group], *, whole_lines: bool = True) -> str:
    """Each in turn. In prose, without `whole_lines`, SEARCH may be any run of whole words. Raises DoesNotApply."""
    for number, group in enumerate(groups, 1):
        try:
            text = _apply(text, group, whole_lines)
        except DoesNotApply as error:
            raise DoesNotApply(f"edit {number} of {len(groups)}: {error}" if groups[1:] else str(error)) from None
    return text


def _apply(text: str, group: Group, whole_lines: bool) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    old, new = _sides(lines, group)
    if not "".join(old).strip():
        if text.strip():
            raise DoesNotApply("the SEARCH part is empty. Quote the lines next to which the new ones go.")
        return "".join(f"{line}\n" for line in new)
    if (changed := _in_lines(lines, old, new)) is not None:
        return "\n".join(changed) + "\n" * (bool(changed) and text.endswith("\n"))
    if whole_lines:
        raise not_found(text, old)
    before, after = "\n".join(old).strip(), "\n".join(new).strip()
    if gap := elision(before, after):
        raise DoesNotApply(gap)
    if not (found := spans(text, before)):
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
    return text[:start] + _respelled(after, before, text[start:end]) + text[end:]


def _sides(lines: list[str], group: Group) -> tuple[list[str], list[str]]:
    """The longest SEARCH that is in the text wins."""
    later = group.dividers[1:]
    have = [line.strip() for line in lines] if later else []
    fitting = bisect_left(later, True, key=lambda at: not line_places(have, [x.strip() for x in group.lines[:at]]))
    divider = group.dividers[fitting]
    old, new = list(group.lines[:divider]), list(group.lines[divider + 1 :])
    strays = [at for at in later[fitting:] if not _is_underline(new, at - divider - 1)]
    if len(strays) > fitting:
        raise DoesNotApply("a group has a second ======= line. It takes one, between the old lines and the new.")
    inner = next((at for at, line in enumerate(new) if SEARCH.fullmatch(line)), None)
    if inner is not None and not _QUOTING.search("\n".join(new[:inner])) and not any(map(SEARCH.fullmatch, lines)):
        raise DoesNotApply("a group begins inside another. End each with >>>>>>> REPLACE.")
    return old, new


def _in_lines(lines: list[str], old: list[str], new: list[str]) -> list[str] | None:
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
        raise _ambiguous(len(places), places, "\n".join(lines[max(0, start - 1) : min(end + 1, start + 10)]))
    if gap := elision("\n".join(old), "\n".join(new)):
        raise DoesNotApply(gap)
    fitted = new if is_exact else _fitted(lines[start:end], old, new)
    if fitted is None or (fitted == lines[start:end] and old != new and not is_exact):
        raise not_found("\n".join(lines), old)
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
    return places if places[1:] or not places or _reindenting(lines[places[0] :][: len(old)], old) else []


def _indent(line: str) -> str:
    return plain(line[: len(line) - len(line.lstrip())])


def _reindenting(real: list[str], old: list[str]) -> Callable[[str], str | None] | None:
    """What turns the author's indentation into the text's, if one rule does it for all of the lines."""
    pairs = [(_indent(given), _indent(true)) for given, true in zip(old, real, strict=True) if given.strip()]
    given, true = min(pairs, key=lambda pair: len(pair[0]))
    while given and true and given[-1] == true[-1]:
        given, true = given[:-1], true[:-1]

    def shifted(indent: str) -> str | None:
        return true + indent.removeprefix(given) if indent.startswith(given) else None

    def by_tabs(width: int) -> Callable[[str], str | None]:
        return lambda indent: indent.replace(" " * width, "\t") if "\t" in true else indent.expandtabs(width)

    is_mixed = len(set("".join(map("".join, pairs)))) > 1 and bool(given and true)
    rules = [by_tabs(width) for width in (4, 2, 8)] if is_mixed else [shifted]
    return next((rule for rule in rules if all(rule(a) == b for a, b in pairs)), None)


def _fitted(real: list[str], old: list[str], new: list[str]) -> list[str] | None:
    """The new lines, off from the text as the old ones were, put right. None unless that is sure."""
    reindent = _reindenting(real, old)
    assert reindent
    given, wanted = [_indent(x) for x in old if x.strip()], [_indent(x) for x in new if x.strip()]
    if wanted and any(reindent(indent) != indent for indent in given):
        true = _indent(real[0])
        # Often only SEARCH is off, or only the first line of each part.
        only_first = not given[1:] and wanted[1:] and min(map(len, wanted[1:])) >= len(true) > len(given[0])
        if wanted[0] != given[0] or only_first:
            return None
    kept = {line: true for line, true in zip(old, real, strict=True) if line.strip()}
    fitted = []
    for line, words in zip(new, _respelled("\n".join(new), "\n".join(old), "\n".join(real)).split("\n"), strict=False):
        indent = reindent(_indent(line)) if line.strip() else ""
        if indent is None or (" " in indent and "\t" in indent and "\t" not in _indent(line) + "".join(given)):
            return None
        fitted.append(kept.get(line, indent + words.lstrip()))
    return fitted


def _respelled(new: str, old: str, real: str) -> str:
    """Where the author's typography differs from the text's, the text's stays."""
    if old.split() == real.split() and old.isascii():
        return new
    own = "".join((set(new) - set(old)) | set(real))
    pairs = set(zip(old.split(), real.split(), strict=False))
    unchanged = {word for word, true in pairs if word == true}
    spelling = {word: true for word, true in sorted(pairs) if word not in unchanged and plain(word) == plain(true)}
    return plain(re.sub(r"\S+", lambda word: spelling.get(word[0], word[0]), new), keep=own)


def _ambiguous(count: int, places: Sequence[int], first: str) -> DoesNotApply:
    where, times = ", ".join(str(place + 1) for place in places[:5]), f"{count}{' or more' * (count == MAX_PLACES)}"
    return DoesNotApply(
        f"the SEARCH lines occur {times} times (lines {where}). Add what is around them. The first is:\n{first[:800]}"
    )


def not_found(text: str, old: Sequence[str], what: str = "the SEARCH lines") -> DoesNotApply:
    lines = text.split("\n")
    if places := line_places([line.strip() for line in lines], [line.strip() for line in old]):
        lead, line, passage = "Their indentation differs", places[0] + 1, "\n".join(lines[places[0] :][: len(old)][:12])
    else:
        lead, (line, passage) = "Copy whole lines, exactly", nearest(text, "\n".join(old), whole_lines=True)
    return DoesNotApply(f"{what} are not in the file. {lead}; from line {line} the file has:\n{passage[:1200]}")
