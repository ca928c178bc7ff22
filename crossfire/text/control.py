"""Finds a control line, such as {"crossfire_search": ...}, at the head or the tail of a reply.

Its place tells a control line from a mention of one: what stands in the middle belongs to the artefact.
"""

import re
from dataclasses import dataclass
from typing import Any

from crossfire.text.fences import cut_out, in_fence, trim, with_fence
from crossfire.text.lenient_json import find_object, object_end, parse_strictly

SEARCH = "crossfire_search"
SYNTHESIS = "crossfire_synthesis"
_MAX_CHATTER = 300  # characters

_CHATTER = re.compile(
    r"\W{0,3}(?:sure|ok(?:ay)?|alright|certainly|of course|understood|got it|here(?: is| are|['’]s)|below|let me"
    r"|(?:I|after|having)\b[^\n]{0,80}\b(?:merg|combin|synthesi|draft|candidate|review)\w*"
    r"|(?:my |the )?(?:synthesis|attributions?|control line)(?: \w+)?(?=\W*$)|merg(?:ed|ing))\b",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(
    r"\b(?:examples?|for instance|e\.g|like (?:this|so)|looks? like|such as|format|form|syntax|shape"
    r"|this line|emits?|writes|sends?|prints?|(?:begins|starts|ends|replies) with)\b[^\n]{0,80}:[*_]*\Z",
    re.IGNORECASE,
)
_FIELD = r"(?:crossfire_\w+|attributions|index|kept|discarded|notes|resolved|rejected|query)"
_JSON_LINE = re.compile(
    rf"""[\s\[\]{{}},]*+["']?{_FIELD}["']?\s*+:|\s*+[\]}}]|\s++(?:["'](?!"")|//|[\[{{\d][\d\s,\[\]{{}}]*+$)"""
)
_STRAY_CLOSERS = re.compile(r"(?:[ \t]*+[}\],;])*+(?:\s*+\}++(?=[ \t\r]*+(?:\n|\Z)))?")
_OPEN_FENCE = re.compile(r"(`{3,}+|~{3,}+)[ \t]*+([^`\n]*+)")
_RULE = re.compile(r"\s*+-{3,}+[ \t\r]*+\n[ \t\r]*+\n")  # the blank line tells it from front matter


@dataclass(frozen=True)
class ControlLine:
    value: Any  # what stands under the name; None if that is null or broken
    rest: str  # the reply without it


def at_head(text: str, name: str) -> ControlLine | None:
    opening = _opening(name).search(text, 0, len(text) - len(text.lstrip()) + 2 * _MAX_CHATTER)
    if not opening or not (read := _read(text, opening, name)):
        return None
    value, end = read
    start, end = with_fence(text, opening.start(), end)
    lead, rest = text[:start].strip(), text[end:]
    if lead and rest.partition("\n")[0].strip():
        return None
    above, _, last_line = lead.rpartition("\n")
    if (fence := _OPEN_FENCE.fullmatch(last_line.strip())) and in_fence(text, start):
        if rest.split(maxsplit=1)[:1] == [fence[1]]:  # a file that holds such a line and no more
            return None
        lead, rest = above.strip(), _out_of_shared_fence(fence, rest)
    if _EXAMPLE.search(lead):
        return None
    if not lead or (len(lead) <= _MAX_CHATTER and lead.count("\n") <= 2 and _CHATTER.match(lead)):
        rule = _RULE.match(rest)
        return ControlLine(value, trim(rest[rule.end() :] if rule else rest.lstrip(" \t")))
    # One line that is not known to be chatter may be the artefact's title, so it stays.
    if "\n" not in lead and text[start - 1 : start + 1] == "\n{" and not fence and not lead.endswith((":", '"""')):
        return ControlLine(value, cut_out(text, start, end))
    return None


def at_tail(text: str, name: str) -> ControlLine | None:
    openings = list(_opening(name).finditer(text))
    if not openings or not (read := _read(text, openings[-1], name)):
        return None
    value, end = read
    start, end = with_fence(text, openings[-1].start(), end)
    before = text[:start]
    same_line = before[before.rfind("\n") + 1 :].strip()
    if text[end:].strip() or in_fence(text, start) or _EXAMPLE.search(before.rstrip()[-_MAX_CHATTER:]):
        return None
    if same_line and not same_line.endswith((".", "!", "?")):
        return None
    return ControlLine(value, trim(before).removesuffix("\n---").rstrip())


def _opening(name: str) -> re.Pattern[str]:
    return re.compile(rf"""\{{\s*+["'“]?{name}\b|^"?{name}"?:[ \t]*+(?P<inner>\{{)""", re.IGNORECASE | re.MULTILINE)


def _read(text: str, opening: re.Match[str], name: str) -> tuple[Any, int] | None:
    """The control line's value and its end, or None if the object is a reply of its own with such a field."""
    start = opening.start("inner") if opening["inner"] else opening.start()
    end, complete = object_end(text, start)
    if not complete or parse_strictly(text[start:end]) is None:
        # Braces further down, in the artefact, must not pass for the end of a broken line.
        end, _ = object_end(text[: _end_of_json_lines(text, start)], start)
    source = text[start:end]
    data = find_object(f'{{"{name}": {source}}}' if opening["inner"] else source, [name]) or {}
    if name == SEARCH and data.keys() - {SEARCH, "query"}:
        return None
    if name == SYNTHESIS and isinstance(data.get(name), dict):
        data[name] = data | data[name]  # a brace closed too early leaves fields outside
    stray = _STRAY_CLOSERS.match(text, end)
    return data.get(name), stray.end() if stray else end


def _end_of_json_lines(text: str, start: int) -> int:
    first, *others = text[start:].split("\n")
    end = start + len(first)
    for line in others:
        if not _JSON_LINE.match(line):
            break
        end += 1 + len(line)
    return end


def _out_of_shared_fence(fence: re.Match[str], rest: str) -> str:
    """The control line opens a fence that goes on to hold the artefact."""
    if fence[2].strip().lower() not in ("", "json", "text", "markdown", "md"):
        return f"{fence[0]}\n{trim(rest)}"
    body, _, last_line = rest.rstrip().rpartition("\n")
    return body if last_line.strip() == fence[1] and not in_fence(body, len(body)) else rest
