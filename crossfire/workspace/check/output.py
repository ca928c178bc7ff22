"""Reads a check's output as it comes: makes it plain, masks what is private, and keeps what tells of failures."""

import codecs
import re
from collections.abc import Callable, Mapping

from crossfire.context.failures import Digest, FailureNames
from crossfire.domain.results import Failures
from crossfire.text.secrets import before_open_key
from crossfire.workspace.check.scratch import replace_folders

LONGEST_LINE = 64 * 1024  # of a longer one, only the two ends are read
_CUT = "\0"  # stands for its middle; plain text has none
_SHORTEST_MASKED = 5  # masking "1" or "true" would garble the output and hide nothing
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Output:
    def __init__(
        self, *, folders: Mapping[str, str], masked: Mapping[str, str], hide: Callable[[str], str] = str
    ) -> None:
        """`folders` maps paths to what is shown for them; `masked` maps variables to their values.

        `hide` masks other secrets, before the digest can cut one in two.
        """
        self._folders, self._hide = folders, hide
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
        self._digest, self._names = Digest(), FailureNames()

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

    def finish(self) -> tuple[str, Failures]:
        self._hold(self._line + self._decoder.decode(b"", final=True))
        self._release(len(self._held))
        if self._begun:
            self._digest.add(self._begun)
        return self._digest.text(), self._names.found()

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
            self._digest.add(line)
            self._names.add(line)


def _plain(text: str) -> str:
    text = _CONTROLS.sub("", _ESCAPES.sub("", text))
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))  # as a terminal redraws it
