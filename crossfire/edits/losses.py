"""What the whole files of a reply leave out of the files that they replace."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from crossfire.checks.lost_code import Additions, CodeChange
from crossfire.checks.lost_keys import lost_keys, settings
from crossfire.checks.lost_passages import lost_passages
from crossfire.edits.dialects import is_prose
from crossfire.text.languages import language_of
from crossfire.text.phrases import one_line

_MOST_NAMED = 20
_ONE_VALUE = re.compile(r"[\w.+/-]{1,40}", re.ASCII)


class FileVersions(NamedTuple):
    """None is no file."""

    old: str | None
    new: str | None
    replacement: tuple[str, str] | None  # a text, and the whole file that was given in its place


def losses(files: Mapping[str, FileVersions]) -> dict[str, list[str]]:
    """For each file that lost something, a few words on each part. What moved to another of the files is not lost."""
    gains = _Gains(files)
    lost = {}
    for path, versions in files.items():
        if not versions.replacement or not versions.replacement[0].strip():
            continue
        # Most files lose nothing, and then the others need not be read.
        parts = _lost_parts(path, *versions.replacement, _Gains({}))
        if parts and len(files) > 1:
            parts = _lost_parts(path, *versions.replacement, gains)
        if parts:
            lost[path] = parts
    return lost


def lost_in_step(path: str, original: str, before: str, after: str) -> list[str]:
    """The parts of the original that went between two later versions."""
    lost = _lost_parts(path, original, after, _Gains({})) if original.strip() else []
    earlier = set(_lost_parts(path, original, before, _Gains({}))) if lost and before != original else set()
    return [part for part in lost if part not in earlier]


def complaint_about_copy(parts: Sequence[str]) -> str:
    """For an author who used tools, after the file's name."""
    return (
        f"your version lacks {_named(parts)}. Put that back, or, if it is meant to go, "
        'put <work cut="yes"> and </work> around your final reply.'
    )


def _named(parts: Sequence[str]) -> str:
    named = "; ".join(parts[:_MOST_NAMED])
    return f"{named}; and {len(parts) - _MOST_NAMED} more" if len(parts) > _MOST_NAMED else named


def complaint(parts: Sequence[str]) -> str:
    """For the author, after the file's name."""
    return (
        f"the block would replace the whole file, and it lacks {_named(parts)}. "
        "Give the file with nothing left out, or only your changes as an edit. "
        'If that is meant to go, delete it by an edit, or put <work cut="yes"> and </work> around your blocks.'
    )


class _Gains:
    """What the files have that they did not have before."""

    def __init__(self, files: Mapping[str, FileVersions]) -> None:
        self._texts = {path: (versions.old or "", versions.new or "") for path, versions in files.items()}

    @cached_property
    def _code(self) -> dict[str, Additions]:
        return {path: CodeChange(path, old, new).additions() for path, (old, new) in self._texts.items()}

    @cached_property
    def _values(self) -> dict[str, Counter[str]]:
        gained = {}
        for path, texts in self._texts.items():
            old, new = (Counter(settings(language_of(path), text) or ()) for text in texts)
            gained[path] = Counter(setting.value for setting in (new - old).elements())
        return gained

    def code_outside(self, path: str) -> Additions:
        together = Additions()
        for other, additions in self._code.items():
            if other != path:
                together.definitions += additions.definitions
                together.lines += additions.lines
        return together

    def values_outside(self, path: str) -> Counter[str]:
        together: Counter[str] = Counter()
        for other, values in self._values.items():
            if other != path:
                together.update(values)
        return together


def _lost_parts(path: str, old: str, new: str, gains: _Gains) -> list[str]:
    if _is_one_value(old) and _is_one_value(new):
        return []
    language = language_of(path)
    is_table = path.endswith((".csv", ".tsv"))
    if is_table:  # so that no row is taken for a wrapped line
        old, new = old.replace("\n", "\n\n"), new.replace("\n", "\n\n")
    if is_table or is_prose(path) or language == "html":
        passages = [passage.text for passage in lost_passages(old, new)]
        elsewhere = "\n".join(gains.code_outside(path).lines)
        if elsewhere:
            passages = [passage.text for passage in lost_passages("\n\n".join(passages), elsewhere)]
        return [_described(passage) for passage in passages]
    before, after = settings(language, old), settings(language, new)
    if before is not None and after is not None:
        return lost_keys(before, after, gains.values_outside(path))
    return CodeChange(path, old, new).losses(gains.code_outside(path))


def _is_one_value(text: str) -> bool:
    """As a file that holds only a version number. A new value there is a change, and no loss."""
    return bool(_ONE_VALUE.fullmatch(text.strip()))


def _described(passage: str) -> str:
    if len(passage) <= 80:
        return f'"{one_line(passage, 80)}"'
    return f'{len(passage):,} characters from "{one_line(passage, 60)}"'
