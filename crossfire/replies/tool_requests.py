"""A reply that asks to look things up, and the schema that lets it."""

import re
from typing import Any, NamedTuple

from crossfire.domain.evidence import Kind, Lookup
from crossfire.replies.control_lines import LOOK, at_head, at_tail, search_query, split_search
from crossfire.replies.structured_output import TEXT, Schema, closed, list_of, objects, titled
from crossfire.text.fences import cut_out, in_fence, with_fence
from crossfire.text.phrases import one_line

MAX_REQUESTS = 8
MAX_TARGET = 1000  # characters
ASIDE = 600  # characters; more than this beside a look is a piece of work

# What models write for each kind, from habit of other tools.
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("read", "read_file", "open", "view", "cat"), "read"),
    **dict.fromkeys(("grep", "find", "rg", "pattern"), "grep"),
    **dict.fromkeys(("list", "ls", "list_dir", "list_files"), "list"),
    **dict.fromkeys(("search", "web_search", "query"), "search"),
    **dict.fromkeys(("fetch", "web_fetch", "url"), "fetch"),
}
_FILES = (closed(read=TEXT, lines=TEXT), closed(grep=TEXT, path=TEXT), closed(list=TEXT))
_WEB = (closed(search=TEXT), closed(fetch=TEXT, about=TEXT))
_NO_LOOK = re.compile(rf"""{LOOK}["']?\s*+:\s*+(?:null|none|false|\[\s*+\]|""|\{{\s*+\}})""", re.IGNORECASE)


class Look(NamedTuple):
    rest: str  # the reply without the request; a JSON reply is left as it is
    lookups: tuple[Lookup, ...] = ()
    stands_alone: bool = False  # there is no piece of work beside it


def with_look(schema: Schema, *, files: bool, web: bool) -> Schema:
    """A model that is held to a schema can only ask inside it."""
    kinds: list[Schema] = []
    if files:
        kinds += _FILES
    if web:
        kinds += _WEB
    requests = list_of({"anyOf": kinds})
    return titled(schema["title"], **schema["properties"], crossfire_look={"anyOf": [requests, {"type": "null"}]})


def split_look(text: str) -> Look:
    """In the middle of a piece of work, or as an example in it, the line is part of the work."""
    if LOOK not in text.lower():
        return _search_as_look(text)
    head = at_head(text, LOOK)
    control = at_tail(text, LOOK)
    if not control and head and _is_aside(head.rest):
        control = head
    if control:
        is_idle = not control.value and _NO_LOOK.search(text)
        if is_idle and control.rest.strip():
            return _search_as_look(control.rest)
        return Look(control.rest, _lookups(control.value), _is_aside(control.rest))
    candidates = list(objects(text, [LOOK]))
    if candidates:
        found = candidates[-1]
        start, end = with_fence(text, found.start, found.end)
        around, data = cut_out(text, start, end), found.value or {}
        is_reply = len(data) > 1 and not text[end:].strip() and not in_fence(text, start)
        if data.get(LOOK) and (is_reply or _is_aside(around)):
            own = str({name: value for name, value in data.items() if name != LOOK})
            return Look(text, _lookups(data[LOOK]), _is_aside(own))
    return _search_as_look(text)


def _search_as_look(text: str) -> Look:
    rest, query = split_search(text)
    if not query:
        return Look(rest)
    return Look(rest, (Lookup(kind="search", target=query),), _is_aside(rest))


def _is_aside(text: str) -> bool:
    return len(text) <= ASIDE and "```" not in text


def _lookups(value: Any) -> tuple[Lookup, ...]:
    if isinstance(value, dict) and isinstance(value.get("requests"), list):
        value = value["requests"]
    requests = value or []
    if not isinstance(requests, list):
        requests = [requests]
    lookups = list(dict.fromkeys(lookup for request in requests[: 8 * MAX_REQUESTS] for lookup in _lookup(request)))
    if len(lookups) > MAX_REQUESTS:
        lookups[MAX_REQUESTS:] = [Lookup(kind="unclear", target=f"Only the first {MAX_REQUESTS} were answered.")]
    return tuple(lookups) or (Lookup(kind="unclear", target="The look held no request that could be read."),)


def _lookup(request: Any) -> list[Lookup]:
    fields = {name: value for name, value in request.items() if value is not None} if isinstance(request, dict) else {}
    named = [name for name in fields if name in _KINDS]
    lookups = []
    for name in [name for name in named if fields[name] != ""] or named[:1]:
        kind, value = _KINDS[name], fields[name]
        within = _within(kind, fields)
        targets = value[: MAX_REQUESTS + 1] if isinstance(value, list) else [value]
        for target in targets:
            if kind == "search":
                target = search_query(target)
            if isinstance(target, str) and (target.strip() or kind == "list"):
                lookups.append(Lookup(kind=kind, target=target[:MAX_TARGET], within=within[:MAX_TARGET]))
    return lookups or [Lookup(kind="unclear", target=f"This is no request: {one_line(str(request), 100)}")]


def _within(kind: Kind, fields: dict[str, Any]) -> str:
    """What narrows a request: lines of a file, a folder, or a subject on a page."""
    if kind == "search":
        return ""
    if kind == "read":
        return _lines(fields.get("lines"))
    if kind == "fetch":
        return str(fields.get("about", ""))
    return str(fields.get("path", fields.get("glob", "")))


def _lines(value: Any) -> str:
    return "-".join(map(str, value[:2])) if isinstance(value, list) else str(value or "")
