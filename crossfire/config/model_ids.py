"""Reading a model id as the user wrote it."""

import os
from pathlib import Path
from typing import NamedTuple

from crossfire.domain.seats import EMBEDDED, OPENROUTER, PROGRAM_VENDORS

OLLAMA = "ollama"


class ModelId(NamedTuple):
    provider: str
    model: str


def parse_id(written: str, folder: Path) -> ModelId:
    """`folder` is where a relative GGUF path starts."""
    prefix, colon, model = written.partition(":")
    if written in PROGRAM_VENDORS:
        return ModelId(written, "")
    if not colon or "/" in prefix:  # the colon of vendor/model:free starts a suffix
        return ModelId(OPENROUTER, written)
    model = model.strip()
    if prefix == EMBEDDED and (model.lower().endswith(".gguf") or model.startswith((".", "~"))):
        model = str(absolute(model, folder))
    return ModelId(prefix, model)


def absolute(written: str, folder: Path) -> Path:
    # Links stay as they are: a download cache links a file's telling name to a bare hash.
    # Unlike Path.expanduser, this one leaves an unknown ~name alone.
    return (folder / os.path.expanduser(written)).absolute()  # noqa: PTH111
