"""Tool calls that a server has left in a reply's text, in the `<tool_call>` tags of SmolLM3, Qwen and Hermes.

llama.cpp parses only the calls that a chat template can write back, and SmolLM3's template has no place for them.
"""

import json
import re
from typing import Any

from crossfire.replies.thinking import strip_thinking
from crossfire.text.fences import fences

_OPENING = re.compile(r"(?:^|(?<=</tool_call>))[ \t]*+<tool_call>", re.MULTILINE)
_NAME = re.compile(r'\s*+\{\s*+"name"\s*+:\s*+"([\w-]+)"')


def tagged_calls(reply: str) -> list[dict[str, Any]]:
    """In the form of a message's `tool_calls`. A tag in thinking, in a fence or in the work is only quoted."""
    if "<tool_call>" not in reply:
        return []
    before, *tagged = _OPENING.split(_outside_fences(strip_thinking(reply)))
    if "<work" in before:
        return []
    functions = [_function_in(piece.rsplit("</tool_call>", 1)[0]) for piece in tagged]
    return [{"function": function} for function in functions if function]


def _outside_fences(text: str) -> str:
    pieces, position = [], 0
    for fence in fences(text):
        pieces.append(text[position : fence.start])
        position = fence.end
    return "".join([*pieces, text[position:]])


def _function_in(body: str) -> dict[str, Any] | None:
    try:
        function = json.loads(body, strict=False)
    except (ValueError, RecursionError):
        named = _NAME.match(body)  # it stays a call, so that the model is told that its arguments cannot be read
        return {"name": named[1], "arguments": body[named.end() :]} if named else None
    return function if isinstance(function, dict) and isinstance(function.get("name"), str) else None
