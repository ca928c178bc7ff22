"""Unified diffs, as models write them: the lines are trusted, and the numbers only choose among equal places."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from crossfire.checks.elisions import elision
from crossfire.edits.groups import FORM, DoesNotApply
from crossfire.edits.matching import line_places
from crossfire.edits.search_replace import not_found

NO_FILE = "/dev/null"

_START = re.compile(r"(?:(?:#|//|Index: |={9}).*+\n|[ \t]*+\n){0,5}+(?:diff -|--- .*+\n\+\+\+ |@@(?: |\n|@))")
_HEADER = re.compile(
    r"^(?:diff -.*+\n(?:(?!diff -|--- |@@)[a-zA-Z].*+\n)*+)?--- (.*+)\n\+\+\+ (.*+)\n(?=@@)", re.MULTILINE
)
_PREAMBLE = re.compile(r"(?:#|//|Index: |={9}|\s*$)")
_OTHER_WORK = re.compile(r"^(?:rename from|copy from|old mode|GIT binary|Binary files) ", re.MULTILINE)
_NUMBER = re.compile(r"@@ -(\d{1,9})")


class FileDiff(NamedTuple):
    source: str
    target: str
    hunks: str


@dataclass
class _Hunk:
    stated: int | None
    rows: list[str] = field(default_factory=list)

    def side(self, sign: str) -> list[str]:
        return [row[1:] for row in self.rows if row[:1] in ("", " ", sign)]


def is_diff(body: str) -> bool:
    return bool(_START.match(body))


def file_diffs(body: str) -> list[FileDiff]:
    """With empty names where there is no header. Raises DoesNotApply."""
    preamble, *parts = _HEADER.split(body)
    if _OTHER_WORK.search(body):
        raise DoesNotApply("a diff can change only lines here. To move a file, delete it and give it whole.")
    if not parts:
        return [FileDiff("", "", body)]
    stray = next((line for line in preamble.split("\n") if not _PREAMBLE.match(line)), None)
    if stray:
        raise _malformed(stray)
    return [FileDiff(*_names(*parts[at : at + 2]), parts[at + 2]) for at in range(0, len(parts), 3)]


def _names(source: str, target: str) -> tuple[str, str]:
    source, target = (name.partition("\t")[0].strip().strip('"') for name in (source, target))
    if source.startswith(("a/", NO_FILE)) and target.startswith(("b/", NO_FILE)):
        return source.removeprefix("a/"), target.removeprefix("b/")
    return source, target


def apply_hunks(text: str, body: str) -> str:
    """Raises DoesNotApply."""
    lines = text.removesuffix("\n").split("\n") if text else []
    have, hunks = [line.rstrip() for line in lines], _hunks(body)
    placed = sorted(((_place(text, have, hunk), hunk) for hunk in hunks), key=lambda pair: pair[0])
    result: list[str] = []
    at = 0
    ends_line = text.endswith("\n") or not text
    for start, hunk in placed:
        if start < at:
            raise DoesNotApply(f"two hunks of the diff overlap at line {start + 1}. Join them.")
        result += lines[at:start]
        at, sign = start, ""
        for row in hunk.rows:
            if row.startswith("\\"):  # No newline at end of file
                ends_line = sign == "-"
                continue
            sign = row[:1]
            if sign != "-":
                result.append(row[1:] if sign == "+" else lines[at])
            if sign != "+":
                at += 1
    result += lines[at:]
    if result and ends_line:
        result.append("")
    return "\n".join(result)


def _hunks(body: str) -> list[_Hunk]:
    hunks: list[_Hunk] = []
    for line in body.split("\n"):
        if line.startswith("@@"):
            number = _NUMBER.match(line)
            hunks.append(_Hunk(int(number[1]) - 1 if number else None))
        elif not hunks and _PREAMBLE.match(line):
            continue
        elif line[:1] in " +-" or line.startswith("\\ No newline"):
            hunks = hunks or [_Hunk(None)]
            hunks[-1].rows.append(line)
        else:
            raise _malformed(line)
    for hunk in hunks:
        while hunk.rows and not hunk.rows[-1]:
            hunk.rows.pop()
    hunks = [hunk for hunk in hunks if hunk.rows]
    if not hunks or any(hunk.side("-") == hunk.side("+") for hunk in hunks):
        raise DoesNotApply(f"a hunk of the diff changes nothing. Give an edit instead: {FORM}.")
    return hunks


def _malformed(line: str) -> DoesNotApply:
    return DoesNotApply(f"the line `{line[:200]}` is no part of a unified diff. Give an edit instead: {FORM}.")


def _place(text: str, have: list[str], hunk: _Hunk) -> int:
    old = [line.rstrip() for line in hunk.side("-")]
    gap = elision("\n".join(old), "\n".join(hunk.side("+")))
    if gap:
        raise DoesNotApply(gap)
    if not old:
        if have:
            raise DoesNotApply("a hunk of the diff quotes no line of the file. Add the lines around it.")
        return 0
    places = line_places(have, old)
    if not places:
        raise not_found(text, old, "the diff's old lines")
    if places[1:] and hunk.stated not in places:
        raise DoesNotApply(f"the diff's old lines from `{old[0][:200]}` occur more than once. Add lines around them.")
    return hunk.stated if hunk.stated in places else places[0]
