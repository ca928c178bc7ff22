"""What a file holds after the blocks that are meant for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from crossfire.checks.elisions import elision
from crossfire.edits.blocks import Block
from crossfire.edits.dialects import foreign_dialect, fragment, is_patch_file, is_prose, is_sample
from crossfire.edits.groups import FORM, SEARCH, DoesNotApply, has_groups, opens_with_group, read_groups
from crossfire.edits.losses import FileVersions
from crossfire.edits.model_diffs import apply_hunks
from crossfire.edits.search_replace import IsDone, apply_groups

_FENCES = re.compile(r"^[ \t]*+(?:```|~~~)", re.MULTILINE)
_UNCLOSED = "its block is never closed, or it is unclear where. If the file holds fences, put a longer one around it."


@dataclass(frozen=True)
class FileChange:
    path: str
    is_seen: bool = True  # whole, by the author
    may_cut: bool = False  # the author has declared that parts are meant to go
    is_done: IsDone | None = None  # such groups are passed over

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
            if block.action == "diff":
                new = apply_hunks(old, block.body)
            else:
                new = apply_groups(old, read_groups(block.body), is_done=self.is_done)
        except DoesNotApply:
            if text is None:
                raise DoesNotApply("there is no such file to edit. Give it whole, or fix the path.") from None
            raise
        reason = foreign_dialect(self.path, old, new)
        if reason:
            raise DoesNotApply(reason)
        return new

    def require_whole(self, text: str, new: str, original: str) -> None:
        """Raises DoesNotApply if `new`, which is to replace `text`, is not all of a file."""
        reason = foreign_dialect(self.path, text, new)
        if reason:
            raise DoesNotApply(reason)
        may_quote = is_patch_file(self.path) or (not original and (is_sample(self.path) or is_prose(self.path)))
        has_stubs = self.path.endswith(".pyi") or self.may_cut
        gap = None if may_quote else elision(text or original, new, has_stubs=has_stubs)
        if gap:
            raise DoesNotApply(f"{gap} Or give only your changes, as an edit.")
        reason = fragment(self.path, text, new)
        if reason:
            raise DoesNotApply(f"{reason}, yet it would replace all of it. Give the whole file, or an edit.")

    def _whole(self, text: str, block: Block, original: str) -> str:
        new = block.body.removeprefix("\ufeff")
        self.require_whole(text, new, original)
        if len(_FENCES.findall(new)) < len(_FENCES.findall(text)) and _quotes(block.after, text, besides=new):
            raise DoesNotApply(_UNCLOSED)
        return new


def _quotes(passage: str, text: str, besides: str = "") -> bool:
    first, second, third = ({line.strip() for line in one.split("\n")} for one in (passage, text, besides))
    return any((first & second) - third)
