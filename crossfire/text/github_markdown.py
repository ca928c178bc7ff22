"""Puts untrusted text into GitHub's Markdown, where it must not notify, link, load or end anything."""

import re

from crossfire.text.fences import fence_for
from crossfire.text.phrases import one_line, printable

_BREAK = "\u200b"  # has no width
_CODE_OR_ADDRESS = re.compile(
    r"(?<!`)(?P<ticks>`{1,3})(?!`)(?P<code>.{1,500}?)(?<!`)(?P=ticks)(?!`)"
    r"|(?P<address>(?i:https?://|ftp://|www\.)[^\s`<>]*[^\s`<>.,;:!?)\]\"'])"
)
# GitHub seeks mentions and references in the rendered text, so a backslash would not stop them.
_REFERENCE = re.compile(r"(?i)@|#(?=\d)|gh-(?=\d)|:(?=//)|www(?=\.)")
_MARKUP = re.compile(r"[\\*\[\]~|$#]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "`": "&#96;"})
_STARTS_A_BLOCK = re.compile(r"^(\d*)([-+=.)])")
# GitHub's parser caps the length of a delimiter, so a very long run of backticks could close any of them.
_LONG_RUN = re.compile(r"`{16}(?=`)")


def prose(text: str, length: int = 2000) -> str:
    """One line. Its code spans are kept, and its web addresses become code spans."""
    line = printable(one_line(text, length))
    written, position = "", 0
    for found in _CODE_OR_ADDRESS.finditer(line):
        between = _escaped(line[position : found.start()])
        if written and not between:
            between = " "  # or two spans would share their backticks
        written += between + code(found["code"] or found["address"])
        position = found.end()
    return _STARTS_A_BLOCK.sub(r"\1\\\2", written + _escaped(line[position:]))


def code(text: str) -> str:
    """A code span."""
    text = _without_long_runs(printable(text).strip()) or " "
    if "`" not in text:
        return f"`{text}`"
    fence = fence_for(text)
    return f"{fence} {text} {fence}"


def code_block(text: str, language: str = "text") -> str:
    """It must start a line, outside any list or quotation."""
    text = _as_shown(text)
    fence = fence_for(text)
    return f"{fence}{language}\n{text}\n{fence}"


def suggestion(text: str) -> str | None:
    """None if a block could not hold the text exactly. An empty one deletes its lines."""
    if not text:
        return "```suggestion\n```"
    text = text.removesuffix("\n")
    return code_block(text, "suggestion") if _as_shown(text) == text else None


def _escaped(text: str) -> str:
    broken = _REFERENCE.sub(rf"\g<0>{_BREAK}", text)
    return _MARKUP.sub(r"\\\g<0>", broken).translate(_ENTITIES)


def _as_shown(text: str) -> str:
    lines = ("\t".join(map(printable, line.split("\t"))) for line in text.replace("\r\n", "\n").split("\n"))
    return _without_long_runs("\n".join(lines))


def _without_long_runs(text: str) -> str:
    return _LONG_RUN.sub(rf"\g<0>{_BREAK}", text)
