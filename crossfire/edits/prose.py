"""A writer's reply that is no whole text: a revision by edits, or word that the task cannot be done."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from crossfire.edits.blocks import Block, split_reply
from crossfire.edits.described_changes import BRIEF, described_changes, word_triples
from crossfire.edits.groups import FORM, REPLACE, SEARCH, DoesNotApply
from crossfire.edits.prose_edits import apply_to_prose
from crossfire.replies.control_lines import at_head, at_tail, read_draft
from crossfire.text.decoding import unix_lines
from crossfire.text.fences import trim

BLOCKED = "crossfire_blocked"

_HOW = f"Give the whole text, or a ```text edit block with groups of {FORM}."
_FENCE = re.compile(r"\s*+(`{3,}+|~{3,}+)([^`]*+)")
_EDIT = re.compile(r"(?<![\w./=])edits?(?![\w./])|\bbase ?=|search[/_ -]replace", re.IGNORECASE)
_BASE = re.compile(r"""\bbase ?[=:] ?["']?(?:draft[ _-]?|#)?([^\s"'`,)}]{1,20})["']?""", re.IGNORECASE)
_FILLER = re.compile(r"\W*+(?:(?:no (?:changes?|edits?)(?: \w+){0,2}|none|empty|text edit)\W*+)?", re.IGNORECASE)
_ASIDE = re.compile(r"\s*+(?:#|//|<!--|\(|(?:edit|change|fix|group) \d).*|.{1,200}:\s*+", re.IGNORECASE)


class Revision(NamedTuple):
    text: str
    base: int
    note: str  # what the author wrote outside the blocks


@dataclass
class _Reading:
    groups: list[str] = field(default_factory=list)  # each with its markers; it may lack one
    bases: set[str] = field(default_factory=set)
    strays: list[str] = field(default_factory=list)  # lines of an edit block that belong to no group
    outside: list[str] = field(default_factory=list)
    has_block: bool = False
    has_unfenced_group: bool = False

    @property
    def is_edit(self) -> bool:
        return self.has_block or bool(self.groups)

    @property
    def prose(self) -> str:
        return re.sub(r"\n{3,}", "\n\n", "\n".join(self.outside)).strip()


def revise(reply: str, texts: Mapping[int, str]) -> Revision | None:
    """The reply's edits, applied to one of the texts in view. None for a whole text. Raises DoesNotApply."""
    reply = unix_lines(reply).removeprefix("\ufeff")
    reading, has_text = _read(reply), any(map(str.strip, texts.values()))
    if not reading.is_edit:
        if has_text and (line := described_changes(reply, list(map(unix_lines, texts.values())))):
            raise DoesNotApply(f"Your reply describes changes in a form that cannot be applied ({line}). {_HOW}")
        return None
    if any(_only_shows_edits(reading, unix_lines(text)) for text in texts.values() or [""]):
        return None
    if not has_text:
        raise DoesNotApply("There is no text to edit yet. Give the whole text.")
    if reading.strays:
        raise DoesNotApply(f"This line of your edit stands outside any group: {reading.strays[0][:200]}\n{_HOW}")
    base = _base(reading.bases, texts)
    try:
        return Revision(apply_to_prose(texts[base], reading.groups), base, read_draft(reading.prose))
    except DoesNotApply as error:
        if len(texts) == 1:
            raise
        raise DoesNotApply(f"{error}\n\nThe edits were tried on draft {base}. Name another with base=N.") from None


def _base(named: set[str], texts: Mapping[int, str]) -> int:
    if not named or len(texts) == 1:
        return next(iter(texts))
    choices = {str(number): number for number in texts}
    if len(named) > 1 or not named <= choices.keys():
        raise DoesNotApply(
            f"Your edits name base={' and base='.join(sorted(named))}. "
            f"All must be to one draft, which is one of {', '.join(choices)}."
        )
    return choices[min(named)]


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Each line, or a whole group in place of its lines, and which it is. Fences in a group are its own."""
    lines, depth, start = text.split("\n"), 0, 0
    for at, line in enumerate(lines):
        if SEARCH.fullmatch(line):
            start, depth = start if depth else at, depth + 1
        elif REPLACE.fullmatch(line):
            if depth <= 1:
                own = lines[start if depth else at : at + 1]
                indent = own[0].removesuffix(own[0].lstrip())
                yield "\n".join(each.removeprefix(indent) for each in own), True
            depth = max(0, depth - 1)
        elif not depth:
            yield line, False
    if depth:
        yield "\n".join(lines[start:]), True


def _read(text: str) -> _Reading:
    reading = _Reading()
    opener: re.Match[str] | None = None
    held: list[tuple[str, bool]] = []
    for piece, is_group in _pieces(text):
        fence = None if is_group else _FENCE.fullmatch(piece)
        if opener and fence and fence[1].startswith(opener[1]) and not fence[2].strip():
            _take_block(reading, opener, held, [piece])
            opener = None
        elif fence and (not opener or _EDIT.search(fence[2])):
            if opener:
                _take_block(reading, opener, held, [])
            opener, held = fence, []
        elif opener:
            held.append((piece, is_group))
        elif is_group:
            reading.groups.append(piece)
            reading.has_unfenced_group = True
        elif base := _BASE.fullmatch(piece.strip(" `*").removeprefix("text edit ")):
            reading.bases.add(base[1])
        elif piece.strip() != "text edit":
            reading.outside.append(piece)
    if opener:
        _take_block(reading, opener, held, [])
    return reading


def _take_block(reading: _Reading, opener: re.Match[str], held: list[tuple[str, bool]], closer: list[str]) -> None:
    groups = [piece for piece, is_group in held if is_group]
    lines = [piece for piece, is_group in held if not is_group]
    is_tagged = bool(_EDIT.search(opener[2])) or [line.strip() for line in lines[:1]] == ["text edit"]
    if not groups and not is_tagged:
        reading.outside += [opener[0], *lines, *closer] if closer or "".join(lines).strip() else []
        return
    reading.has_block = True
    reading.groups += groups
    reading.bases.update(_BASE.findall(opener[2]))
    for line in lines:
        if base := _BASE.fullmatch(line.strip()):
            reading.bases.add(base[1])
        elif not is_tagged:  # the fence may be around the whole reply
            reading.outside.append(line)
        elif not _FILLER.fullmatch(line) and not (groups and _ASIDE.fullmatch(line)):
            reading.strays.append(line.strip())


def _only_shows_edits(reading: _Reading, text: str) -> bool:
    """Whether the reply is this text written anew, with its edits as examples."""
    prose = reading.prose
    if not text:
        return len(prose) > BRIEF or prose.startswith("#")
    own = _read(text)
    if not prose or len(prose) * 4 < len(own.prose):
        return False
    had = word_triples(own.prose)
    kept = len(had & word_triples(prose)) / max(1, len(had))
    if own.is_edit:
        repeats_examples = bool(reading.groups) and set(reading.groups) <= set(own.groups)
        has_title = prose.startswith("#") and own.prose.startswith("#") and len(prose) * 2 > len(own.prose)
        return kept >= 0.4 or repeats_examples or has_title
    # A new example is in a fence, and is about something other than the text.
    sought = [group.partition("\n")[2].partition("\n====")[0].strip() for group in reading.groups]
    is_about_it = any(word_triples(words) & had for words in sought) or any(words in text for words in sought)
    return kept >= 0.5 and bool(sought) and not reading.has_unfenced_group and not is_about_it


def read_blocked(reply: str) -> tuple[str, str]:
    """Why the writer cannot do the task, or "", and the reply without that line."""
    control = at_head(reply, BLOCKED) or at_tail(reply, BLOCKED)
    if not control:
        return "", reply
    value = control.value
    if isinstance(value, dict):
        value = value.get("reason") or value.get("why")
    if value is True:
        value = control.rest or "No reason was given."
    reason = " ".join(value.split()) if isinstance(value, str) else ""
    return "" if reason.lower().strip(".") in ("null", "none", "false", "no", "n/a") else reason, control.rest


def words_beside_files(reply: str) -> str:
    """A code reply's prose, without its blocks and the lines that only name their files."""
    first, blocks = split_reply(reply)
    parts = [first, *(block.after for block in blocks)]
    parts[:-1] = map(_without_heading, parts, blocks)
    return "\n\n".join(trim(part) for part in parts if part.strip(" \t\n-*_"))


def _without_heading(words: str, block: Block) -> str:
    above, _, last = words.rstrip().rpartition("\n")
    name = Block("", heading=last[:300]).named
    is_file = name and (name == (block.path or "").removeprefix("./") or re.search(r"[./]\w", name))
    return above if is_file else words
