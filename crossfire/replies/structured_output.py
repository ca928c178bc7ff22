"""JSON from models: the strict schemas that ask for it, and the lenient reading of what comes back.

An object's extent is found here, in one pass. json-repair sees only objects that are known to be complete,
because it would close a cut-off list of findings and so turn a rejection into an approval.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import json_repair

from crossfire.text.fences import cut_out, with_fence

Schema = Mapping[str, Any]
TEXT: Schema = {"type": "string"}

MAX_DEPTH = 32
MAX_REPAIRED = 16_000  # characters of one reply; json-repair's time grows faster than its input

_START = re.compile(
    r"""\{\s*+(?:(?://[^\n]{0,200}+|/\*[^*]{0,200}+\*/)\s*+){0,5}+
        (?: ["'“]?[\w -]{1,80}+["'”]?\s*+: | ["'“]?\w{0,80}+["'”]?\s*+\Z )""",
    re.VERBOSE,
)
_TOKEN = re.compile(r"""//[^\n]*+|/\*.*?(?:\*/|\Z)|```|[{}\[\],:"'“]|[^\s{}\[\],:"'“`]++""", re.DOTALL)
_CLOSING_QUOTE = {'"': '"', "'": "'", "“": "”"}
# Models leave inner quotes unescaped, so a quote ends its string only where punctuation or a line end follows.
# A string that was never closed ends where another object begins a line.
_STRING_END = {
    opening: re.compile(rf'\\.|(?P<end>{closing}(?=[ \t\r]*+(?:[\n,:}}\]]|//|/\*|\Z))|\n(?=\{{\s*+"))', re.DOTALL)
    for opening, closing in _CLOSING_QUOTE.items()
}


def closed(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def titled(title: str, /, **fields: Schema) -> Schema:
    return {"title": title, **closed(**fields)}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def one_of(*words: str) -> Schema:
    return {**TEXT, "enum": list(words)}


def with_search(schema: Schema) -> Schema:
    """A model that is held to a schema can only ask for a search inside it."""
    request = {"anyOf": [closed(query=TEXT), {"type": "null"}]}
    return titled(schema["title"], **schema["properties"], crossfire_search=request)


@dataclass(frozen=True)
class JsonObject:
    start: int
    end: int
    value: dict[str, Any] | None  # None if the object is cut off or beyond repair


def find_object(text: str, keys: Collection[str]) -> dict[str, Any] | None:
    """The last complete object that has one of the keys. Its keys, at every depth, are in lower case."""
    return split_object(text, keys)[1]


def split_object(text: str, keys: Collection[str]) -> tuple[str, dict[str, Any] | None]:
    """The text without that object and its fence, and the object. With no such object the text is unchanged."""
    for found in reversed(list(objects(text, keys))):
        if found.value is not None:
            return cut_out(text, *with_fence(text, found.start, found.end)), found.value
    return text, None


def objects(text: str, keys: Collection[str]) -> Iterator[JsonObject]:
    """Every outermost object that has one of the keys, and every unreadable one that seems to."""
    wanted = {key.lower() for key in keys}
    names = re.compile(rf"\b(?:{'|'.join(map(re.escape, wanted))})[\"'”]?\s*+:", re.IGNORECASE)
    allowance, position = MAX_REPAIRED, 0
    while True:
        opening = _START.search(text, position)
        if not opening:
            return
        start = opening.start()
        position, complete = object_end(text, start)
        source = text[start:position]
        if not names.search(source):
            continue
        value = parse_strictly(source) if complete else None
        if complete and value is None:
            source = _tidy(source)
            value = parse_strictly(source)
        if complete and value is None and len(source) <= allowance:
            allowance -= len(source)
            value = _repair(source)
        if value is None:
            yield JsonObject(start, position, None)
            continue
        value = _unwrap(value, wanted)
        if value:
            yield JsonObject(start, position, value)


def object_end(text: str, start: int) -> tuple[int, bool]:
    """Where the object that opens at `start` ends or breaks off, and whether all that it opened was closed."""
    opened: list[str] = []
    previous, sound = ":", True
    for begin, end in _tokens(text, start):
        mark = text[begin]
        if mark == "`" or (mark == "{" and previous != ":" and opened[-1] == "{"):
            return begin, False
        if mark in "{[":
            opened.append(mark)
            sound &= len(opened) <= MAX_DEPTH
        elif mark == "]" and opened[-1] == "[":
            opened.pop()
        elif mark == "}":
            while opened.pop() != "{":
                sound = False
            if not opened:
                return end, sound
        previous = mark
    return len(text), False


def parse_strictly(source: str) -> dict[str, Any] | None:
    try:
        value = _normalize(json.loads(source, strict=False))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def strings(value: object) -> tuple[str, ...]:
    """The texts in a field that should have been a list of strings."""
    items = value if isinstance(value, list) else [value]
    texts = (": ".join(map(str, item.values())) if isinstance(item, dict) else item for item in items)
    return tuple(text.strip() for text in texts if isinstance(text, str) and text.strip())


def _tokens(text: str, position: int) -> Iterator[tuple[int, int]]:
    """The spans of strings, punctuation and bare words. Comments are skipped."""
    value_may_start = True
    while token := _TOKEN.search(text, position):
        mark, gap, position = token[0], text[position : token.start()], token.end()
        if mark.startswith(("//", "/*")):
            continue
        if mark in _STRING_END and (value_may_start or "\n" in gap):
            ends = (match.end() for match in _STRING_END[mark].finditer(text, position) if match["end"])
            position = next(ends, len(text))
        value_may_start = mark in ("{", "[", ",", ":")
        yield token.start(), position


def _tidy(source: str) -> str:
    """Drops comments and trailing commas, so that a long reply with only these faults needs no repair."""
    kept: list[str] = []
    position = 0
    for start, end in _tokens(source, 0):
        if source[start] in "}]" and kept and kept[-1].strip() == ",":
            kept.pop()
        gap = source[position:start]
        kept.append(("\n" if "/" in gap else gap) + source[start:end])
        position = end
    return "".join(kept)


def _repair(source: str) -> dict[str, Any] | None:
    try:
        value = _normalize(json_repair.loads(source, skip_json_loads=True))
    except Exception:  # its heuristics fail in no documented way, and a reply must never crash a run
        return None
    return value if isinstance(value, dict) else None


def _normalize(value: object) -> object:
    if isinstance(value, dict):
        return {str(_normalize(key)).strip().lower(): _normalize(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_normalize(item) for item in value]
    if isinstance(value, str):  # JSON can spell half a surrogate pair, which UTF-8 cannot store
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return value


def _unwrap(value: dict[str, Any], wanted: set[str]) -> dict[str, Any] | None:
    """Models like to answer {"review": {...}} when asked for a review."""
    if wanted & value.keys():
        return value
    inner = next(iter(value.values())) if len(value) == 1 else None
    return inner if isinstance(inner, dict) and wanted & inner.keys() else None
