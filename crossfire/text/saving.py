"""Saves a new version of a text as the old one was saved."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from crossfire.domain.spec import SavedAs
from crossfire.text.decoding import Decoded, unix_lines
from crossfire.text.differences import gaps

_LINE_END = re.compile(r"\r\r\n|\r\n|\r|\n")
_BOM, _DOS_END = "\ufeff", "\x1a"


def saved_as(decoded: Decoded) -> SavedAs:
    """What `decoded.plain` leaves out."""
    marks = len(decoded.text) - len(decoded.text.lstrip(_BOM))
    return SavedAs(
        encoding=decoded.encoding,
        byte_order_marks=marks + 1 if decoded.bom else marks,
        line_ends=tuple((end, len(list(run))) for end, run in groupby(_LINE_END.findall(decoded.text))),
        has_dos_end=decoded.text.endswith(_DOS_END),
    )


def encode_like(saved: SavedAs, old: str, new: str) -> tuple[bytes, str | None]:
    """`old` is the plain text that `saved` describes. Also returns a warning, if its encoding cannot hold `new`."""
    last_newlines = old[len(old.rstrip("\n")) :]
    text = unix_lines(new).lstrip(_BOM).rstrip("\n") + last_newlines
    ends = [end for end, count in saved.line_ends for _ in range(count)]
    text = _with_line_ends(old.split("\n"), ends, text)
    text = _BOM * saved.byte_order_marks + text
    if saved.has_dos_end:
        text += _DOS_END
    try:
        return text.encode(saved.encoding), None
    except UnicodeEncodeError as error:
        problem = f"{saved.encoding}, the encoding of the original, has no {text[error.start]!r}"
    except LookupError:  # a run folder may come from another machine
        problem = f"{saved.encoding!r}, the encoding of the original, is not known here"
    return text.encode(errors="replace"), f"The result is saved as UTF-8, since {problem}."


def with_line_ends_of(original: str, text: str) -> str:
    """Gives `text`, whose line ends are LF, those of the original."""
    return _with_line_ends(_LINE_END.split(original), _LINE_END.findall(original), text)


def _with_line_ends(old_lines: Sequence[str], old_ends: Sequence[str], text: str) -> str:
    """A line that stays or is edited keeps its own end, and a new one gets the most common."""
    counts = Counter(old_ends)
    usual = counts.most_common(1)[0][0] if counts else "\n"
    if len(counts) < 2:
        return text.replace("\n", usual)
    *lines, last = text.split("\n")
    old_lines = old_lines[: len(old_ends)]
    ends: list[str] = []
    taken = 0
    for old_start, old_end, new_start, new_end in gaps(old_lines, lines):
        edited = min(old_end - old_start, new_end - new_start)
        ends += old_ends[taken : old_start + edited]
        ends += [usual] * (new_end - new_start - edited)
        taken = old_end
    ends += old_ends[taken : len(old_lines)]
    return "".join(line + end for line, end in zip(lines, ends, strict=True)) + last
