"""What lies on top of a PDF's page: form fields, typed notes and a reviewer's marks."""

from collections.abc import Iterator
from typing import Any

from pypdf import PageObject
from pypdf.generic import DictionaryObject, NullObject, StreamObject

from crossfire.documents.readers import extraction
from crossfire.documents.readers.extraction import Losses
from crossfire.documents.readers.pdf.page import STRUCK_OUT
from crossfire.text.decoding import decode

_DRAWN = "has stamps, highlights or drawn marks, which are left out"
_LOSSES = {
    "/Text": extraction.COMMENTS,
    "/Caret": extraction.COMMENTS,
    "/StrikeOut": STRUCK_OUT,
    "/Redact": "has text that is marked for redaction, but is still there and is read",
    "/FileAttachment": extraction.ATTACHMENTS,
}
_HIDDEN = 1 << 1  # of an annotation's flags
_PASSWORD, _RADIO, _PUSH_BUTTON = 1 << 13, 1 << 15, 1 << 16  # of a field's
_DEEPEST = 32  # parents may form a loop


def read_annotations(page: PageObject, losses: Losses, place: str) -> Iterator[str]:
    """A line for each field and typed note, from the top of the page down."""
    entries = [entry.get_object() for entry in _get(page, "/Annots") or ()]
    seen = set()
    for entry in sorted((entry for entry in entries if isinstance(entry, DictionaryObject)), key=_position):
        kind = _get(entry, "/Subtype")
        if kind in ("/Link", "/Popup") or (_get(entry, "/F") or 0) & _HIDDEN:
            continue
        if kind == "/Widget":
            if (line := _field(entry)) and line not in seen:  # a group of radio buttons is one field
                seen.add(line)
                losses.add("is a form; its fields follow each page's text, under the names that the file gives them")
                yield line
        elif kind == "/FreeText" and (note := _text(_get(entry, "/Contents"))):
            yield f"[note] {note}"
        else:
            losses.add(_LOSSES.get(kind, extraction.COMMENTS if _get(entry, "/Contents") else _DRAWN), place)


def _field(widget: Any) -> str | None:
    line = [widget]
    while len(line) < _DEEPEST and (parent := _get(line[-1], "/Parent")):
        line.append(parent)

    def inherited(key: str) -> Any:
        return next((value for field in line if (value := _get(field, key)) is not None), None)

    kind, flags, value, options = inherited("/FT"), inherited("/Ff") or 0, inherited("/V"), inherited("/Opt") or []
    if flags & (_PUSH_BUTTON if kind == "/Btn" else _PASSWORD):
        return None
    name = _text(inherited("/TU")) or ".".join(filter(None, (_text(_get(field, "/T")) for field in reversed(line))))
    if kind == "/Btn":
        state = _text(value or _get(widget, "/AS")).removeprefix("/")
        if state.isdecimal() and int(state) < len(options):
            state = _text(options[int(state)])
        is_plain_tick = state in ("Yes", "On", "1") and not flags & _RADIO
        shown = "☐" if state in ("", "Off") else "☒" if is_plain_tick else f"☒ {state}"
    elif kind == "/Sig":
        shown = "(signed)" if value else ""
    else:
        pairs = (option.get_object() for option in options)
        labels = {_text(pair[0]): _text(pair[-1]) for pair in pairs if isinstance(pair, list) and pair}
        shown = ", ".join(labels.get(one, one) for one in map(_text, value if isinstance(value, list) else [value]))
    return f"[field] {name}: {shown or '(blank)'}"


def _position(entry: Any) -> tuple[int, float]:
    left, bottom, *_ = [float(side.get_object()) for side in _get(entry, "/Rect") or ()] or [0, 0]
    return -round(bottom / 5), left


def _get(holder: Any, key: str) -> Any:
    """Unlike `get`, indexing follows a reference."""
    value = holder[key] if key in holder else None  # noqa: SIM401
    return None if isinstance(value, NullObject) else value


def _text(value: Any) -> str:
    value = "" if value is None else value.get_object() if hasattr(value, "get_object") else value
    value = value.get_data() if isinstance(value, StreamObject) else value
    return " ".join((decode(value).text if isinstance(value, bytes) else str(value)).split())
