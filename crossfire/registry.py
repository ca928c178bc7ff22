"""The formats, and the one way to their parts. A part is loaded when it is first needed."""

from importlib import import_module
from types import ModuleType
from typing import Literal

Part = Literal["request", "options", "events", "flow", "view"]

# Each folder of formats/, with the name of its command and its library call.
FORMATS = {
    "refine": "run",
    "debate": "debate",
    "teams": "teams",
    "roundtable": "roundtable",
}
# Formats that only Crossfire itself starts, each with the module that holds its flow.
INTERNAL = {"baseline": "refine.baseline"}


def load(format_name: str, part: Part) -> ModuleType | None:
    """None for a format that this version does not know."""
    if format_name in FORMATS:
        return import_module(f"crossfire.formats.{format_name}.{part}")
    if format_name in INTERNAL and part == "flow":
        return import_module(f"crossfire.formats.{INTERNAL[format_name]}")
    return None
