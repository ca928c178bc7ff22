"""One readable file of a run folder, as a view describes it."""

import json
import re
from typing import Any, NamedTuple

from crossfire.views.words import short_model


class File(NamedTuple):
    name: str  # relative to the run folder
    text: str
    replaces: bool = True  # otherwise a name that is taken gets a number: one model may sit more than once


def json_file(name: str, data: Any) -> File:
    return File(name, json.dumps(data, indent=2, ensure_ascii=False))


def in_file_name(model: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]", "_", short_model(model))[-100:]
