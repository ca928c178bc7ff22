"""Reads a judge's ranking where it is not the list that was asked for. In doubt there is no ballot."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

_NOUN = r"(?i:(?:text|finalist|candidate|version|option|draft|response|answer) ++)"
_LABEL = re.compile(rf"\W*+{_NOUN}?([A-Za-z])\W*+")
_LEADING_LABEL = re.compile(rf"\W*+(?:{_NOUN}([A-Z])\b|([A-Z])(?=\W*+$| *+[-–—:(,.)|]| (?:is|has|was)\b))")
_THEN = re.compile(r"(?:\s*+(?:->|=>|[,;>→≻]|\b(?:then|followed by|over|beats|is better than)\b))++")
_NUMBERING = re.compile(r"\b\d[.)] ")
_COMMENT = re.compile(r"\. | [-–—] | because ")
_TAG = re.compile(r"<(/?)(\w++)>")
_ASIDE = re.compile(r"\([^()]{2,200}+\)")
_TITLE = re.compile(
    r"(?:^|(?<=[.!] ))[-|\s]*+(?:(?:my|the|final|overall|so|here is|here's),? ++){0,4}+"
    r"(?:rank(?:ings?|ed)?|order(?: of preference)?|ballot|verdict|answer|I (?:would )?rank (?:them|the \w++)"
    r"|(?:from )?best to worst)"
    r"(?P<note>[^:\n]{0,40}:| is\b|\s*+$|(?= ))",
    re.IGNORECASE,
)
_BACKWARDS = re.compile(r"worst (?:to|first)|best last|ascending", re.IGNORECASE)
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
_PLACE = re.compile(
    rf"[-|\s]*+(?:(?:rank )?(?P<number>\d{{1,2}})(?:(?P<suffix>st|nd|rd|th)|(?= *+[.):|]))"
    rf"|(?P<word>{'|'.join(_ORDINALS)})(?= place))(?: place)?",
    re.IGNORECASE,
)
_WINNER = re.compile(
    r"(?:^|(?<=[.!] ))[-\s]*+(?:"
    r"(?i:(?:the |overall )?(?:winner|verdict|(?:best|better)(?: \w++)?)(?::| is)|I (?:prefer|choose|pick)) "
    rf"{_NOUN}?([A-Z])(?=\s*+$|[.!]| ?[-–—(]| because\b)"
    rf"|(?i:overall, )?{_NOUN}?([A-Z]) (?:wins|is (?:the )?(?:best|better|stronger|winner)(?: overall| one)?)"
    r"(?=\s*+$|[.!:]| because\b))"
)
_LINES_FOR_EACH = 5  # finalist in a list, with the comments beneath it
_MOST_READ = 10_000  # characters, from the end, where a long reply has its verdict


def ranking_in(value: object) -> list[str]:
    """The labels in a JSON value or on one line, with "" for whatever is no label."""
    if isinstance(value, str):
        line = _NUMBERING.sub(",", _ASIDE.sub("", " ".join(value[:_MOST_READ].split())))
        line = _COMMENT.split(line)[0].strip(" ,")
        value = _THEN.split(line.replace(" and ", ", ") if "," in line else line)  # "A and B" alone is no order
    elif isinstance(value, dict):  # {"1": "B"}; the numbers of {"B": 1} might be scores
        value = [value.get(str(place)) or value.get(word) for place, word in enumerate(_ORDINALS[: len(value)], 1)]
    if not isinstance(value, list):
        return []
    if all(isinstance(item, dict) and str(item.get("rank")).isdecimal() for item in value):
        value = sorted(value, key=lambda item: float(item["rank"]))
    return [_label(item) for item in value]


def _label(item: object) -> str:
    if isinstance(item, dict):
        named = {_label(value) for value in item.values() if isinstance(value, str)} - {""}
        return named.pop() if len(named) == 1 else ""
    match = _LABEL.fullmatch(str(item))
    return match[1].upper() if match else ""


def ranking_in_prose(text: str, labels: Sequence[str]) -> list[str]:
    """The one complete ranking that the text states, unless it also names another winner."""
    text = _TAG.sub(lambda tag: "" if tag[1] else f"{tag[2]}: ", text[-_MOST_READ:])
    own = (" ".join(re.sub(r"[*_#`]", "", line).split()) for line in text.split("\n"))
    lines = [line for line in own if line.strip("-|: ") and not line.startswith(">")]
    rankings = {tuple(found) for found in _rankings(lines, len(labels)) if sorted(found) == list(labels)}
    winners = {match[1] or match[2] for line in lines for match in _WINNER.finditer(line)}
    if len(lines) == 1 and _label(lines[0]):
        winners.add(_label(lines[0]))
    if not rankings and len(labels) == 2:
        rankings = {(winner, *(set(labels) - {winner})) for winner in winners if winner in labels}
    ranking = list(rankings.pop()) if len(rankings) == 1 else []
    return ranking if winners <= set(ranking[:1]) else []


def _rankings(lines: list[str], count: int) -> Iterator[list[str]]:
    if any(_BACKWARDS.search(line) for line in lines):
        return
    for at, line in enumerate(lines):
        if ">" in line or len(lines) == 1 or line.startswith("["):
            yield ranking_in(line)
        for title in _TITLE.finditer(line):
            rest = line[title.end() :].strip()
            below = lines[at + 1 : at + 1 + count * _LINES_FOR_EACH]
            if rest and not line.startswith("|"):
                yield ranking_in(rest)
            elif below:
                yield ranking_in(below[0])
                if below[0].startswith("|") and not _PLACE.match(below[0]):  # a table's heading
                    below = below[1:]
                entries = [entry for entry in below if _PLACE.match(entry) or not _PLACE.match(below[0])]
                yield _listed(entries[:count], is_titled=True)
        if _PLACE.match(line):
            yield _listed(lines[at : at + count], is_titled=False)


def _listed(lines: list[str], *, is_titled: bool) -> list[str]:
    """One finalist a line. Without a title or places, a numbered list with comments may just discuss each in turn."""

    def entry(place: int, line: str) -> str:
        mark = _PLACE.match(line)
        if mark and place != (int(mark["number"]) if mark["number"] else _ORDINALS.index(mark["word"].lower()) + 1):
            return ""
        rest = line[mark.end() :] if mark else line
        if is_titled or (mark and (mark["suffix"] or mark["word"])):
            match = _LEADING_LABEL.match(rest)
            return (match[1] or match[2]) if match else ""
        return _label(_ASIDE.sub("", rest)) if mark else ""

    return list(takewhile(bool, (entry(place, line) for place, line in enumerate(lines, 1))))
