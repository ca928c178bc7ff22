"""A unified diff as git and diff write it. Unlike a model's, its counts of lines can be trusted.

unidiff refuses a name with a space unless the prefixes are a/ and b/, and a commit message that quotes a diff.
"""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from crossfire.domain.change import Hunk

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_GIT_NAMES = re.compile(r'diff --git (?:(".*"|[a-z]/.*) ("[a-z]/.*"|[a-z]/.*)|(.*) (\3))$')
_MOVED = re.compile(r"(?:rename|copy) (from|to) (.*)")
_SUBJECT = re.compile(r"^Subject: (?:\[PATCH[^\]]*\] )?(.*?)^---$", re.MULTILINE | re.DOTALL)


@dataclass
class FilePatch:
    old: str | None  # None for a file that does not exist
    new: str | None
    hunks: list[Hunk] = field(default_factory=list)
    is_binary: bool = False


def read_patch(text: str) -> list[FilePatch]:
    """Raises ValueError."""
    lines = _COLOUR.sub("", text).removesuffix("\n").split("\n")
    files: list[FilePatch] = []
    is_announced = False  # the last file has had its `diff --git` line, and not yet its `---` line
    at = 0
    while at < len(lines):
        line = lines[at]
        at += 1
        hunk_head = _HUNK.match(line)
        if line.startswith("diff --git "):
            files.append(_announced(line))
            is_announced = True
        elif line.startswith("--- ") and at < len(lines) and lines[at].startswith("+++ "):
            if is_announced:
                files.pop()
            files.append(_between(line[4:], lines[at][4:]))
            is_announced = False
        elif files and hunk_head:
            hunk, at = _hunk(hunk_head, lines, at)
            files[-1].hunks.append(hunk)
        elif line.startswith("@@@ "):
            raise ValueError("is the combined diff of a merge. Give the diff against one parent")
        elif is_announced:
            _take_header(files[-1], line)
    return [file for file in files if file.old is not None or file.new is not None or file.hunks]


def messages_in(text: str) -> list[str]:
    """Of the commits in a file from `git format-patch`."""
    return [message.strip() for message in _SUBJECT.findall(text)] if text.startswith("From ") else []


def other_side(lines: Sequence[str], hunks: Sequence[Hunk], *, forwards: bool) -> list[str] | None:
    """The file with the hunks applied, or undone. None if it is not the file that they were made from."""
    absent = "+" if forwards else "-"  # the mark of the lines that this side lacks
    made: list[str] = []
    at = 0
    for hunk in hunks:
        own = [line[1:] for line in hunk.lines if line[0] != absent]
        start = (hunk.old_start if forwards else hunk.new_start) - 1
        if start < at or start > len(lines) or list(lines[start : start + len(own)]) != own:
            return None
        made += [*lines[at:start], *(line[1:] for line in hunk.lines if line[0] in (" ", absent))]
        at = start + len(own)
    return [*made, *lines[at:]]


def _hunk(head: re.Match[str], lines: Sequence[str], at: int) -> tuple[Hunk, int]:
    """And the place of the line after it."""
    old_start, old_count, new_start, new_count = map(int, head.groups("1"))
    # A side with no lines names the line before its place.
    if old_count == 0:
        old_start += 1
    if new_count == 0:
        new_start += 1
    rows = []
    while old_count > 0 or new_count > 0:
        if at >= len(lines) or lines[at][:1] not in ("", " ", "+", "-", "\\"):
            raise ValueError(f"is cut off or damaged at line {at + 1:,}")
        row = lines[at] or " "  # an editor strips a blank line's space
        at += 1
        if row.startswith("\\"):  # "No newline at end of file"
            continue
        rows.append(row)
        if row[0] != "+":
            old_count -= 1
        if row[0] != "-":
            new_count -= 1
    return Hunk(old_start, new_start, tuple(rows)), at


def _announced(line: str) -> FilePatch:
    names = _GIT_NAMES.match(line)
    if not names:  # two names with no prefix cannot be told apart, but the lines of a rename follow
        return FilePatch(None, None)
    return _between(names[1] or names[3], names[2] or names[4])


def _take_header(file: FilePatch, line: str) -> None:
    moved = _MOVED.match(line)
    if moved and moved[1] == "from":
        file.old = _unquoted(moved[2])
    elif moved:
        file.new = _unquoted(moved[2])
    elif line.startswith("new file mode"):
        file.old = None
    elif line.startswith("deleted file mode"):
        file.new = None
    elif line.startswith(("Binary files ", "GIT binary patch")):
        file.is_binary = True


def _between(*written: str) -> FilePatch:
    """Without the folders that only tell the two sides apart: a/ and b/, or those that `diff -r` was given."""
    names = [_unquoted(name.rstrip(" ").partition("\t")[0]).removeprefix("./") for name in written]
    real = [name.partition("/") for name in names if name != "/dev/null"]
    is_lettered = all(len(top) == 1 and rest for top, _, rest in real) and len(set(names)) == 2
    is_twin = len({top for top, _, _ in real}) == 2 and real[0][2] == real[1][2] != ""

    def path(name: str) -> str | None:
        if name == "/dev/null":
            return None
        return name.partition("/")[2] if is_lettered or is_twin else name

    return FilePatch(path(names[0]), path(names[1]))


def _unquoted(name: str) -> str:
    if not (name.startswith('"') and name.endswith('"')):
        return name
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1", "replace").decode(errors="replace")
