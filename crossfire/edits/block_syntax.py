"""Syntax errors in a reply's code blocks."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from crossfire.checks.syntax import file_error, find_flaw
from crossfire.edits.blocks import Block
from crossfire.edits.search_replace import opens_with_group
from crossfire.text.decoding import unix_lines

_NAMES = {"py": "Python", "json": "JSON", "toml": "TOML"}
_DEFINITION = re.compile(r"^(?:def|async def|class) ", re.MULTILINE)


def block_errors(blocks: Sequence[Block]) -> list[str]:
    """Of a reply that is tried on no project: its files if it names any, and otherwise all of its code."""
    blocks = [replace(block, action="edit") if opens_with_group(block.body) else block for block in blocks]
    if files := [block for block in blocks if block.path is not None]:
        errors = (file_error(block.path or "", block.body) for block in files if block.action == "write")
        return [error for error in errors if error]
    return [
        flaw.describe(f"block {number} ({_NAMES[block.language]})")
        for number, block in enumerate(blocks, 1)
        if block.action == "write" and block.body.strip() and not block.is_transcript
        if (flaw := find_flaw(block.language, textwrap.dedent(block.body), is_file=False))
    ]


def unfenced_python(reply: str) -> list[Block]:
    """Asked for code alone, small models leave out the fence. A sentence can parse too, so it must define something."""
    body = unix_lines(reply).strip("\n") + "\n"
    return [Block(body, "py")] if _DEFINITION.search(body) and not find_flaw("py", body, is_file=True) else []
