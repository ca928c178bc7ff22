"""The files in a reply: their blocks, where each ends, and which file it is for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from crossfire.edits.dialects import is_prose
from crossfire.edits.groups import REPLACE, SEARCH
from crossfire.text.decoding import unix_lines
from crossfire.text.fences import quoted_lines
from crossfire.text.languages import LANGUAGE_OF, language_of

Action = Literal["write", "edit", "delete", "diff", "unknown"]

_FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)([^`]*+)")
_PATH = re.compile(r"""(?:^|[\s:,{])path[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(.*))""", re.IGNORECASE)
_UNKNOWN = r"append|prepend|insert|rename|move|remove|partial|snippet|excerpt|fragment|continued|lines?(?:=\S+| [\d-]+)"
_BARE_PATH_END = re.compile(rf"\s(?:(?:edit|delete)(?=\s|$)|\w+=|\(?(?:new|diff|patch|{_UNKNOWN})\)?$)", re.IGNORECASE)
_UNKNOWN_ACTION = re.compile(rf"(?<!\S)\(?(?:{_UNKNOWN})\)?(?!\S)")
_NAME = r"((?:[\w.@-]++/)*+[\w.-]++)"
_NAME_IN_INFO = re.compile(
    rf"""(?:[\w+]++[: ] *+)?(?:(?:file(?:name|path)?|title|name|path)[=:] ?)?["']?{_NAME}["']?(?: edit)?"""
)
_NAME_ALONE = re.compile(
    r"[\s#*_`>-]*+(?:\d+\. )?[*`]*+"
    rf"(?:(?:(?:new|updated) )?(?:file(?:name)?|path)[*]*+ ?[:=]|updated)?[\s*`]*+{_NAME}[\s*`:]*+",
    re.IGNORECASE,
)
_FILE_NAME = re.compile(r"(?<![\w./:@\\-])(?:\./)?(?:[\w.-]++/)*+[\w-]++(?:\.[\w-]++)++(?![/(])")
_PRODUCTS = frozenset({"node.js", "next.js", "vue.js", "react.js", "express.js", "three.js", "d3.js", "chart.js"})


@dataclass(frozen=True)
class Block:
    body: str  # with Unix line ends
    language: str = ""  # by its usual file extension, where it is known
    path: str | None = None  # as the model wrote it
    action: Action = "write"
    closed: bool = True  # and at a fence that is surely its own
    runs_to_the_end: bool = False  # the reply ends inside it
    is_new: bool = False  # its author says that there is no such file yet
    heading: str = ""  # what stands in place of `path=`: a name after the language, or the line above the fence
    info: str = ""  # what follows the opening fence
    source: str = ""  # as it stands in the reply, with its fences
    after: str = ""  # the text up to the next block

    @property
    def named(self) -> str | None:
        """The file that the heading names, if it says no more than that."""
        found = _NAME_ALONE.fullmatch(self.heading)
        return found[1].removeprefix("./") if found else None

    @property
    def is_transcript(self) -> bool:
        return self.body.lstrip().startswith((">>>", "In [", "$ ", "Traceback (most"))


def read_blocks(reply: str) -> list[Block]:
    """The outermost fenced blocks, in order."""
    return split_reply(reply)[1]


def ends_inside_block(reply: str) -> bool:
    """Whether the reply was cut off in a block. A stray fence with nothing after it opens none."""
    blocks = read_blocks(reply)
    if not blocks or not blocks[-1].runs_to_the_end:
        return False
    last = blocks[-1]
    return bool(last.body.strip() or last.language or last.path)


def split_reply(reply: str) -> tuple[str, list[Block]]:
    """The text before the first block, and the blocks."""
    lines = unix_lines(reply).encode(errors="replace").decode().split("\n")
    loose: list[list[str]] = [[]]
    blocks = []
    at = 0
    while at < len(lines):
        opener = _FENCE.fullmatch(lines[at])
        if opener:
            above = next((line for line in reversed(loose[-1]) if line.strip()), "")
            block, at = _block_at(lines, at, opener, above)
            blocks.append(block)
            loose.append([])
        else:
            outside = _group_or_line(lines, at)
            loose[-1] += outside
            at += len(outside)
    first, *others = map("\n".join, loose)
    return first, [replace(block, after=after) for block, after in zip(blocks, others, strict=True)]


def _group_or_line(lines: list[str], at: int) -> list[str]:
    """A group that stands in no block may quote a fence."""
    if SEARCH.fullmatch(lines[at]):
        for end in range(at + 1, len(lines)):
            if REPLACE.fullmatch(lines[end]):
                return lines[at : end + 1]
            if SEARCH.fullmatch(lines[end]):
                break
    return [lines[at]]


def _block_at(lines: list[str], at: int, opener: re.Match[str], above: str) -> tuple[Block, int]:
    """The block, and the line after it."""
    info = opener[3].strip()
    block = _announced(info, above)
    end, has_closer, is_sure = _end_of(lines, at + 1, opener, block)
    following = end + 1 if has_closer else end
    block = replace(
        block,
        body="".join(f"{line}\n" for line in _outdented(lines[at + 1 : end], opener[1])),
        closed=has_closer and is_sure,
        runs_to_the_end=end == len(lines),
        info=info,
        source="\n".join(lines[at:following]),
    )
    return block, following


def _outdented(lines: list[str], indent: str) -> list[str]:
    """A block in a list is indented like its fence. Where the fence alone is, the lines stay as they are."""
    filled = [line for line in lines if line.strip()]
    is_even = all(line.startswith(indent) for line in filled)
    return [line.removeprefix(indent) for line in lines] if is_even or filled[0].startswith(indent) else lines


def _announced(info: str, above: str) -> Block:
    found = _PATH.search(info)
    words = (info[: found.start()] if found else info).lower().split()
    language = LANGUAGE_OF.get(words[0], words[0]) if words else ""
    if not found:
        name = _NAME_IN_INFO.fullmatch(info)
        if name and "." in name[1]:
            return Block("", "diff" if language == "diff" else language_of(name[1]), heading=name[1])
        return Block("", language, heading=above[:300])
    if found[3] is None:
        path, rest = found[1] or found[2] or "", info[found.end() :]
    else:
        end = _BARE_PATH_END.search(found[3])
        path, rest = (found[3][: end.start()].strip(), found[3][end.start() :]) if end else (found[3], "")
    words += [word.rpartition("=")[2].strip("\"'()") for word in rest.lower().split()]
    action: Action = "write"
    if "delete" in words:
        action = "delete"
    elif "edit" in words:
        action = "edit"
    elif _UNKNOWN_ACTION.search(" ".join([rest.lower(), *words])):
        action = "unknown"
    return Block("", language, path, action, is_new="new" in words)


def _end_of(lines: list[str], start: int, opener: re.Match[str], block: Block) -> tuple[int, bool, bool]:
    """The line, whether a fence stands there, and whether that is surely the closing one.

    Models nest fences of one length, which Markdown does not allow, so inner ones are paired up.
    """
    path = block.path or block.named or ""
    holds_examples = language_of(block.path or "") == "md"
    depth = 0
    for at, fence in _fences_after(lines, start, opener):
        if _PATH.search(fence[3]) and not holds_examples:
            return at, False, True
        if fence[3].strip():
            depth += 1
        elif depth:
            depth -= 1
        else:
            opens = _opens_bare(lines, start, at, opener, is_prose(path)) if path else False
            if not opens:
                return at, True, opens is not None
            depth += 1
    return len(lines), False, True


def _fences_after(lines: list[str], start: int, opener: re.Match[str]) -> Iterator[tuple[int, re.Match[str]]]:
    """Those that could close the opener: not shorter, not far indented, and not within an edit."""
    held: list[tuple[int, re.Match[str]]] | None = None
    for at in range(start, len(lines)):
        fence = _FENCE.fullmatch(lines[at])
        if fence and fence[2].startswith(opener[2]) and len(fence[1].expandtabs(4)) < len(opener[1].expandtabs(4)) + 4:
            if held is None:
                yield at, fence
            else:
                held.append((at, fence))
        elif SEARCH.fullmatch(lines[at]):
            yield from held or ()  # the group before was never ended
            held = []
        elif REPLACE.fullmatch(lines[at]):
            held = None
    yield from held or ()


def _opens_bare(lines: list[str], start: int, at: int, opener: re.Match[str], in_prose: bool) -> bool | None:
    """Whether this bare fence opens an inner block, or closes the file; None if both readings make sense."""
    later = list(islice(_fences_after(lines, at + 1, opener), 2))
    above, below = lines[at - 1].strip(), "".join(lines[at + 1 : at + 2]).strip()
    if not later or later[0][1][3].strip() or REPLACE.fullmatch(above):
        return False
    second = later[0][0]
    if not "".join(lines[at + 1 : second]).strip():
        return False
    if not later[1:] or _PATH.search(later[1][1][3]):  # one fence is missing, or one too many
        return None if in_prose else False
    is_deeper = len(lines[at]) - len(lines[at].lstrip()) > len(opener[1]) and later[0][1][1] != opener[1]
    second_opens = bool(lines[second + 1].strip()) and later[1][0] != second + 1
    if is_deeper or (below and not second_opens):
        return True
    if not in_prose:
        return at - start in quoted_lines([*lines[start:at], ""])
    introduces = lines[second - 1].rstrip().endswith(":") or not lines[second - 1].strip()
    if not below:
        return False if second_opens and (introduces or not above.endswith(":")) else None
    if introduces:
        return None if not above or above.endswith(":") else False
    return True if not above or above.endswith(":") or above.startswith("#") else None


def files_named(instruction: str) -> list[str]:
    names = (name.removeprefix("./") for name in _FILE_NAME.findall(instruction))
    return list(dict.fromkeys(name for name in names if language_of(name) and name.lower() not in _PRODUCTS))
