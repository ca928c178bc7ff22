"""Makes the end of a check's output fit to show to people and models."""

import re
from collections.abc import Mapping

from crossfire.tools.verify.process import KEPT_BYTES
from crossfire.tools.verify.scratch import replace_folders

KEPT_CHARACTERS = 4000
_CUT = "[earlier output left out]\n"
_SHORTEST_MASKED = 5  # masking "1" or "true" would garble the output and hide nothing
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def clean_output(tail: bytes, *, folders: Mapping[str, str], masked: Mapping[str, str]) -> str:
    """`folders` maps paths to what is shown for them; `masked` maps variables to their values."""
    text, is_cut = tail.decode("utf-8", "replace"), len(tail) >= KEPT_BYTES
    if is_cut:  # it may begin in the middle of a value
        text = text[max(map(len, masked.values()), default=0) :]
    text = _CONTROLS.sub("", _ESCAPES.sub("", text))
    text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))  # as a terminal redraws it
    text = replace_folders(_mask(text, masked), folders).strip("\n").rstrip()
    if len(text) > KEPT_CHARACTERS:
        text, is_cut = text[len(_CUT) - KEPT_CHARACTERS :], True
        if "\n" in text[:200]:
            text = text.partition("\n")[2]
    return _CUT + text if is_cut else text


def _mask(text: str, masked: Mapping[str, str]) -> str:
    names = {
        part: name
        for name, value in masked.items()
        for part in (value, *map(str.strip, value.splitlines()))
        if len(part) >= _SHORTEST_MASKED
    }
    if not names:
        return text
    values = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(values, lambda found: f"[${names[found[0]]}]", text)
