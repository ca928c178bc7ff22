"""Where sentences end, in scripts with capitals and spaces and in those without."""

import re
from itertools import pairwise

# Latin, Greek and Cyrillic letters; `re` has no class for either case.
_LETTERS = [chr(code) for code in range(0x530)]
_LOWER = "[" + "".join(letter for letter in _LETTERS if letter.islower()) + "]"
_UPPER = "[" + "".join(letter for letter in _LETTERS if letter.isupper()) + "]"

# An abbreviation before a word in lower case needs no entry. Those that often end a sentence (etc., usw.) have none.
_BEFORE_A_NAME = (
    "Mr Mrs Ms Dr Prof St Jr Sr Inc Ltd vs cf al "  # English
    "Hr Fr bzw vgl Vgl ggf inkl sog evtl Mio Mrd "  # German
    "dr prof mgr inż np Np tzw tzn tj ul św zob m.in"  # Polish
)
_BEFORE_A_NUMBER = (
    "No Fig Eq Sec Vol p pp c ca approx max min "  # English
    "Nr Abs Abb Art Kap Tab "  # German
    "nr s str ok art ust rys tab godz"  # Polish
)
# German writes an ordinal as a number with a full stop: "im 19. Jahrhundert", "3. Oktober".
_BEFORE_AN_ORDINAL = "am Am im Im vom Vom zum Zum zur Zur beim der Der die Die das Das dem den des"
_MONTHS = "Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember"


def _not_after(words: str, ending: str = "") -> str:
    """Stands behind a full stop. A look-behind has one width, so each word gets its own."""
    return "".join(rf"(?<!\b{re.escape(word)}{ending}\.)" for word in words.split())


_FULL_STOP = "".join(
    [
        r"\.(?![^\W_]|\.)",
        rf"(?<!(?<![^\s(.-]){_UPPER}\.)",  # an initial
        r"(?<!\b[a-z]\.[a-z]\.)(?<!\b[a-z]\. [a-z]\.)",  # e.g., and the end of d. h.
        r"(?!(?<=\b[a-z]\.)\s[A-Z]\.)",  # the middle of z. B.
        _not_after(_BEFORE_A_NAME),
        rf"(?:(?!\s\d)|{_not_after(_BEFORE_A_NUMBER)})",
        _not_after(_BEFORE_AN_ORDINAL, r" \d"),
        _not_after(_BEFORE_AN_ORDINAL, r" \d\d"),
        rf"(?!(?:(?<=\b\d\.)|(?<=\b\d\d\.))\s(?:{_MONTHS})\b)",
        r"(?<!(?<![^\n])\d\.)(?<!(?<![^\n])\d\d\.)(?<!\s\s\d\.)",  # the number of an item in a list
    ]
)
_CLOSERS = r"""["'”“’‘»«›‹)\]*_]*+(?:\[\^?\d{1,3}\])*+"""  # quotation marks, brackets, emphasis and footnotes
_SPACED_END = rf"(?:{_FULL_STOP}|[!?]){_CLOSERS}\s++(?!{_LOWER})"

_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff]"  # kana and Han
_WIDE_STOP = rf"[。｡！？।؟]|．(?!\d)|[!?](?<={_UNSPACED}.)"
_WIDE_CLOSERS = r"[」』”’）》】]"
# Japanese goes on after a quotation with と or って.
_UNSPACED_END = rf"(?:{_WIDE_STOP})(?![。！？!?]|{_WIDE_CLOSERS}(?:と|って)){_WIDE_CLOSERS}*+\s*+"

# The source of a pattern with no groups. It matches from the last stop to the start of the next sentence.
SENTENCE_END = rf"(?:(?=[.!?。｡！？।؟．])(?:{_SPACED_END}|{_UNSPACED_END}))"

_PARAGRAPH_END = r"\n\s*\n"
_BEFORE_A_BLOCK = r"\n(?=[ \t]*+(?:[|#>*+`-]|\d+[.)] ))"  # a row, heading, quotation, item or fence
_AFTER_PUNCTUATION = rf"\n(?<=[^\w,，、\r]\n)(?!{_LOWER})"  # any other line end is inside a wrapped sentence
_BREAK = re.compile("|".join([SENTENCE_END, _PARAGRAPH_END, _BEFORE_A_BLOCK, _AFTER_PUNCTUATION]))


def sentences(text: str) -> list[str]:
    """Each with the space after it, so that together they are the text."""
    cuts = [0, *(found.end() for found in _BREAK.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if start < end]
