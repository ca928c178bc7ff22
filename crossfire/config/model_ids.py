"""Reading a model id as the user wrote it."""

import os
from pathlib import Path
from typing import NamedTuple

from crossfire.domain.seats import EMBEDDED, OPENROUTER

OLLAMA = "ollama"


class ModelId(NamedTuple):
    provider: str
    model: str


def parse_id(written: str, folder: Path) -> ModelId:
    """`folder` is where a relative GGUF path starts."""
    prefix, colon, model = written.partition(":")
    if not colon and "/" not in written:  # a program's bare name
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


def command_path(written: str, folder: Path) -> str:
    """A bare name is looked up on PATH. A path must be absolute, since programs start in a scratch folder."""
    return str(absolute(written, folder)) if "/" in written or os.sep in written else written
