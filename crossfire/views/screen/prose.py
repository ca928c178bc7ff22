"""The part of a raw reply that is worth watching: not its thinking, and not the blocks that are meant for Crossfire."""

import re

from crossfire.text.fences import trim
from crossfire.text.lenient_json import object_end
from crossfire.text.thinking import strip_thinking

# Any object that opens a line is held back. If it belongs to the speech, it comes with the finished text.
_BLOCK = re.compile(r"""^\{(?=\s*+["'])|\{(?=\s*+["']?(?:crossfire_|debate_meta|stance\b))""", re.MULTILINE)
_FENCE = r"^[ \t]*+(?:`{3,}+|~{3,}+)"
_LABEL = r"^[#*` ]{0,8}+(?:debate_meta|crossfire_\w++)[*`: ]{0,8}+|<debate_meta>"
_LEAD_IN = re.compile(rf"(?:(?:{_FENCE}[ \t]*+(?:json)?[ \t]*+(?:debate_meta)?|{_LABEL}|`)\s*+)++\Z", re.I | re.M)
_LEAD_OUT = re.compile(r"(?:\s*+(?:`++(?=[ \t]*+(?:\n|\Z))|</debate_meta>))*+")
_UNDECIDED = re.compile(r"(?:\{\s*+)?[!-~]{0,32}+\Z")  # a word that may yet turn out to open a block
_REACH = 120  # characters in which to look for the last two


def prose_in(reply: str, *, is_whole: bool) -> str:
    text = strip_thinking(reply + "\n" * is_whole)
    if not is_whole:
        text = _without(_UNDECIDED, text)
    passages, position = [], 0
    while block := _BLOCK.search(text, position):
        passages.append(_without(_LEAD_IN, text[position : block.start()]))
        end, is_closed = object_end(text, block.start())
        closers = _LEAD_OUT.match(text, end)
        position = closers.end() if closers and is_closed else len(text)
    passages.append(text[position:] if is_whole else _without(_LEAD_IN, text[position:]))
    return "\n\n".join(filter(None, map(trim, passages)))


def _without(ending: re.Pattern[str], text: str) -> str:
    found = ending.search(text, max(0, len(text) - _REACH))
    return text[: found.start()] if found else text
