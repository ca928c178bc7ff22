"""Which file each block of a reply is for."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from crossfire.edits.blocks import Block, files_named
from crossfire.edits.dialects import is_patch_file, is_sample
from crossfire.edits.groups import FORM, DoesNotApply, opens_with_group
from crossfire.edits.model_diffs import NO_FILE, file_diffs, is_diff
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
        found = _FENCE_IN_LINE.search(text) or _CHANGE.search(text)
        if found:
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
    found = _CHANGE.search(block.body) or _FENCE_IN_LINE.search(block.body)
    if found:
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
    old = text_of(inside[1]) if inside else None
    names = [name for name in files_named(block.heading) if text_of(name) is not None] if is_change else []
    if inside and old is not None and rest.strip():
        name = inside[1]
        if not old.startswith(first):
            block = replace(block, body=rest)
    elif len(names) == 1:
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
    if suits and not is_quotation and not block.is_transcript:
        return name, block
    return None, block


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


def file_blocks(blocks: Sequence[Block], instruction: str, exists: Callable[[str], bool]) -> list[Block]:
    """Small models forget `path=`. Where the task names one new file, the first block that suits it is that file."""
    labelled = [block for block in blocks if block.path is not None]
    if labelled:
        return list(map(_without_own_name, labelled))
    wanted = [name for name in files_named(instruction) if not exists(name)]
    if len(wanted) != 1:
        return []
    language = language_of(wanted[0])
    suited = [block for block in blocks if block.language in (language, "") and block.body.strip()]
    return [_without_own_name(replace(block, path=wanted[0])) for block in suited if not block.is_transcript][:1]


def _without_own_name(block: Block) -> Block:
    """Small models also put the file's name on its first line. In prose or a list of files that can be meant."""
    first, _, rest = block.body.partition("\n")
    is_code = language_of(block.path or "") not in ("", "txt", "md", "rst", "csv")
    return replace(block, body=rest) if is_code and first.strip().removeprefix("path=") == block.path else block
