"""Splits a text into the smallest parts that can be lost: sentences, headings, list items, rows and lines of verse."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from crossfire.text.sentences import sentences

_HAN = "\u3400-\u9fff"
_KANA = "\u3040-\u30fa\u30fc-\u30ff"
_UNSPACED_ALPHABETS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # `\w` leaves out their vowel signs
_TOKEN = re.compile(
    rf"([{_UNSPACED_ALPHABETS}]++)|([{_HAN}{_KANA}]|(?:[^\W_{_HAN}{_KANA}{_UNSPACED_ALPHABETS}]|[{_INDIC}])++)"
)
_UNSPACED = re.compile(f"[{_UNSPACED_ALPHABETS}]")
# These alphabets end a sentence with a space.
_SPACE_AS_STOP = re.compile(rf"(?<=[{_UNSPACED_ALPHABETS}])\s++(?=[{_UNSPACED_ALPHABETS}])")
_LINE = re.compile(r"[^\n]*+\n\s*+|[^\n]++")
_OWN_LINE = re.compile(r"\s*+(?:#++ |\||```|~~~)|[!-~]{45,}+\s*+\Z")  # the last is a link or a path
_MARKUP = re.compile(r"^\s*+(?:(?:```|~~~).*|\d{1,3}[.)]\s)|</?[a-z][a-z0-9]*+ ?/?>")
_WRAPPED_WIDTHS = range(45, 131)
_LONGEST = 600  # characters; a text with no stops is compared in pieces
_PIECE = re.compile(r".{1,200}(?:\s|\Z)|.{200}", re.DOTALL)


class Statement(NamedTuple):
    start: int
    end: int
    text: str
    words: tuple[str, ...]


def statements(text: str) -> list[Statement]:
    """In reading order. Markup with no words, such as a rule or a fence, is left out."""
    found = []
    position = 0
    for part in _parts(text):
        words = _words(_MARKUP.sub(" ", part))
        if words:
            start = position + len(part) - len(part.lstrip())
            stripped = part.strip()
            found.append(Statement(start, start + len(stripped), stripped, words))
        position += len(part)
    return found


def is_unspaced(word: str) -> bool:
    """Where an alphabet has no spaces, three letters stand for a word, and one starts at every letter."""
    return bool(_UNSPACED.match(word))


@lru_cache(1 << 16)
def letters_in(word: str) -> int:
    """How much a word says, in Latin letters."""
    if "\u3400" <= word[0] <= "\u9fff":
        return 4
    if "\u3040" <= word[0] <= "\u30ff":
        return 2
    if is_unspaced(word):
        return 1
    return min(len(word), 8)


def _words(text: str) -> tuple[str, ...]:
    words: list[str] = []
    for unspaced, word in _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word:
            words.append(word)
        else:
            words.extend(unspaced[at : at + 3] for at in range(max(1, len(unspaced) - 2)))
    return tuple(words)


def _parts(text: str) -> Iterator[str]:
    """Together they are the text."""
    column = 0
    for sentence in sentences(text):
        lines = list(_unwrapped_lines(sentence, column))
        _, line_end, last_line = sentence.rpartition("\n")
        column = _width(last_line.lstrip()) if line_end else column + _width(last_line)
        for line in lines:
            cuts = [0, *(space.end() for space in _SPACE_AS_STOP.finditer(line)), len(line)]
            for start, end in pairwise(cuts):
                if end - start > _LONGEST:
                    yield from _PIECE.findall(line[start:end])
                else:
                    yield line[start:end]


def _width(text: str) -> int:
    return sum(2 if character >= "\u2e80" else 1 for character in text)


def _unwrapped_lines(sentence: str, column: int) -> Iterator[str]:
    """Splits at the line ends that the author meant, and not at those that only wrap a paragraph."""
    lines = _LINE.findall(sentence)
    runs_on = column > 0 or any(not line[0].isupper() and not line[0].isdigit() for line in lines[1:])
    held: list[str] = []
    for line in lines:
        held.append(line)
        is_wrapped = runs_on and column + _width(line.rstrip()) in _WRAPPED_WIDTHS
        column = 0
        if not is_wrapped or _OWN_LINE.match(line):
            yield "".join(held)
            held = []
    yield "".join(held)
