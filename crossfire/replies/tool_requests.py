"""Finds the tool calls that a model has written as text, in a `crossfire_look` line or field."""

import re
from itertools import islice
from typing import Any, NamedTuple

from crossfire.replies.control_lines import LOOK, ControlLine, at_head, at_tail, split_search
from crossfire.replies.structured_output import objects, parse_strictly
from crossfire.text.fences import cut_out, in_fence, with_fence

ASIDE = 600  # characters; more than this beside a request is a piece of work
MAX_LINES = 16  # of requests in one reply; the bound keeps the time linear

_OPENS_REQUEST = re.compile(rf'\{{\s*+"{LOOK}"')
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
        return _with_lines_above(control, text)
    candidates = list(objects(text, [LOOK]))
    if candidates:
        found = candidates[-1]
        start, end = with_fence(text, found.start, found.end)
        around, data = cut_out(text, start, end), found.value or {}
        is_reply = len(data) > 1 and not text[end:].strip() and not in_fence(text, start)
        if data.get(LOOK) and (is_reply or _is_aside(around)):
            own = str({name: value for name, value in data.items() if name != LOOK})
            return Written(text, _listed(data[LOOK]), _is_aside(own), _is_repaired([data[LOOK]], text))
    return _search_request(text)


def split_requests_anywhere(text: str) -> Written:
    """For a seat with a copy. Its work is not in its reply, so any request that opens a line outside a fence counts.

    Otherwise an edit that a long explanation follows, or that breaks off, would pass for its final note.
    """
    written = split_requests(text)
    if written.requests is not None or LOOK not in text.lower():
        return written
    values = []
    for found in islice(objects(text, [LOOK]), MAX_LINES):
        opens_line = found.start == 0 or text[found.start - 1] == "\n"
        if not opens_line or in_fence(text, found.start):
            continue
        if found.value is None and _OPENS_REQUEST.match(text, found.start):
            return Written(text, [], stands_alone=True)
        if found.value and found.value.keys() == {LOOK}:
            values.append(found.value[LOOK])
    requests = [request for value in values for request in _listed(value)]
    return Written(text, requests, is_repaired=_is_repaired(values, text)) if requests else written


def _with_lines_above(last: ControlLine, text: str) -> Written:
    """Models also write a line for each call. An edit must not be lost before the command that tests it."""
    values, rest = [last.value], last.rest
    while len(values) < MAX_LINES:
        above = at_tail(rest, LOOK)
        if not above:
            break
        values.insert(0, above.value)
        rest = above.rest
    requests = [request for value in values for request in _listed(value)]
    return Written(rest, requests, _is_aside(rest), _is_repaired(values, text))


def _search_request(text: str) -> Written:
    rest, query = split_search(text)
    if not query:
        return Written(rest)
    return Written(rest, [{"search": query}], _is_aside(rest))


def _is_aside(text: str) -> bool:
    return len(text) <= ASIDE and "```" not in text


def _is_repaired(values: list[Any], text: str) -> bool:
    parsed = (parse_strictly(text[found.start : found.end]) for found in objects(text, [LOOK]))
    sound = [data.get(LOOK) for data in parsed if data]
    return any(value not in sound for value in values)


def _listed(value: Any) -> list[Any]:
    if isinstance(value, dict) and isinstance(value.get("requests"), list):
        value = value["requests"]
    if isinstance(value, list):
        return value
    return [value] if value else []
