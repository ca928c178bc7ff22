"""Lines such as `# ... rest unchanged ...`, which stand for text that their author left out."""

import re
from collections import Counter
from difflib import SequenceMatcher

from crossfire.text.fences import quoted_lines

_DOTS = r"(?:\.{3,}+|\u2026++|\. \. \.|\u22ee|\u22ef)"
_OPEN = r"(?:\{?/\*++|//++|\#++|<!--|--|;++|%++|\(\*|\{-|\{\#|<\#|\*|'|!|REM\b|\.\. |\"{3})"
_THINGS = (
    r"(?:code|file|content|function|method|class|implementation|logic|import|test|line|section|text|document|config"
    r"|configuration|setting|style|rule|route|field|propert|entr|item|case|component|module|script|body|definition"
    r"|handler|helper|paragraph|chapter|part|dependenc|step|key|option|stuff|markup|html|css|readme)(?:y|e?s|ies)?\b"
)
_SAME = (
    r"\b(?:un(?:changed|modified|touched|altered)|omitted|elided|snip(?:ped)?|truncated|for brevity|not shown|as[ -]is"
    r"|no (?:\w+ )?changes?|(?:remains?|stays?|is|are) (?:exactly )?(?:the )?same|same as|as (?:before|above)"
    r"|(?:goes?|continues?) here|and so on"
    r"|unver\u00e4ndert|inchang\u00e9\w*|sin cambios|permanece\w* igual\w*"
    r"|inalterad\w+|invariat\w+|ongewijzigd"
    r"|\u0431\u0435\u0437 \u0438\u0437\u043c\u0435\u043d\u0435\u043d\u0438\u0439)\b"
    r"|\u4e0d\u53d8|\u7701\u7565|\u5909\u66f4\u306a\u3057|\uc0dd\ub7b5"
)
_REST = (
    r"\b(?:(?:the |all )?(?:rest|remainder) of(?: the| your)?|existing|remaining|other|previous|original|same)"
    rf"(?: \w+)? {_THINGS}|\b(?:the rest|everything else|all else)\b"
)
_FLAGS = re.IGNORECASE
_HAS_DOTS, _HAS_SAME, _HAS_REST = (re.compile(pattern, _FLAGS) for pattern in (_DOTS, _SAME, _REST))
_ASIDE = re.compile(rf"(?:{_OPEN}|[_*]*+[(\[<]|{_DOTS})", _FLAGS)
_INNER_ASIDE = re.compile(r"(?:\s\#|//|/\*|<!--|\s--)\s.*")
_ONLY_DOTS = re.compile(rf"""\W*?{_DOTS}\W*|.*[{{\[(>]\s*+{_DOTS}\s*+[}}\])<].{{0,20}}|.*:\s*+"?{_DOTS}"?,?""")
_LED_BY_DOTS = re.compile(rf"(?:(?:{_OPEN}|[(\[])[\s(]*+{_DOTS}|{_DOTS}\s)")
_STUBS = re.compile(r"\bProtocol\b|@(?:\w+\.)?(?:abstract\w+|overload)\b")
_MAX_WORDS, _MAX_CHARS, _MAX_COMPARED = 16, 160, 4000


def elision(old: str, new: str, *, has_stubs: bool = False) -> str | None:
    """Why `new` cannot take the place of `old`, if it only refers to some of it.

    Few lines say so beyond doubt. The others count only where lines of `old` have gone.
    """
    before, after = _filled_lines(old), _filled_lines(new)
    known = set(before)
    has_stubs = has_stubs or bool(_STUBS.search(new))
    sureness = {at: _sureness(line, has_stubs) for at, line in enumerate(after) if line not in known}
    suspects = {at: sure for at, sure in sureness.items() if sure}
    if not suspects:
        return None
    quoted = quoted_lines(after)
    found = next((at for at, sure in suspects.items() if sure == 3 and at not in quoted), None)
    if found is None:
        found = _over_a_gap(before, after, suspects)
    if found is None:
        return None
    return f"the line `{after[found]}` stands for lines that are left out, which would be lost. Write them out."


def _filled_lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _sureness(line: str, has_stubs: bool) -> int:
    """3 can mean nothing else, 2 is the usual placeholder, 1 might be an honest comment, and 0 is none."""
    if len(line) > _MAX_CHARS:
        return 0
    if _ONLY_DOTS.fullmatch(line):
        return 0 if has_stubs and line.endswith("...") and "#" not in line else 2
    is_aside = bool(_ASIDE.match(line))
    inner = None if is_aside else _INNER_ASIDE.search(line)
    words = inner[0] if inner else line
    if len(words.split()) > _MAX_WORDS:
        return 0
    dots, same, rest = (bool(pattern.search(words)) for pattern in (_HAS_DOTS, _HAS_SAME, _HAS_REST))
    if not is_aside and not inner:
        return 2 if rest and (same or dots) else 0
    if _LED_BY_DOTS.match(line):
        return 3 if rest or (same and len(words.split()) <= 4) else 2
    if is_aside and (same or rest) and len(re.findall(r"\w+", line)) <= (6 if rest else 3):
        return 2
    if [dots, same, rest].count(True) > 1 or (inner and same and re.search(rf"\bpass\b|{_DOTS}|\{{\s*/\*", line)):
        return 2
    return 1 if same or rest or (dots and is_aside) else 0


def _over_a_gap(before: list[str], after: list[str], suspects: dict[int, int]) -> int | None:
    gone = Counter(before) - Counter(after)
    if len(after) - len(suspects) + 1 < len(before):  # then the place hardly matters
        worded = (at for at, sure in suspects.items() if sure > 1 and after[at].strip(".") and _ASIDE.match(after[at]))
        found = next(worded, None)
        if found is not None:
            return found
    if len(before) + len(after) > _MAX_COMPARED:  # comparing takes quadratic time at worst
        is_shorter = len(after) - len(suspects) < len(before)
        return next((at for at, sure in suspects.items() if sure > 1 and is_shorter), None)
    for _, start, end, first, last in SequenceMatcher(None, before, after).get_opcodes():
        here = [at for at in range(first, last) if at in suspects]
        if here:
            lost = sum(line in gone and not _ASIDE.match(line) for line in before[start:end])
            lost = lost or sum(line in gone for line in before[start:end]) - 1  # one comment may just be reworded
            written = last - first - len(here)
            surest = max(here, key=suspects.__getitem__)
            if lost > written and (suspects[surest] > 1 or not written or lost > written + 3):
                return surest
    return None
