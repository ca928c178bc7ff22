"""The damage that bars a rewrite of any text: a placeholder, a loop or a collapse."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crossfire.checks.elisions import elision
from crossfire.checks.facts import words_of
from crossfire.checks.length import Target, count_words
from crossfire.text.phrases import counted, one_line

_FLOOR = 0.4  # of the shortest source, or of the length that was asked for
_FLOOR_UNDER_A_LIMIT = 0.1  # of a length that is only an upper limit
_LEAST_LOSS = 60  # words; a short answer may rightly become a very short one
_SHINGLE = 8

_PARTS = (
    r"(?:text|document|essay|article|story|draft|report|memo|letter|post|paper|piece|manuscript|content|original"
    r"|section"
    r"|paragraph|chapter|part|page|scene|verse|stanza|item|point|step|list|table|row|body|conclusion|introduction"
    r"|file)s?"
)
_REST = (
    rf"\b(?:(?:rest|remainder)(?: of(?: [\w'’-]+){{0,3}} {_PARTS}|(?! of))|everything (?:else|after|below|above)"
    rf"|(?:remaining|other|previous|following|subsequent|original|existing)(?: [\w-]+)? {_PARTS}"
    rf"|{_PARTS} \w{{1,4}} ?(?:[-–]|to|through|and) ?\w{{1,4}})\b"
)
_SAME = (
    r"\b(?:un(?:changed|modified|altered|touched)|omitted|truncated|as (?:before|above|is|written)"
    r"|(?:the )?same(?: as|\W*$)"
    r"|as in (?:the )?(?:original|draft|previous|candidate)|continues?(?: here|\W*$)|follows?\W*$|go(?:es)? here"
    r"|no changes)"
)
_PLACEHOLDER = re.compile(
    rf"{_REST}.{{0,60}}{_SAME}|^\W*(?:insert|keep|continue with|unchanged|same as) (?:the |all )?{_REST}"
    rf"|^\W*(?:the )?(?:rest|remainder) of (?:the |your )?(?:\w+ )?{_PARTS}\W*$"
    r"|\b(?:omitted|truncated|cut|shortened) (?:here )?(?:for (?:brevity|length|space)|due to (?:length|space))\W*$"
    r"|^\[continue[ds]\b"
    rf"|^\W*(?:(?:the )?{_PARTS} )?continues? (?:as (?:before|above|in)|unchanged|in the same)",
    re.IGNORECASE,
)
_ASIDE = re.compile(r"\[[^\[\]\n]{1,200}+\](?![(\[:])|\([^()\n]{1,200}+\)|<!--[^<>\n]{1,200}+>|\{[^{}\n]{1,200}+\}")
_BREAKS_OFF = re.compile(
    r"^\W*(?:(?:would you like|do you want) me to|shall i|should i) (?:continue|go on)\b",
    re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"^[ \t#*]*+\d++[.)]", re.MULTILINE)
_STUCK_KEY = re.compile(r"([^\s\d=_*#~.─━═-])\1{199}")


class _Loop(NamedTuple):
    unit: list[str]
    copies: int

    @property
    def span(self) -> int:
        return len(self.unit) * self.copies


def new_placeholder(sources: Sequence[str], text: str, *, is_cut: bool = False) -> str | None:
    """Words that stand in for text which was left out, and that the sources do not have."""
    shortest = min(sources, key=len)
    has_shrunk = share_of(text, shortest) < 0.85

    def placeholders(one: str) -> list[str]:
        return list(_placeholders(one, shortest, doubtful=has_shrunk and not is_cut, bare=has_shrunk))

    found = placeholders(text)
    # A placeholder of the source's own may have been reworded.
    if not found or len(found) <= max(len(placeholders(source)) for source in sources):
        return None
    known = "\n".join(sources)
    return next((aside for aside in list(dict.fromkeys(found))[:200] if aside not in known), None)


def sure_placeholder(text: str, given: Sequence[str]) -> str | None:
    """One that can mean nothing else. It needs no earlier text, so it suits a first draft."""
    for placeholder in _placeholders(text, "", doubtful=False, bare=False):
        if not any(placeholder in one for one in given):
            return placeholder
    return None


def collapse(sources: Sequence[str], text: str, target: Target | None) -> str | None:
    """Why a merge or revision is too short to take the place of the drafts that it was made from, as a clause."""
    source = min(sources, key=count_words)
    if text.strip() and not _is_too_short(text, source, target):
        return None
    origin = "text" if len(sources) == 1 else "shortest draft"
    return (
        f"it has {counted(count_words(text), 'word')}, and the {origin} that it came from has {count_words(source):,}"
    )


def share_of(text: str, source: str) -> float:
    """Words shrink in a translation into Thai or Finnish, and bytes in one out of Russian. A cut loses both."""
    size, whole = (len(" ".join(one.split()).encode(errors="replace")) for one in (text, source))
    return max(count_words(text) / max(1, count_words(source)), size / max(1, whole))


def _is_too_short(text: str, source: str, target: Target | None) -> bool:
    if count_words(source) - count_words(text) < _LEAST_LOSS:
        return False
    if target and target.measure(source) > target.count:
        floor = _FLOOR_UNDER_A_LIMIT if target.bound == "at most" else _FLOOR
        return target.measure(text) < floor * target.count
    share = share_of(text, source)
    return share < _FLOOR or (share < 0.7 and _is_only_the_start(text, source))


def _is_only_the_start(text: str, source: str) -> bool:
    """Tightening takes words from everywhere. A writer that gave up keeps the start, and nothing of the end."""
    kept, whole = set(_shingles(words_of(text))), _shingles(words_of(source))
    start, end = whole[: len(kept)], whole[-len(whole) // 4 :]
    return (
        len(whole) > 400
        and len(kept.intersection(start)) > 0.7 * len(kept)
        and len(kept.intersection(end)) < 0.02 * len(end)
    )


def _shingles(words: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(words[at:] for at in range(_SHINGLE)), strict=False))


def _placeholders(text: str, source: str, *, doubtful: bool, bare: bool) -> Iterator[str]:
    """One in brackets means little else. A `bare` one may be a contract's, and a `doubtful` "[...]" a quotation's."""
    # With no line of the source kept, `elision` judges the wording alone.
    some_lines = "\n".join(source[:400].split())
    for line in map(str.strip, text.split("\n")):
        asides = [aside for aside in _ASIDE.findall(line) if aside[0] != "(" or _stands_apart(aside, line)]
        last = _ASIDE.sub("", line).rpartition(". ")[2]
        sure = [aside for aside in asides if _PLACEHOLDER.search(aside)]
        if sure:
            yield from sure
        elif bare and len(last) < 160 and "](" not in line and (_PLACEHOLDER.search(last) or _BREAKS_OFF.search(last)):
            yield last
        elif doubtful and line.strip("*_ .…") in asides and elision(some_lines, line):
            yield line


def _stands_apart(aside: str, line: str) -> bool:
    """Round brackets inside a sentence are the author's own."""
    line = line.rstrip("*_ .…")
    if not line.endswith(aside):
        return False
    follows_a_sentence = line.removesuffix(aside).rstrip("*_ ")[-1:] in ".…!?:"
    return follows_a_sentence or aside[1:5].lower() in ("rest", "... ")


def new_loop(sources: Sequence[str], text: str) -> str | None:
    """How the text repeats itself in a way that its sources do not, as a clause."""
    stuck = _STUCK_KEY.search(text)
    if stuck and not any(stuck[0] in source for source in sources):
        return f'it repeats "{stuck[1]}" hundreds of times'
    words = _loop_words(text)
    loops, repeated = sorted(_loops(words), key=lambda loop: -loop.span), _repeated(words)
    if not loops and repeated < 0.5:
        return None
    given = [_loop_words(source) for source in sources]
    known = [loop for source in given for loop in _loops(source)]
    longest, units = max((loop.span for loop in known), default=0), {frozenset(loop.unit) for loop in known}
    for loop in loops:
        if loop.span > 2 * longest and frozenset(loop.unit) not in units:
            return f'it repeats "{one_line(" ".join(loop.unit), 60)}" {loop.copies:,} times in a row'
    if not known and repeated > max(0.5, max(map(_repeated, given)) + 0.4):
        return f"it goes round in circles: {repeated:.0%} of it repeats earlier passages"
    return None


def _loop_words(text: str) -> list[str]:
    return words_of(_LIST_NUMBER.sub("", text))


def _repeated(words: list[str]) -> float:
    shingles = _shingles(words)
    return 1 - len(set(shingles)) / len(shingles) if len(shingles) > 200 else 0


def _loops(words: list[str]) -> Iterator[_Loop]:
    """Passages that follow themselves. The shorter the passage, the more copies it takes."""
    seen: dict[tuple[str, ...], int] = {}
    resume = 0
    for at, shingle in enumerate(_shingles(words)):
        if at >= resume and shingle in seen:
            period, resume = at - seen[shingle], at
            while resume < len(words) and words[resume] == words[resume - period]:
                resume += 1
            loop = _Loop(words[at - period : at], 1 + (resume - at) // period) if resume - at >= period else None
            needed = 2 if period >= 120 else 3 if period >= 25 else 5
            if loop and loop.copies >= needed and loop.span >= 40 and not all(map(str.isdigit, loop.unit)):
                yield loop
        seen[shingle] = at
