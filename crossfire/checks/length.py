"""A length that a text should have: measuring it, reading it from --length, and finding a plain count in a task."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from crossfire.text.phrases import one_line
from crossfire.text.sentences import sentences

Unit = Literal["words", "characters", "sentences", "paragraphs", "pages", "lines"]
Bound = Literal["about", "exactly", "at most", "at least", "between"]

WORDS_PER_PAGE = 500
_TOLERANCE = 0.15
_TOKENS = {"words": 1.4, "characters": 0.3, "sentences": 30, "paragraphs": 140, "pages": 700, "lines": 12}

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese are counted by the character
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}—]++")
_NOT_PROSE = re.compile(r"^[ \t]*+(?:#{1,6} .*+|```.*+|[-*_]{3,}+\s*?$|\*\*[^*\n]++\*\*[ \t\r]*+$)", re.MULTILINE)


@dataclass(frozen=True)
class Target:
    count: int
    unit: Unit
    bound: Bound = "about"
    upper: int = 0  # only with "between"

    def describe(self) -> str:
        if self.bound == "between":
            return f"between {self.count:,} and {self.upper:,} {self.unit}"
        return f"{self.bound} {self.count:,} {self.unit[:-1] if self.count == 1 else self.unit}"

    def measure(self, text: str) -> int:
        """The text's length in this target's unit. A page that is begun counts."""
        return math.ceil(_size(text, self.unit))

    def met(self, text: str) -> bool:
        size = _size(text, self.unit)
        match self.bound:
            case "at most":
                return size <= self.count
            case "at least":
                return math.ceil(size) >= self.count
            case "exactly":
                return math.ceil(size) == self.count
            case "between":
                return self.count <= math.ceil(size) <= self.upper
        return abs(size - self.count) <= max(self.count * _TOLERANCE, 0.5)

    @property
    def likely_tokens(self) -> int:
        return math.ceil(max(self.count, self.upper) * _TOKENS[self.unit])


def count_words(text: str) -> int:
    return int(_size(text, "words"))


@lru_cache(16)
def _size(text: str, unit: Unit) -> float:
    if unit == "characters":
        return len(text.strip())
    if unit == "words":
        return _count_worded(_WORD.findall(text))
    if unit == "pages":
        return _size(text, "words") / WORDS_PER_PAGE
    body = _NOT_PROSE.sub("", text)
    if unit == "sentences":
        return _count_worded(sentences(body))
    if unit == "paragraphs":
        return _count_worded(re.split(r"\n[ \t\r]*+\n", body))
    return _count_worded(body.split("\n"))


def _count_worded(pieces: list[str]) -> int:
    return sum(any(map(str.isalnum, piece)) for piece in pieces)


_DIGITS = r"(?:\d{1,3}(?:[,. \xa0\u202f]\d{3}){1,2}|\d{1,3}(?:\.\d)?k|\d{1,7})"

# The name of each unit in English, German, Polish, French, Spanish, Chinese and Japanese.
_UNIT_NAMES: dict[Unit, str] = {
    "characters": r"char(?:acter)?s?|zeichen|znak(?:i|ów|ach)|caractères|caracteres|个?字符",
    "words": r"words?|wörtern?|worten?|słów|słow(?:a|ach)|wyraz(?:y|ów|ach)|mots|palabras|个?(?:单词|词|字)|文字|語",
    "sentences": r"sentences?|satz|sätzen?|zdań|zdani(?:e|a|u|ach)|phrases|frases|句",
    "paragraphs": r"paragraphs?|absatz|absätzen?|akapit(?:y|ów|ach)?|paragraphes?|párrafos?|个?段",
    "pages": r"pages?|seiten?|stron(?:a|ę|y|ie|ach)?|páginas?|页|ページ",
    "lines": r"lines?|zeilen?|lini(?:e|i|ach)|wers(?:y|ów|ach)|lignes?|líneas?|行",
}
_UNIT = "|".join(f"(?P<{unit}>{names})" for unit, names in _UNIT_NAMES.items())
_COUNT = re.compile(
    rf"(?<![a-z\d.,$/-])(?P<count>{_DIGITS})(?: ?[-–~] ?(?P<upper>{_DIGITS}))?[ \xa0-]?(?:{_UNIT})"
    rf"(?![^\W{_UNSPACED}])"
)


def counts_in(task: str) -> list[Target]:
    """Each plain count and unit. Only a model can tell whether one is meant as the length of the result."""
    targets = []
    for found in _COUNT.finditer(task.lower()):
        count, upper = _value(found["count"]), _value(found["upper"] or "0")
        if upper > count > 0:
            targets.append(Target(count, _unit_of(found), "between", upper))
        elif count:
            targets.append(Target(count, _unit_of(found)))
    return targets


def _unit_of(found: re.Match[str]) -> Unit:
    return next((unit for unit in _UNIT_NAMES if found[unit]), "words")


_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = (
    {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split(), 1)}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {"a single": 1}
)
_SPELLED = "|".join(_VALUES)
_NUMBER = rf"(?:{_DIGITS}|(?:a|{_SPELLED})[ -](?:hundred|thousand)|(?:{_SPELLED})(?:[ -](?:{_SPELLED}))?)"
_BOUNDS: dict[Bound, str] = {
    "at most": r"at most|(?:no|not) (?:be )?(?:more|longer) than|not (?:to )?exceed(?:ing)?|under|below|within|up to"
    r"|(?:less|fewer|shorter) than|max(?:imum|\.)?(?: length)?(?: of| is|:)?|limit(?: of| is|:)|<=?|≤",
    "at least": r"at least|(?:no|not) (?:less|fewer|shorter) than|(?:more|longer) than|over"
    r"|min(?:imum|\.)?(?: length)?(?: of| is|:)?|>=?|≥",
    "exactly": r"exactly|precisely",
    "about": r"about|around|roughly|approx(?:imately|\.)?|circa|some|just|only|between|~",
}
_AT_MOST_AFTER = r"or (?:less|fewer|under)|max(?:imum)?|at (?:the )?most|tops|limit"
_AT_LEAST_AFTER = r"or more|min(?:imum)?|at least"
_OPTION = re.compile(
    rf"(?P<before>from|{'|'.join(_BOUNDS.values())})? ?(?P<count>{_NUMBER})"
    rf"(?:(?: ?[-–—] ?| to | and )(?P<upper>{_NUMBER}))?(?P<plus>\+)?(?:[ -]?(?:{_UNIT}))?"
    rf"(?:,? \(?(?:(?P<at_most>{_AT_MOST_AFTER})|(?P<at_least>{_AT_LEAST_AFTER}))\)?)?"
)


def parse_length(text: str) -> Target:
    """The value of `--length`. A number alone counts words. Raises ValueError."""
    found = _OPTION.fullmatch(" ".join(text.lower().split()).removesuffix("."))
    if found:
        count, upper, before = _value(found["count"]), _value(found["upper"] or "0"), found["before"] or ""
        bounds: set[Bound] = {bound for bound, words in _BOUNDS.items() if re.fullmatch(words, before)}
        if found["at_most"]:
            bounds.add("at most")
        if found["at_least"] or found["plus"]:
            bounds.add("at least")
        if found["upper"]:
            if 0 < count <= upper and bounds <= {"about"}:
                return Target(count, _unit_of(found), "between", upper)
        elif count and len(bounds) < 2 and before not in ("between", "from"):
            return Target(count, _unit_of(found), bounds.pop() if bounds else "about")
    raise ValueError(
        f"{one_line(text, 60)!r} is not a length. Write it as '800 words', '900-1200 words', 'at most 280 characters', "
        "'at least 3 pages' or 'exactly 14 lines'. Sentences and paragraphs can be counted too."
    )


def _value(number: str) -> int:
    if number.endswith("k"):
        return round(float(number[:-1]) * 1000)
    if number[0].isdigit():
        return int(re.sub(r"\D", "", number))
    words = re.split("[ -]", number)
    scale = {"hundred": 100, "thousand": 1000}.get(words[-1], 1)
    return (sum(_VALUES.get(word, 0) for word in words) or 1) * scale
