"""What this user has agreed to or made: one empty file a digest, so that processes never contend."""

import hashlib
from contextlib import suppress
from pathlib import Path

from crossfire.domain.files import user_config_dir


def remember(subject: str) -> None:
    """Where nothing can be stored, the user is asked again next time."""
    with suppress(OSError, RuntimeError):
        mark = _mark(subject)
        mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        mark.touch(mode=0o600)


def is_trusted(subject: str) -> bool:
    try:
        return _mark(subject).is_file()
    except (OSError, RuntimeError):
        return False


def _mark(subject: str) -> Path:
    return user_config_dir() / "trusted" / hashlib.sha256(subject.encode(errors="surrogatepass")).hexdigest()
