"""Finds out, before anything is spent, whether results can be written where the user wants them."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from crossfire.domain.errors import UsageError
from crossfire.domain.files import JOURNAL, is_run_folder, runs_dir

NOT_TEXT = (".docx", ".doc", ".odt", ".pdf")


def check_run_dir(path: Path | None) -> None:
    try:
        if path and path.exists() and (not path.is_dir() or any(path.iterdir())):
            hint = f" To go on with the run in it: crossfire resume {path}" if is_run_folder(path) else ""
            raise UsageError(f"--run-dir must be a new or empty folder, and {path} is not.{hint}")
        _probe(path or runs_dir())
    except OSError as error:
        raise UsageError(
            f"Cannot make a run folder at {path or runs_dir()}: {error.strerror}. Choose another with --run-dir."
        ) from None


def check_output(path: Path, inputs: Sequence[Path], run_dir: Path | None) -> None:
    if path.suffix.lower() in NOT_TEXT:
        raise UsageError(f"--output {path}: the result is Markdown text. Name a .md file, and convert it afterwards.")
    try:
        if path.is_dir() or (run_dir and path.resolve() in (run_dir.resolve(), *run_dir.resolve().parents)):
            raise UsageError(f"--output {path} is a folder. Name a file.")
        in_a_run = is_run_folder(path.parent) or (run_dir and path.resolve().parent == run_dir.resolve())
        if in_a_run and path.name in (JOURNAL, "inputs.json"):
            raise UsageError(f"--output {path} is a file that a run needs. Name another.")
        if path.exists():
            if any(source.exists() and path.samefile(source) for source in inputs):
                raise UsageError(f"--output {path} is one of the inputs, and would be lost. Name another file.")
            if not os.access(path, os.W_OK):
                raise UsageError(f"--output {path} is read-only.")
        if path.is_file() or not path.exists():
            _probe(path.resolve().parent)
    except OSError as error:
        raise UsageError(f"Cannot write --output {path}: {error.strerror}.") from None
    except RuntimeError:  # from `resolve`
        raise UsageError(f"Cannot write --output {path}: its links lead in a circle.") from None


def _probe(folder: Path) -> None:
    """Writes a byte in the nearest folder that exists, and leaves nothing behind."""
    folder = folder.absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
        probe.write(b"\0")
