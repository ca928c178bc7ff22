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
            line = _field(entry)
            if line and line not in seen:  # a group of radio buttons is one field
                seen.add(line)
                losses.add("is a form; its fields follow each page's text, under the names that the file gives them")
                yield line
            continue
        contents = _get(entry, "/Contents")
        if kind == "/FreeText" and _text(contents):
            yield f"[note] {_text(contents)}"
        else:
            losses.add(_LOSSES.get(kind, extraction.COMMENTS if contents else _DRAWN), place)


def _field(widget: Any) -> str | None:
    """None for a password or a push button."""
    lineage = _with_parents(widget)

    def inherited(key: str) -> Any:
        values = (_get(field, key) for field in lineage)
        return next((value for value in values if value is not None), None)

    kind = inherited("/FT")
    flags = inherited("/Ff") or 0
    value = inherited("/V")
    options = inherited("/Opt") or []
    if flags & (_PUSH_BUTTON if kind == "/Btn" else _PASSWORD):
        return None
    name = _text(inherited("/TU"))
    if not name:
        parts = [_text(_get(field, "/T")) for field in reversed(lineage)]
        name = ".".join(part for part in parts if part)
    if kind == "/Btn":
        shown = _button_state(value or _get(widget, "/AS"), options, is_radio=bool(flags & _RADIO))
    elif kind == "/Sig":
        shown = "(signed)" if value else ""
    else:
        shown = _chosen(value, options)
    return f"[field] {name}: {shown or '(blank)'}"


def _with_parents(widget: Any) -> list[Any]:
    lineage = [widget]
    while len(lineage) < _DEEPEST:
        parent = _get(lineage[-1], "/Parent")
        if not parent:
            break
        lineage.append(parent)
    return lineage


def _button_state(value: Any, options: Any, *, is_radio: bool) -> str:
    state = _text(value).removeprefix("/")
    if state.isdecimal() and int(state) < len(options):
        state = _text(options[int(state)])
    if state in ("", "Off"):
        return "☐"
    if state in ("Yes", "On", "1") and not is_radio:
        return "☒"
    return f"☒ {state}"


def _chosen(value: Any, options: Any) -> str:
    """What was typed or picked. An option may be a pair of its stored value and its label."""
    pairs = (option.get_object() for option in options)
    labels = {_text(pair[0]): _text(pair[-1]) for pair in pairs if isinstance(pair, list) and pair}
    values = value if isinstance(value, list) else [value]
    return ", ".join(labels.get(text, text) for text in map(_text, values))


def _position(entry: Any) -> tuple[int, float]:
    sides = [float(side.get_object()) for side in _get(entry, "/Rect") or ()]
    left, bottom, *_ = sides or [0, 0]
    return -round(bottom / 5), left


def _get(holder: Any, key: str) -> Any:
    """Unlike `get`, indexing follows a reference."""
    value = holder[key] if key in holder else None  # noqa: SIM401
    return None if isinstance(value, NullObject) else value


def _text(value: Any) -> str:
    if value is None:
        return ""
    if hasattr(value, "get_object"):
        value = value.get_object()
    if isinstance(value, StreamObject):
        value = value.get_data()
    text = decode(value).text if isinstance(value, bytes) else str(value)
    return " ".join(text.split())
