"""Where Crossfire keeps its files, and how it writes one so that a crash never leaves half."""

import os
import shutil
import sys
from pathlib import Path

JOURNAL = "events.jsonl"


def user_config_dir() -> Path:
    return _user_dir("XDG_CONFIG_HOME", "APPDATA", ".config")


def user_cache_dir() -> Path:
    return _user_dir("XDG_CACHE_HOME", "LOCALAPPDATA", ".cache")


def runs_dir() -> Path:
    return Path(os.environ.get("CROSSFIRE_RUNS_DIR") or "runs").expanduser()


def shipped(name: str) -> Path:
    """A wheel holds these files under `data/`; an editable install reads them from the repository's root."""
    package = Path(__file__).resolve().parents[1]
    built_in = package / "data" / name
    return built_in if built_in.exists() else package.parent / name


def _user_dir(variable: str, windows_variable: str, default: str) -> Path:
    base = os.environ.get(variable) or (os.environ.get(windows_variable) if sys.platform == "win32" else None)
    return (Path(base) if base else Path.home() / default) / "crossfire"


def is_run_folder(path: Path) -> bool:
    try:
        if not (path / JOURNAL).is_file():
            return False
        with (path / JOURNAL).open("rb") as journal:
            return journal.read(64).startswith(b'{"event": "run_started"')
    except OSError:
        return False


def write_atomically(path: Path, content: str | bytes) -> None:
    """Follows a link and keeps the mode of the file that it replaces. Text is UTF-8 with its line ends as given."""
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        path.write_bytes(data)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".crossfire-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
