"""Native tool calls that a server has left in a reply's text.

llama.cpp parses only the calls that a chat template can write back, and SmolLM3's template has no place for them.
SmolLM3, Qwen and Hermes put each call in `<tool_call>` tags, which small models often forget.
"""

import json
import re
from collections.abc import Collection
from typing import Any

from crossfire.replies.thinking import strip_thinking
from crossfire.text.fences import fences

_TAG = r"(?:^|(?<=</tool_call>))[ \t]*+<tool_call>\s*+"
_NAMED = r'\{\s*+"name"\s*+:\s*+"(%s)"'


def unparsed_calls(reply: str, offered: Collection[str]) -> list[dict[str, Any]]:
    """In the form of a message's `tool_calls`. A call in thinking, among fenced code or in the work is only quoted."""
    if '"name"' not in reply:
        return []
    text = _unquoted(strip_thinking(reply))
    # Without tags, only the name of a tool on offer tells a call from other JSON.
    untagged = _NAMED % "|".join(map(re.escape, offered))
    starts = [found.end() for found in re.finditer(rf"{_TAG}|^(?={untagged})", text, re.MULTILINE)]
    starts = list(dict.fromkeys(starts))
    if not starts or "<work" in text[: starts[0]]:
        return []
    functions = [_function_in(text[start:end]) for start, end in zip(starts, [*starts[1:], None], strict=True)]
    return [{"function": function} for function in functions if function]


def _unquoted(text: str) -> str:
    """The text outside its fences. A reply that is one fence of JSON quotes nothing."""
    text = text.strip()
    pieces, position = [], 0
    for fence in fences(text):
        if text.startswith(("```json\n", "```\n")) and (fence.start, fence.end) == (0, len(text)):
            return fence.body
        pieces.append(text[position : fence.start])
        position = fence.end
    return "".join([*pieces, text[position:]])


def _function_in(text: str) -> dict[str, Any] | None:
    try:
        function = json.JSONDecoder(strict=False).raw_decode(text)[0]
    except (ValueError, RecursionError):
        named = re.match(_NAMED % r"[\w-]+", text)  # it stays a call, so that the model is told what is wrong
        return {"name": named[1], "arguments": text[named.end() :].partition("</tool_call>")[0]} if named else None
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        return None
    return function if function.keys() <= {"name", "arguments"} else None
