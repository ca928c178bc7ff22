"""Textual's driver for POSIX terminals, which draws on stderr, with two repairs."""

import os
import sys
from contextlib import suppress
from typing import Any, TextIO, cast

from textual.drivers.linux_driver import LinuxDriver


class StderrTerminal(LinuxDriver):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._file = cast(Any, _Forgiving(cast(TextIO, sys.__stderr__)))

    def _get_terminal_size(self) -> tuple[int, int]:
        """Textual measures stdout, which may be a file."""
        with suppress(OSError):
            width, height = os.get_terminal_size(2)
            if width and height:
                return width, height
        return super()._get_terminal_size()


class _Forgiving:
    """A write to a closed terminal would end Textual's writer thread, and the run would then block on its queue."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._stream.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()

    def fileno(self) -> int:
        return self._stream.fileno()
