"""Where keys come from: the environment, and for OpenRouter also the file that `login` writes."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from crossfire.domain.errors import UsageError
from crossfire.domain.files import user_config_dir


def key_file() -> Path:
    """Its ending marks it as a secret, so no folder that holds it gives it to a model."""
    return user_config_dir() / "openrouter.key"


def key_in(variable: str, remedy: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise UsageError(f"{variable} is not set. {remedy}")
    return checked(key, variable)


def openrouter_key(variable: str) -> str:
    """The environment's wins. Raises UsageError."""
    if not os.environ.get(variable, "").strip():
        with suppress(OSError):
            return checked(key_file().read_text("utf-8-sig", "replace").strip(), str(key_file()))
    return key_in(
        variable,
        "Run `crossfire login`, or set it to a key from https://openrouter.ai/keys.\n"
        "Or add --local to run a small model on this machine, or --dry-run to see the plan and its cost.",
    )


def checked(key: str, origin: str) -> str:
    if not key or not key.isascii() or not key.isprintable() or " " in key:
        raise UsageError(f"{origin} holds characters that no key has. Copy the key again.")
    return key


def store_key(key: str) -> Path:
    """The file is its owner's alone from its first byte. Raises UsageError."""
    path, key = key_file(), checked(key.strip(), "That")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, suffix=".key", delete=False) as draft:
            draft.write(f"{key}\n")
        Path(draft.name).replace(path)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
    return path
