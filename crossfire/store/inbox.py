"""Commands for a run, a file each. Only the holder of the run's lock writes its journal, so others leave word here."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from crossfire.domain.commands import Command
from crossfire.domain.files import write_atomically


class Inbox:
    def __init__(self, run_dir: Path) -> None:
        self._folder = run_dir / "inbox"

    def drop(self, command: Command) -> Path:
        """The file is gone once the command is in the journal."""
        path = self._folder / f"{time.time_ns():020d}-{os.urandom(4).hex()}.json"
        write_atomically(path, command.model_dump_json())
        return path

    def collect(self) -> Iterator[tuple[str, Command]]:
        """The oldest first, each with a name of its own. A file is deleted only after its command has been taken."""
        for path in [] if self._folder.is_symlink() else sorted(self._folder.glob("*.json")):
            try:
                command = Command.model_validate_json(path.read_bytes())
            except (OSError, ValueError):
                continue
            yield path.stem, command
            with suppress(OSError):
                path.unlink()
