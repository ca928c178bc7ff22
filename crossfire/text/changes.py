"""The files in a reply: finding their blocks, and applying search-and-replace edits."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher, get_close_matches
from typing import Literal

from crossfire.text.decoding import unix_lines

Action = Literal["write", "edit", "delete"]

_FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)([^`]*+)")
_PATH = re.compile(r"""(?:^|[\s:,{])path[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(.*))""", re.IGNORECASE)
_BARE_PATH_END = re.compile(r"\s(?:(?:edit|delete)(?=\s|$)|\w+=)", re.IGNORECASE)
_SEARCH = re.compile(r"\s*<{5,9} ?SEARCH\s*")
_DIVIDER = re.compile(r"={7}\s*")
_REPLACE = re.compile(r"\s*>{5,9} ?REPLACE\s*")
_LINE = re.compile(r"([^\r\n]*+)(\r\r\n|\r\n|\r|\n|\Z)")
_FILE_NAME = re.compile(r"(?<![\w./:@\\-])(?:\./)?(?:[\w.-]++/)*+[\w-]++(?:\.[\w-]++)++(?![/(])")
_PRODUCTS = frozenset({"node.js", "next.js", "vue.js", "react.js", "express.js", "three.js", "d3.js", "chart.js"})
_LANGUAGES = """
    py python python3 py3|js javascript node mjs cjs|ts typescript|jsx|tsx|json|toml|yaml yml|md markdown|txt text
    |sh bash shell zsh|rs rust|go golang|rb ruby|java|kt kotlin|swift|c h|cpp c++ cc hpp|cs csharp|php|lua|pl perl
    |sql|html|css|xml|csv|ini cfg|tex latex|rst|hs haskell|scala|jl julia|zig|dart|ps1 powershell
"""
_LANGUAGE_OF = {name: group.split()[0] for group in _LANGUAGES.split("|") for name in group.split()}


class DoesNotApply(Exception):
    """The message follows the file's name, and tells the author what to do."""


@dataclass(frozen=True)
class Block:
    body: str  # with Unix line ends
    language: str = ""  # by its usual file extension, where it is known
    path: str | None = None  # as the model wrote it
    action: Action = "write"
    closed: bool = True

    @property
    def is_transcript(self) -> bool:
        return self.body.lstrip().startswith((">>>", "In [", "$ ", "Traceback (most"))


def language_of(path: str) -> str:
    return _LANGUAGE_OF.get(path.rpartition(".")[2].lower(), "") if "." in path else ""


def read_blocks(reply: str) -> list[Block]:
    """The outermost fenced blocks, in order."""
    lines = unix_lines(reply).encode(errors="replace").decode().split("\n")
    blocks, at = [], 0
    while at < len(lines):
        if opener := _FENCE.fullmatch(lines[at]):
            block = _announced(opener[3].strip())
            end, closed = _end_of(lines, at + 1, opener, block)
            inside = [line.removeprefix(opener[1]) for line in lines[at + 1 : end]]
            if block.action == "write" and _SEARCH.fullmatch(next(filter(str.strip, inside), "")):
                block = replace(block, action="edit")
            blocks.append(replace(block, body="".join(f"{line}\n" for line in inside), closed=closed))
            at = end if closed else end - 1
        at += 1
    return blocks


def _announced(info: str) -> Block:
    found = _PATH.search(info)
    words = (info[: found.start()] if found else info).lower().split()
    language = _LANGUAGE_OF.get(words[0], words[0]) if words else ""
    if not found:
        return Block("", language)
    if found[3] is None:
        path, rest = found[1] or found[2] or "", info[found.end() :]
    else:
        end = _BARE_PATH_END.search(found[3])
        path, rest = (found[3][: end.start()].strip(), found[3][end.start() :]) if end else (found[3], "")
    words += rest.lower().split()
    return Block("", language, path, "delete" if "delete" in words else "edit" if "edit" in words else "write")


def _end_of(lines: list[str], start: int, opener: re.Match[str], block: Block) -> tuple[int, bool]:
    """Models nest fences of one length, which Markdown does not allow, so inner ones are paired up."""
    is_prose = language_of(block.path or "") == "md"
    depth = 0
    for at, fence in _fences_after(lines, start, opener):
        if _PATH.search(fence[3]) and not is_prose:
            return at, False
        if fence[3].strip() or (is_prose and not depth and _opens_bare(lines, at, opener)):
            depth += 1
        elif depth:
            depth -= 1
        else:
            return at, True
    return len(lines), False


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
        elif _SEARCH.fullmatch(lines[at]):
            yield from held or ()  # the group before was never ended
            held = []
        elif _REPLACE.fullmatch(lines[at]):
            held = None
    yield from held or ()


def _opens_bare(lines: list[str], at: int, opener: re.Match[str]) -> bool:
    """An opener follows a gap or a colon, has text right below it, and leaves two fences to close with."""
    before = lines[at - 1].strip()
    if (before and not before.endswith(":")) or not "".join(lines[at + 1 : at + 2]).strip():
        return False
    later = _fences_after(lines, at + 1, opener)
    first, second = next(later, None), next(later, None)
    return bool(first and second and not first[1][3].strip() and not _PATH.search(second[1][3]))


def files_named(instruction: str) -> list[str]:
    names = (name.removeprefix("./") for name in _FILE_NAME.findall(instruction))
    return list(dict.fromkeys(name for name in names if language_of(name) and name.lower() not in _PRODUCTS))


def file_blocks(blocks: Sequence[Block], instruction: str, exists: Callable[[str], bool]) -> list[Block]:
    """Small models forget `path=`. Where the task names one new file, the first block that suits it is that file."""
    if labelled := [block for block in blocks if block.path is not None]:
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


def has_edits(body: str) -> bool:
    return any(_SEARCH.fullmatch(line) for line in body.split("\n"))


def apply_edits(text: str, body: str) -> str:
    """Applies an edit block's groups in turn, to a text with Unix line ends. Raises DoesNotApply."""
    groups = list(_groups(body))
    if not groups:
        raise DoesNotApply("the edit has no group of <<<<<<< SEARCH, ======= and >>>>>>> REPLACE lines.")
    for number, group in enumerate(groups, 1):
        try:
            text = _apply_group(text, group)
        except DoesNotApply as error:
            raise DoesNotApply(f"edit {number} of {len(groups)}: {error}" if groups[1:] else str(error)) from None
    return text


def _groups(body: str) -> Iterator[list[str]]:
    group: list[str] | None = None
    for line in body.split("\n"):
        if _SEARCH.fullmatch(line):
            if group is not None:
                break
            group = []
        elif _REPLACE.fullmatch(line):
            if group is None:
                raise DoesNotApply("a >>>>>>> REPLACE line has no <<<<<<< SEARCH line before it.")
            yield group
            group = None
        elif group is not None:
            group.append(line)
    if group is not None:
        raise DoesNotApply("a <<<<<<< SEARCH line has no >>>>>>> REPLACE line after it.")


def _apply_group(text: str, group: list[str]) -> str:
    dividers = [at for at, line in enumerate(group) if _DIVIDER.fullmatch(line)]
    if not dividers:
        raise DoesNotApply("there is no ======= line between the old lines and the new.")
    lines = text.removesuffix("\n").split("\n") if text else []
    # A heading's underline looks like the divider, so the longest search that is in the file wins.
    divider = next((at for at in reversed(dividers[1:]) if _places(lines, group[:at])), dividers[0])
    old, new = group[:divider], group[divider + 1 :]
    if not "".join(old).strip():
        if text.strip():
            raise DoesNotApply("the SEARCH part is empty. Quote the lines next to which the new ones go.")
        return "".join(f"{line}\n" for line in new)
    places = _places(lines, old)
    if len(places) > 1:
        where = ", ".join(str(place + 1) for place in places[:5])
        raise DoesNotApply(f"the SEARCH lines occur {len(places)} times (lines {where}). Add lines around them.")
    if places:
        lines[places[0] : places[0] + len(old)] = new
        return "\n".join(lines) + "\n" * (bool(lines) and text.endswith("\n"))
    # Part of one line is safe to replace by one line; more would lose its indentation.
    if len(old) == len(new) == 1 and len(re.findall(part := _whole_words(old[0].rstrip()), text)) == 1:
        return re.sub(part, lambda _: new[0].rstrip(), text)
    raise DoesNotApply(f"the SEARCH lines are not in the file. {_hint(lines, old)}")


def _whole_words(part: str) -> str:
    return rf"(?<!\w){re.escape(part)}(?!\w)"


def _places(lines: list[str], old: list[str], trim: Callable[[str], str] = str.rstrip) -> list[int]:
    have, want = [trim(line) for line in lines], [trim(line) for line in old]
    return [at for at, line in enumerate(have) if line == want[0] and have[at : at + len(want)] == want]


def _hint(lines: list[str], old: list[str]) -> str:
    if places := _places(lines, old, str.strip):
        start, lead = places[0], "Their indentation differs"
    else:
        stripped = [line.strip()[:200] for line in lines]
        offset, anchor = max(enumerate(old), key=lambda pair: len(pair[1].strip()))
        if not (close := get_close_matches(anchor.strip()[:200], stripped, n=1)):
            return "Copy them exactly from the file as it was shown."
        start, lead = max(0, stripped.index(close[0]) - offset), "Copy them exactly"
    nearest = "\n".join(line[:200] for line in lines[start : start + min(len(old), 12)])
    return f"{lead}; from line {start + 1} the file has:\n{nearest}"


def with_line_ends_of(original: str, text: str) -> str:
    """Lines that stay keep their own ends, and new ones get the original's most common."""
    old = [(line, end) for line, end in _LINE.findall(original) if end]
    counts = Counter(end for _, end in old)
    usual = counts.most_common(1)[0][0] if counts else "\n"
    if len(counts) < 2:
        return text.replace("\n", usual)
    *lines, last = text.split("\n")
    ends = [usual] * len(lines)
    for was, now, size in SequenceMatcher(None, [line for line, _ in old], lines).get_matching_blocks():
        ends[now : now + size] = [end for _, end in old[was : was + size]]
    return "".join(line + end for line, end in zip(lines, ends, strict=True)) + last
