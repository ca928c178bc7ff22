"""Takes the artefact out of a generator's or synthesizer's reply."""

import re
from typing import Any

from crossfire.domain.results import Attribution, Merge
from crossfire.text.control import SEARCH, SYNTHESIS, at_head, at_tail
from crossfire.text.fences import trim, with_fence
from crossfire.text.lenient_json import objects, strings
from crossfire.text.thinking import strip_thinking

MAX_QUERY = 400  # characters; the search service takes no more
_MAX_LAYERS = 8  # of control lines and tags around one artefact; the bound keeps the time linear

_PROMPT_TAG = re.compile(r"\s*+<((?:draft|current_text|your_reply|text)(?:-\d++)?)(?:\s[^<>]*+)?>")
_NUMBER = re.compile(r"\D{0,12}(\d{1,6})\D?")


def split_search(text: str) -> tuple[str, str | None]:
    """The reply without its search line, and the query. A JSON reply with a search field is left as it is."""
    if SEARCH not in text.lower():
        return text, None
    if control := at_tail(text, SEARCH):
        return control.rest, _query(control.value)
    for found in list(objects(text, [SEARCH]))[-1:]:
        start, end = with_fence(text, found.start, found.end)
        data = found.value or {}
        if not text[end:].strip() and (not text[:start].strip() or data.keys() & {"verdict", "findings"}):
            return text, _query(data.get(SEARCH))
    return text, None


def read_draft(text: str) -> str:
    """A generator's artefact, without thinking, echoed control lines, or the prompt's tags around it."""
    return _peel(text)[0]


def read_merge(text: str) -> Merge:
    """A synthesizer's artefact, and whatever can be read of its control line."""
    artefact, decision = _peel(text)
    listed = decision.get("attributions")
    return Merge(
        text=artefact,
        attributions=tuple(
            Attribution(index=index, kept=strings(entry.get("kept")), discarded=strings(entry.get("discarded")))
            for entry in (listed if isinstance(listed, list) else [listed])
            if isinstance(entry, dict)
            for index in _numbers(entry.get("index"))
        ),
        notes=" ".join(strings(decision.get("notes"))),
        resolved=_numbers(decision.get("resolved")),
        rejected=_numbers(decision.get("rejected")),
    )


def _peel(text: str) -> tuple[str, dict[str, Any]]:
    text = trim(strip_thinking(text.removeprefix("\ufeff")))
    decisions: list[Any] = []
    for _ in range(_MAX_LAYERS):
        before = text
        text = _without_prompt_tags(text)
        for name in (SYNTHESIS, SEARCH):
            control = at_head(text, name) or at_tail(text, name)
            # Once the real control line is found, a later one in a fence is an example in the artefact.
            if not control or (name == SYNTHESIS and decisions and _drops_a_fence(text, control.rest)):
                continue
            text = control.rest
            if name == SYNTHESIS:
                decisions.append(control.value)
        if text == before:
            break
    return text, next((decision for decision in decisions if isinstance(decision, dict)), {})


def _drops_a_fence(text: str, rest: str) -> bool:
    return rest.count("```") < text.count("```")


def _without_prompt_tags(text: str) -> str:
    opening = _PROMPT_TAG.match(text)
    if not opening or not text.endswith(closing := f"</{opening[1]}>"):
        return text
    inner = text[opening.end() : -len(closing)]
    siblings = 0 <= inner.find(closing) < inner.find(f"<{opening[1]}")
    return text if siblings else trim(inner)


def _query(request: object) -> str | None:
    query = request.get("query") if isinstance(request, dict) else request
    if not isinstance(query, str) or query.strip().lower() in ("null", "none"):
        return None
    return " ".join(query.split())[:MAX_QUERY] if any(map(str.isalnum, query)) else None


def _numbers(value: object) -> tuple[int, ...]:
    """Reads 2, "2" and "#2" alike."""
    items = value if isinstance(value, list) else value.split(",") if isinstance(value, str) else [value]
    matches = (_NUMBER.fullmatch(str(item)) for item in items if isinstance(item, int | str) and "-" not in str(item))
    return tuple(dict.fromkeys(int(match[1]) for match in matches if match))
