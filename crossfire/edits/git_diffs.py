"""A unified diff as git and diff write it. Unlike a model's, its counts of lines can be trusted.

unidiff refuses a name with a space unless the prefixes are a/ and b/, and a commit message that quotes a diff.
"""

import codecs
import hashlib
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from crossfire.domain.change import Hunk

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_GIT_NAMES = re.compile(r'diff --git (?:(".*"|[a-z]/.*) ("[a-z]/.*"|[a-z]/.*)|(.*) (\3))$')
_MOVED = re.compile(r"(?:rename|copy) (from|to) (.*)")
_BLOBS = re.compile(r"index ([0-9a-f]+)\.\.([0-9a-f]+)")
_NO_CONTENT = re.compile(r"0+|e69de29\w*|473a0f4\w*")  # no file, or the empty blob in SHA-1 and SHA-256
_BINARY_FILES = re.compile(r"(?:Binary files|Files) (.+?) and (.+) differ$")
_ONLY_IN = re.compile(r"Only in (.+?): (.+)")
_FILE_COUNT = re.compile(r"^ (\d{1,9}) files? changed.*\n(?: [a-z].*\n)*\ndiff --git ", re.MULTILINE)
_AFTER_A_HUNK = re.compile(r"--- |-- ?$|-+\d")  # the next file, a mail's signature, or the end of an attachment
_SUBJECT = re.compile(r"^Subject: (?:\[PATCH[^\]]*\] )?(.*?)^---$", re.MULTILINE | re.DOTALL)


@dataclass
class FilePatch:
    old: str | None  # None for a file that does not exist
    new: str | None
    hunks: list[Hunk] = field(default_factory=list)
    is_binary: bool = False
    is_only_named: bool = False  # as `diff -r` does with a file that one side lacks
    blobs: tuple[str, str] | None = None  # the abbreviated names of its content before and after
    modes: tuple[str, str] = ("", "")  # before and after, if the mode changes
    needs_hunks: bool = True  # False for a header that tells the whole change
    ends_in_mid_line: bool = False  # git ends every line, so the diff was cut here, or lost its last line end


def read_patch(text: str) -> list[FilePatch]:
    """Raises ValueError."""
    text = _COLOUR.sub("", text)
    lines = text.removesuffix("\n").split("\n")
    is_gits = any(line.startswith("diff --git ") for line in lines)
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
            file = _between(line[4:], lines[at][4:])
            if is_announced:
                header = files.pop()
                file.blobs, file.modes = header.blobs, header.modes
            elif text.startswith("From "):  # a commit message may quote these two lines
                file.needs_hunks = False
            files.append(file)
            is_announced = False
        elif files and hunk_head:
            hunk, at = _hunk(hunk_head, lines, at)
            files[-1].hunks.append(hunk)
        elif line.startswith("@@@ "):
            raise ValueError("is the combined diff of a merge. Give the diff against one parent")
        elif is_announced:
            _take_header(files[-1], line)
        elif not is_gits:
            files += _without_lines(line)
    _require_whole(files, text, lines[-1])
    if files and files[-1].blobs and not text.endswith("\n"):
        files[-1].ends_in_mid_line = True
    return [file for file in files if file.old is not None or file.new is not None or file.hunks]


def _require_whole(files: Sequence[FilePatch], text: str, last_line: str) -> None:
    for file in files:
        if file.needs_hunks and not file.hunks:
            raise ValueError(f"is cut off or damaged: it has a header and no changes for {file.new or file.old!r}")
    if files and files[-1].hunks and last_line.startswith("diff "):
        raise ValueError("is cut off in its last line")
    promised = sum(map(int, _FILE_COUNT.findall(text)))
    if promised > len(files):
        raise ValueError(f"is cut off: its summary counts {promised:,} files, and it holds {len(files):,}")


def lacks_hunks(patch: FilePatch, before: str, after: str) -> bool:
    """Whether one side is the blob that the header names and the other is not, as when the diff ends between hunks."""
    if patch.blobs and patch.new and patch.ends_in_mid_line:
        return not _is_blob(after, patch.blobs[1])
    if not patch.blobs or not (patch.old and patch.new):
        return False
    return _is_blob(before, patch.blobs[0]) != _is_blob(after, patch.blobs[1])


def _is_blob(text: str, name: str) -> bool:
    """The text has lost its line ends, and whether its last line had one."""
    for whole in (text, text.removesuffix("\n"), f"{text}\n"):
        for line_end in ("\n", "\r\n"):
            data = whole.replace("\n", line_end).encode(errors="replace")
            blob = b"blob %d\0%b" % (len(data), data)
            if any(hashlib.new(kind, blob).hexdigest().startswith(name) for kind in ("sha1", "sha256")):
                return True
    return False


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
    following = lines[at] if at < len(lines) else ""
    if following.startswith(("+", "-", "@")) and not (_HUNK.match(following) or _AFTER_A_HUNK.match(following)):
        raise ValueError(f"is cut off or damaged at line {at + 1:,}")
    return Hunk(old_start, new_start, tuple(rows)), at


def _announced(line: str) -> FilePatch:
    names = _GIT_NAMES.match(line)
    if not names:  # two names with no prefix cannot be told apart, but the lines of a rename follow
        return FilePatch(None, None)
    return _between(names[1] or names[3], names[2] or names[4])


def _take_header(file: FilePatch, line: str) -> None:
    moved, blobs = _MOVED.match(line), _BLOBS.match(line)
    if blobs:
        file.blobs = blobs[1], blobs[2]
        file.needs_hunks = not all(map(_NO_CONTENT.fullmatch, file.blobs))
    elif line.startswith("old mode "):
        file.modes = line.split()[-1], ""
    elif line.startswith("new mode "):
        file.modes, file.needs_hunks = (file.modes[0], line.split()[-1]), False
    elif line.startswith("similarity index "):
        file.needs_hunks = not line.endswith(" 100%")
    elif moved and moved[1] == "from":
        file.old = _unquoted(moved[2])
    elif moved:
        file.new = _unquoted(moved[2])
    elif line.startswith("new file mode"):
        file.old = None
    elif line.startswith("deleted file mode"):
        file.new = None
    elif line.startswith(("Binary files ", "GIT binary patch")):
        file.is_binary, file.needs_hunks = True, False


def _without_lines(line: str) -> list[FilePatch]:
    """The file that `diff` names in this line, and does not show."""
    binary, alone = _BINARY_FILES.match(line), _ONLY_IN.match(line)
    if binary:
        return [replace(_between(binary[1], binary[2]), is_binary=True, needs_hunks=False)]
    if alone:
        path = posixpath.normpath(f"{alone[1]}/{alone[2]}")
        return [FilePatch(path, path, is_only_named=True, needs_hunks=False)]
    return []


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
