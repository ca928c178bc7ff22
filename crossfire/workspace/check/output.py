"""Reads a command's output as it comes: makes it plain, masks what is private, and only then shortens it."""

import codecs
import re
from collections import deque
from collections.abc import Callable, Mapping

from crossfire.context.failures import Digest, FailureNames
from crossfire.text.phrases import counted
from crossfire.text.secrets import before_open_key
from crossfire.workspace.check.scratch import replace_folders

HEAD_CHARS, TAIL_CHARS = 4000, 8000  # of the output of a model's command
LONGEST_LINE = 64 * 1024  # of a longer one, only the two ends are read
_CUT = "\0"  # stands for its middle; plain text has none
_SHORTEST_MASKED = 5  # masking "1" or "true" would garble the output and hide nothing
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Output:
    def __init__(
        self,
        on_line: Callable[[str], None],
        *,
        folders: Mapping[str, str],
        masked: Mapping[str, str],
        hide: Callable[[str], str] = str,
    ) -> None:
        """`folders` maps paths to what is shown for them; `masked` maps variables to their values.

        `hide` masks other secrets, before `on_line` can cut one in two.
        """
        self._on_line, self._folders, self._hide = on_line, folders, hide
        self._variables = {
            part: name
            for name, value in masked.items()
            for form in (value, _plain(value))
            for part in (form, *map(str.strip, form.splitlines()))
            if len(part) >= _SHORTEST_MASKED
        }
        self._values = re.compile("|".join(map(re.escape, sorted(self._variables, key=len, reverse=True))) or "(?!)")
        self._margin = max(map(len, (*self._variables, *folders)), default=0) + 100  # with half an escape sequence
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._line = ""  # that has not ended yet
        self._head: str | None = None  # its start, if it is too long
        self._held = ""  # plain lines, in which a value of several lines may begin
        self._begun = ""  # a masked line, up to the end of such a value

    def add(self, chunk: bytes) -> None:
        ended, newline, self._line = (self._line + self._decoder.decode(chunk)).rpartition("\n")
        if newline:
            self._hold(ended)
            end = self._held.rfind("\n", 0, max(0, len(self._held) - self._margin)) + 1
            self._release(before_open_key(self._held, end))
        if len(self._line) > LONGEST_LINE:
            if self._head is None:
                self._head = self._line[: LONGEST_LINE // 2]
            self._line = self._line[-LONGEST_LINE // 2 :]

    def finish(self) -> None:
        self._hold(self._line + self._decoder.decode(b"", final=True))
        self._release(len(self._held))
        if self._begun:
            self._on_line(self._begun)

    def _hold(self, lines: str) -> None:
        if self._head is not None and "\r" not in lines.partition("\n")[0].rstrip("\r"):
            self._held += _plain(self._head) + _CUT
        self._held += _plain(lines) + "\n"
        self._head = None

    def _release(self, end: int) -> None:
        """Passes on what is held before `end`, and the rest of a value that begins there."""
        for found in self._values.finditer(self._held):
            if found.start() < end:
                end = max(end, found.end())
        text, self._held = self._held[:end], self._held[end:]
        text = self._hide(self._values.sub(lambda found: f"[${self._variables[found[0]]}]", text))
        text = replace_folders(text, self._folders)
        *lines, begun = (self._begun + text).split("\n")
        self._begun = begun[-LONGEST_LINE:]
        for line in lines:
            if _CUT in line:  # half a value may stand on either side
                head, _, tail = line.partition(_CUT)
                line = f"{head[: -self._margin]} […] {tail[self._margin :]}"
            self._on_line(line)


class Telling:
    """Keeps the lines that tell of failures, and the failures' names."""

    def __init__(self) -> None:
        self.digest, self.names = Digest(), FailureNames()

    def add(self, line: str) -> None:
        self.digest.add(line)
        self.names.add(line)


class Ends:
    """Keeps the first lines and the last."""

    def __init__(self) -> None:
        self._head: list[str] = []
        self._tail: deque[str] = deque()
        self._head_size = self._tail_size = self._left_out = 0

    def add(self, line: str) -> None:
        if len(line) > HEAD_CHARS:
            line = f"{line[: HEAD_CHARS // 2 - 5]} […] {line[5 - HEAD_CHARS // 2 :]}"
        if not self._tail and self._head_size + len(line) <= HEAD_CHARS:
            self._head.append(line)
            self._head_size += len(line) + 1
            return
        self._tail.append(line)
        self._tail_size += len(line) + 1
        while self._tail_size > TAIL_CHARS:
            self._tail_size -= len(self._tail.popleft()) + 1
            self._left_out += 1

    def text(self) -> str:
        gap = [f"[{counted(self._left_out, 'line')} left out]"] if self._left_out else []
        return "\n".join([*self._head, *gap, *self._tail]).strip("\n")


def _plain(text: str) -> str:
    text = _CONTROLS.sub("", _ESCAPES.sub("", text))
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))  # as a terminal redraws it
