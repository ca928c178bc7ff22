"""Writes changes as a patch that `git apply` takes."""

import base64
import difflib
import hashlib
import os
import re
import zlib
from contextlib import suppress

from crossfire.workspace.frozen import Repository

_LINES = re.compile(rb"[^\n]*\n|[^\n]+")  # git ends a line at LF alone
_CONTROLS = re.compile(rb"[\x00-\x08\x0b\x0e-\x1f\x7f]")
_LENGTHS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"  # of a binary patch's line: 1 to 52 bytes
_MAX_REVERSIBLE_BYTES = 100_000


def file_patch(
    path: str,
    old: bytes | None,
    new: bytes | None,
    mode: int,
    repository: Repository,
    *,
    is_made_executable: bool = False,
) -> str:
    """Paths start at the repository's top: in a subfolder, git skips any others without a word."""
    before, after = (_quoted(f"{side}/{repository.prefix}{path}") for side in "ab")
    head = f"diff --git {before} {after}\n"
    if old is None or new is None:
        head += f"{'new' if old is None else 'deleted'} file mode {'100755' if mode & 0o100 else '100644'}\n"
    if is_made_executable:
        head += "old mode 100644\nnew mode 100755\n"
    if (old or b"") == (new or b""):
        return head
    hunks = _hunks(old or b"", new or b"")
    if not _CONTROLS.search(hunks):
        with suppress(UnicodeDecodeError):
            tab = "\t" if " " in before else ""
            source = "/dev/null" if old is None else before + tab
            target = "/dev/null" if new is None else after + tab
            return f"{head}--- {source}\n+++ {target}\n{hunks.decode()}"
    # The patch itself is UTF-8 text, so other bytes travel in git's binary form.
    index = "..".join(_object_name(data, repository.hash_name) for data in (old, new))
    reverse = _literal(old or b"") if len(old or b"") <= _MAX_REVERSIBLE_BYTES else ""
    return f"{head}index {index}\nGIT binary patch\n{_literal(new or b'')}{reverse}"


def _hunks(old: bytes, new: bytes) -> bytes:
    lines = list(difflib.diff_bytes(difflib.unified_diff, _LINES.findall(old), _LINES.findall(new)))[2:]
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _quoted(name: str) -> str:
    plain = [chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in os.fsencode(name)]
    escaped = "".join(plain)
    return name if escaped == name else f'"{escaped}"'


def _object_name(data: bytes | None, hash_name: str) -> str:
    name = hashlib.new(hash_name, b"blob %d\0%b" % (len(data or b""), data or b""), usedforsecurity=False).hexdigest()
    return "0" * len(name) if data is None else name


def _literal(data: bytes) -> str:
    packed = zlib.compress(data)
    pieces = (packed[start : start + len(_LENGTHS)] for start in range(0, len(packed), len(_LENGTHS)))
    lines = "".join(f"{_LENGTHS[len(piece) - 1]}{base64.b85encode(piece, pad=True).decode()}\n" for piece in pieces)
    return f"literal {len(data)}\n{lines}\n"
