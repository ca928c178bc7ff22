"""What a reply means to do: which file each block is for, and that file's text afterwards."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from crossfire.checks.elisions import elision
from crossfire.edits.blocks import Block, files_named
from crossfire.edits.dialects import foreign_dialect, fragment, is_patch_file, is_prose, is_sample
from crossfire.edits.losses import FileVersions
from crossfire.edits.model_diffs import NO_FILE, apply_hunks, file_diffs, is_diff
from crossfire.edits.search_replace import (
    FORM,
    SEARCH,
    DoesNotApply,
    apply_groups,
    has_groups,
    opens_with_group,
    read_groups,
)
from crossfire.text.languages import language_of

TextOf = Callable[[str], str | None]  # a project's file, or None

_CHANGE = re.compile(
    r"^(?:[ \t]*+<{5,9} ?SEARCH|\*\*\* (?:Update|Add|Delete) File: .*|--- .*+\n\+\+\+ .*+(?=\n@@)"
    r"|[ \t]*+<old_str(?:ing)?>)",
    re.MULTILINE,
)
_FENCE_IN_LINE = re.compile(r"(?:```|~~~)[\w+ ]{0,20}path=[^\s`]++(?: \w++)?[ \t]*+$", re.MULTILINE)
_NAME_AS_COMMENT = re.compile(
    r"(?:#|//|/\*|<!--|--)? ?(?:(?:file(?:name)?|path) ?[:=] ?)?(\S++)(?: \*/| -->)?", re.IGNORECASE
)
_FENCES = re.compile(r"^[ \t]*+(?:```|~~~)", re.MULTILINE)
_UNCLOSED = "its block is never closed, or it is unclear where. If the file holds fences, put a longer one around it."


def placed(preface: str, blocks: Sequence[Block], text_of: TextOf) -> tuple[list[Block], list[str]]:
    """The blocks, with a path wherever it is sure, and a complaint for each change that has none."""
    labelled = {block.path.removeprefix("./") for block in blocks if block.path is not None}
    result, complaints = [], []
    for block in blocks:
        try:
            result += _for_files(block, labelled, text_of)
        except DoesNotApply as error:
            complaints.append(f"{block.path}: {error}" if block.path else str(error))
    for text in (preface, *(block.after for block in blocks)):
        if found := _FENCE_IN_LINE.search(text) or _CHANGE.search(text):
            start = found[0].strip().partition("\n")[0][:200]
            complaints.append(f"the change at `{start}` is in no block. Its fence must begin a line, and have path=.")
    return result, complaints


def _for_files(block: Block, labelled: Collection[str], text_of: TextOf) -> list[Block]:
    path = block.path
    if path is None:
        path, block = _guessed_path(block, text_of)
    is_marked = block.language in ("diff", "patch", "udiff")
    is_a_diff = (is_diff(block.body) or (is_marked and path)) and not opens_with_group(block.body)
    if is_a_diff and block.action != "delete" and not (path and _holds_diffs(path, block, text_of(path))):
        return _diffs(block, path, labelled, text_of)
    if block.path is not None:
        return [block]
    if path and (path not in labelled or opens_with_group(block.body)):
        return [replace(block, path=path)]
    for name in files_named(block.heading):
        if name not in labelled and _is_version_of(text_of(name) or "", block.body):
            raise DoesNotApply(f"a block seems to be for {name}, but has no path= after its language.")
    if found := _CHANGE.search(block.body) or _FENCE_IN_LINE.search(block.body):
        start = block.body[found.start() :].strip()[:80].replace("\n", " ")
        raise DoesNotApply(f"the block with `{start}` names no file. Put path= after its language, and use {FORM}.")
    return [block]


def _is_version_of(old: str, body: str) -> bool:
    before, after = ({line.strip() for line in text.split("\n")} - {""} for text in (old, body))
    return bool(after - before) and len(before & after) * 2 > len(before)


def _guessed_path(block: Block, text_of: TextOf) -> tuple[str | None, Block]:
    first, _, rest = block.body.partition("\n")
    inside = _NAME_AS_COMMENT.fullmatch(first.strip())
    is_change = opens_with_group(block.body) or is_diff(block.body)
    if inside and (old := text_of(inside[1])) is not None and rest.strip():
        name, block = inside[1], block if old.startswith(first) else replace(block, body=rest)
    elif is_change and len(names := [x for x in files_named(block.heading) if text_of(x) is not None]) == 1:
        name = names[0]
    else:
        name = block.named or ""
    old = text_of(name)
    if old is None and not language_of(name):
        return None, block
    if is_change or block.language == "diff":
        return name, block
    suits = block.language == language_of(name) or (old is not None and not (block.language and language_of(name)))
    is_quotation = block.body.strip() in (old or "")
    return name if suits and not is_quotation and not block.is_transcript else None, block


def _holds_diffs(path: str, block: Block, old: str | None) -> bool:
    """The diff is the file's text, not a change to it."""
    if block.action == "edit":
        return False
    if is_patch_file(path) or (old and is_diff(old)):
        return True
    return old is None and is_sample(path) and f"{path}\n" not in block.body


def _diffs(block: Block, path: str | None, labelled: Collection[str], text_of: TextOf) -> list[Block]:
    diffs, blocks = file_diffs(block.body), []
    for source, target, hunks in diffs:
        name = source if target == NO_FILE else target
        if path and not diffs[1:] and (text_of(name) is None or path.endswith(f"/{name}")):
            name = path
        elif block.path is not None and not diffs[1:] and name != block.path.removeprefix("./"):
            raise DoesNotApply(f"the block's diff is for another file, {name}.")
        elif source != name and target != NO_FILE and text_of(source) is not None:
            raise DoesNotApply(
                f"the diff leads from {source} to {target}. To move a file, delete it and give it whole."
            )
        if block.path is None and (name in labelled or (labelled and not name)):
            continue  # it only shows what another block does
        if not name:
            raise DoesNotApply("a diff names no file. Put path= after its language.")
        blocks.append(replace(block, path=name, body=hunks, action="diff", is_new=source == NO_FILE))
        if target == NO_FILE:
            blocks.append(replace(block, path=name, body="", action="delete"))
    return blocks


@dataclass(frozen=True)
class FileChange:
    path: str
    is_seen: bool = True  # whole, by the author
    may_cut: bool = False  # the author has declared that parts are meant to go

    def after(self, old: str | None, blocks: Sequence[Block]) -> FileVersions:
        """None is no file. Raises DoesNotApply."""
        text = old
        replacement: tuple[str, str] | None = None
        for block in blocks:
            if not block.closed:
                raise DoesNotApply(_UNCLOSED)
            if block.action == "unknown":
                raise DoesNotApply(f"a block holds a whole file, or is marked edit or delete. An edit has {FORM}.")
            if block.action == "diff" or self._is_edit(text, block):
                text = self._edited(text, block)
            elif not self.is_seen and (old or "").strip():
                raise DoesNotApply("you were not shown all of this file, so it accepts only SEARCH and REPLACE edits.")
            elif block.action != "delete":
                # Of several whole versions the last one counts, and it replaces what the first one did.
                replaced = replacement[0] if replacement else ""
                replacement = replaced or text or "", self._whole(text or "", block, old or "")
                text = replacement[1]
            elif text is None and old is None:
                raise DoesNotApply("there is no such file to delete.")
            elif text and block.body.strip() != text.strip() and _quotes(block.body, text):
                raise DoesNotApply("a delete block is empty, and removes the whole file. To remove lines, use an edit.")
            else:
                text, replacement = None, None
        return FileVersions(old, text, replacement)

    def _is_edit(self, text: str | None, block: Block) -> bool:
        if block.action != "write":
            return block.action == "edit" and (text is not None or has_groups(block.body))
        if not opens_with_group(block.body) or (text is None and is_sample(self.path)):
            return False
        if text is None and is_prose(self.path) and not SEARCH.fullmatch(block.body.strip().partition("\n")[0]):
            return False
        if text and opens_with_group(text):  # a sample of an edit, which is given anew
            return False
        return not (text and has_groups(text)) or bool(SEARCH.fullmatch(block.body.strip().partition("\n")[0]))

    def _edited(self, text: str | None, block: Block) -> str:
        old = text or ""
        try:
            new = apply_hunks(old, block.body) if block.action == "diff" else apply_groups(old, read_groups(block.body))
        except DoesNotApply:
            if text is None:
                raise DoesNotApply("there is no such file to edit. Give it whole, or mend the path.") from None
            raise
        if reason := foreign_dialect(self.path, old, new):
            raise DoesNotApply(reason)
        return new

    def _whole(self, text: str, block: Block, original: str) -> str:
        new = block.body.removeprefix("\ufeff")
        if reason := foreign_dialect(self.path, text, new):
            raise DoesNotApply(reason)
        may_quote = is_patch_file(self.path) or (not original and (is_sample(self.path) or is_prose(self.path)))
        has_stubs = self.path.endswith(".pyi") or self.may_cut
        if not may_quote and (gap := elision(text or original, new, has_stubs=has_stubs)):
            raise DoesNotApply(f"{gap} Or give only your changes, as an edit.")
        if len(_FENCES.findall(new)) < len(_FENCES.findall(text)) and _quotes(block.after, text, besides=new):
            raise DoesNotApply(_UNCLOSED)
        reason = fragment(self.path, text, new)
        if reason:
            raise DoesNotApply(f"{reason}, yet it would replace all of it. Give the whole file, or an edit.")
        return new


def _quotes(passage: str, text: str, besides: str = "") -> bool:
    first, second, third = ({line.strip() for line in one.split("\n")} for one in (passage, text, besides))
    return any((first & second) - third)
