"""Finds the tool calls that a model has written as text, in a `crossfire_look` line or field."""

import re
from typing import Any, NamedTuple

from crossfire.replies.control_lines import LOOK, at_head, at_tail, split_search
from crossfire.replies.structured_output import objects, parse_strictly
from crossfire.text.fences import cut_out, in_fence, with_fence

ASIDE = 600  # characters; more than this beside a request is a piece of work

_NO_REQUEST = re.compile(rf"""{LOOK}["']?\s*+:\s*+(?:null|none|false|\[\s*+\]|""|\{{\s*+\}})""", re.IGNORECASE)


class Written(NamedTuple):
    rest: str  # the reply without the requests; a JSON reply is left as it is
    requests: list[Any] | None = None  # as they were written; None if the reply asks for nothing
    stands_alone: bool = False  # there is no piece of work beside them
    is_repaired: bool = False  # the JSON was broken, so their texts are a guess


def split_requests(text: str) -> Written:
    """In the middle of a piece of work, or as an example in it, the line is part of the work."""
    if LOOK not in text.lower():
        return _search_request(text)
    head = at_head(text, LOOK)
    control = at_tail(text, LOOK)
    if not control and head and _is_aside(head.rest):
        control = head
    if control:
        is_idle = not control.value and _NO_REQUEST.search(text)
        if is_idle and control.rest.strip():
            return _search_request(control.rest)
        return Written(control.rest, _listed(control.value), _is_aside(control.rest), _is_repaired(control.value, text))
    candidates = list(objects(text, [LOOK]))
    if candidates:
        found = candidates[-1]
        start, end = with_fence(text, found.start, found.end)
        around, data = cut_out(text, start, end), found.value or {}
        is_reply = len(data) > 1 and not text[end:].strip() and not in_fence(text, start)
        if data.get(LOOK) and (is_reply or _is_aside(around)):
            own = str({name: value for name, value in data.items() if name != LOOK})
            return Written(text, _listed(data[LOOK]), _is_aside(own), _is_repaired(data[LOOK], text))
    return _search_request(text)


def _search_request(text: str) -> Written:
    rest, query = split_search(text)
    if not query:
        return Written(rest)
    return Written(rest, [{"search": query}], _is_aside(rest))


def _is_aside(text: str) -> bool:
    return len(text) <= ASIDE and "```" not in text


def _is_repaired(value: Any, text: str) -> bool:
    sound = (parse_strictly(text[found.start : found.end]) for found in objects(text, [LOOK]))
    return not any(data and data.get(LOOK) == value for data in sound)


def _listed(value: Any) -> list[Any]:
    if isinstance(value, dict) and isinstance(value.get("requests"), list):
        value = value["requests"]
    if isinstance(value, list):
        return value
    return [value] if value else []
