"""Syntax errors in a reply's code blocks."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from crossfire.checks.syntax import Flaw, file_error, find_flaw
from crossfire.edits.blocks import Block
from crossfire.edits.groups import opens_with_group
from crossfire.text.decoding import unix_lines

_NAMES = {"py": "Python", "json": "JSON", "toml": "TOML"}
_NO_PROGRAM = ("json", "toml", "yaml", "txt", "sh", "console")
_NOTEBOOK_COMMAND = re.compile(r"^[%!]++[a-z].*", re.MULTILINE)
_WORD = re.compile(r"\w+")
_DEFINITION = re.compile(r"^(?:def|async def|class) ", re.MULTILINE)


class BlockErrors(NamedTuple):
    messages: tuple[str, ...]
    only_in_snippets: bool = False


def block_errors(blocks: Sequence[Block]) -> BlockErrors:
    """Of a reply that is tried on no project: its files if it names any, and otherwise all of its code."""
    blocks = [replace(block, action="edit") if opens_with_group(block.body) else block for block in blocks]
    if any(block.path is not None for block in blocks):
        errors = [file_error(block.path, block.body) for block in blocks if block.path and block.action == "write"]
        return BlockErrors(tuple(error for error in errors if error))

    messages: list[str] = []
    broken: list[Block] = []
    sound: list[Block] = []
    for number, block in enumerate(blocks, 1):
        if block.action != "write" or not block.body.strip() or block.is_transcript:
            continue
        flaw = _flaw_in(block)
        if flaw:
            messages.append(flaw.describe(f"block {number} ({_NAMES[block.language]})"))
            broken.append(block)
        elif block.language:
            sound.append(block)
    return BlockErrors(tuple(messages), only_in_snippets=bool(broken) and _are_snippets(broken, sound))


def _flaw_in(block: Block) -> Flaw | None:
    code = textwrap.dedent(block.body)
    flaw = find_flaw(block.language, code, is_file=False)
    if flaw and block.language == "py":
        return find_flaw("py", _NOTEBOOK_COMMAND.sub("pass", code), is_file=False)
    return flaw


def _are_snippets(broken: Sequence[Block], sound: Sequence[Block]) -> bool:
    """A snippet is data beside a program, a few lines beside many, or the faulty version of a sound block."""
    if not sound:
        return False
    longest = max(sound, key=lambda block: len(block.body))
    has_program = any(block.language not in _NO_PROGRAM for block in sound)
    sound_words = {word for block in sound if block.language == "py" for word in _WORD.findall(block.body)}
    for block in broken:
        words = set(_WORD.findall(block.body))
        if block.language == "py":
            is_snippet = len(block.body) * 2 < len(longest.body) and not _DEFINITION.search(block.body)
            is_snippet = is_snippet or len(words & sound_words) >= 0.8 * len(words)
        else:
            is_snippet = has_program or len(block.body) < len(longest.body)
        if not is_snippet:
            return False
    return True


def unfenced_python(reply: str) -> list[Block]:
    """Asked for code alone, small models leave out the fence. A sentence can parse too, so it must define something."""
    body = unix_lines(reply).strip("\n") + "\n"
    return [Block(body, "py")] if _DEFINITION.search(body) and not find_flaw("py", body, is_file=True) else []
