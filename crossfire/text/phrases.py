"""Small pieces of wording for messages and prompts."""

import html
import itertools
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from types import MappingProxyType

_LINE_BREAK_OR_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_CODE_OR_ACTIVE = re.compile(
    r"(\\.|(?<!`)(`+)(?!`).{1,500}?(?<!`)\2(?!`)|<https?://[^\s<>]+>)|<(?=[A-Za-z/!?])|!(?=\[)"
)


def one_line(text: str, length: int = 160) -> str:
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def inert(line: str) -> str:
    """A line of Markdown that brings no HTML or image into a viewer."""
    return _CODE_OR_ACTIVE.sub(lambda found: found[1] or f"\\{found[0]}", line)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def quote(tag: str, text: str, attributes: Mapping[str, str] = MappingProxyType({})) -> str:
    """The text, unchanged, between tags. A text that holds `</draft>` is put in `<draft-2>`, and so on."""
    name = _unclosable(tag, text)
    listed = "".join(f' {key}="{_escape(value)}"' for key, value in attributes.items())
    return f"<{name}{listed}>\n{text}\n</{name}>"


def _unclosable(tag: str, text: str) -> str:
    closer = rf"<\s*+/\s*+{re.escape(tag)}(?!\w)(?:\s*+-\s*+0*(\d+))?"
    taken = set(re.findall(closer, text, re.IGNORECASE))
    if not taken:
        return tag
    return next(f"{tag}-{number}" for number in itertools.count(2) if str(number) not in taken)


def _escape(value: str) -> str:
    escaped = html.escape(value, quote=False).replace('"', "&quot;")
    return _LINE_BREAK_OR_CONTROL.sub(lambda match: f"&#{ord(match[0])};", escaped)


def is_quoted_from(quotation: str, text: str) -> bool:
    """Whether the words stand in the text, in order. Case, punctuation, markup and an ellipsis are let pass."""
    words, position = _words(text), 0
    for piece in re.split(r"\.\.\.|…", quotation):
        position = words.find(_words(piece), position)
        if position < 0:
            return False
    return True


def _words(text: str) -> str:
    return "".join(re.findall(r"[^\W_]+", text.casefold()))


def nearest(word: str, valid: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(word.lower(), list(valid), n=1)), None)


def suggest(word: str, valid: Iterable[str]) -> str:
    names = list(valid)
    match = nearest(word, names)
    return f"Did you mean {match!r}?" if match else f"Valid names: {', '.join(names)}."


def printable(text: object) -> str:
    """Text from a file may hold escape sequences, which a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def paragraphs(texts: Iterable[str]) -> str:
    """Joined by blank lines, without the empty ones and the repeats."""
    return "\n\n".join(dict.fromkeys(text for text in texts if text))
