"""Keeps the failures and the closing summary of output of any length, in bounded memory."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from itertools import islice, takewhile
from typing import NamedTuple

from crossfire.context.failures import lines as patterns
from crossfire.text.phrases import counted

MOST_CHARACTERS = 8000
_CLOSING, _CLOSING_ALONE = 1200, 4000  # characters for the end of the output, with failures and without
_SHARE = 700  # characters; a failure that would get fewer is left out
_KEPT_FAILURES, _KEPT_GUESSES, _KEPT_LINES = 100, 10, 40
_NEAR = 4  # lines before and after a telling one
_OPENING = 12  # lines after a heading
_MARK = re.compile(r"\[(?:[\d,]+ lines?|earlier output) left out\]")
_MARK_LENGTH = 32
_BANNER = "Traceback (most recent call last):"  # says nothing, and in a summary would read as a crash of our own


class _Line(NamedTuple):
    number: int  # blank lines have none, so that leaving one out needs no mark
    text: str
    follows_blank: bool = False


class _Kind(IntEnum):
    HEADING = 0
    MESSAGE = 1
    FRAME = 2
    CONTEXT = 3


class _Origin(IntEnum):
    """In order of how surely it is the cause."""

    TEST = 0
    DIAGNOSTIC = 1
    GUESS = 2  # a line that merely speaks of trouble


_PATIENCE = {_Origin.TEST: 400, _Origin.DIAGNOSTIC: 20, _Origin.GUESS: 8}  # lines that tell nothing, before its end


class _Failure:
    def __init__(self, opening: _Line, origin: _Origin) -> None:
        self.origin = origin
        self._lines: defaultdict[_Kind, list[_Line]] = defaultdict(list)
        self._last_telling = self._last_kept = opening.number
        self._context_until = opening.number + (_NEAR if origin == _Origin.GUESS else _OPENING)
        is_heading = origin == _Origin.TEST or opening.text == _BANNER
        self._keep(opening, _Kind.HEADING if is_heading and not opening.text.startswith("panic") else _Kind.MESSAGE)

    def has_ended(self, line: _Line) -> bool:
        return line.number - self._last_telling > _PATIENCE[self.origin]

    def add(self, line: _Line, earlier: deque[_Line]) -> None:
        """`earlier` holds the lines before it, the nearest first."""
        is_message = patterns.MESSAGE.search(line.text) or "panicked at" in earlier[0].text
        if patterns.LIBRARY.search(line.text) and not line.text.startswith(("E ", "thread ")):
            self._last_telling, self._last_kept, self._context_until = line.number, line.number + 1, 0
        elif is_message or patterns.FRAME.search(line.text):
            self.lead_in(takewhile(lambda before: before.number > self._last_kept, earlier))
            self._keep(line, _Kind.MESSAGE if is_message else _Kind.FRAME)
            self._last_telling = self._last_kept = line.number
            self._context_until = max(self._context_until, line.number + _NEAR)
        elif line.number <= self._context_until:
            self._keep(line, _Kind.CONTEXT)
            self._last_kept = line.number

    def lead_in(self, earlier: Iterable[_Line]) -> None:
        for line in reversed(list(islice(earlier, _NEAR))):
            if not patterns.NOISE.match(line.text):
                self._keep(line, _Kind.MESSAGE if "_test.go:" in line.text else _Kind.CONTEXT)

    def _keep(self, line: _Line, kind: _Kind) -> None:
        kept = self._lines[kind]
        kept.append(line)
        if len(kept) > _KEPT_LINES:
            del kept[_KEPT_LINES * 2 // 3]

    @property
    def gist(self) -> _Line | None:
        """The first message that is neither a line of source nor a line of a diff, nor leads to the next."""
        messages = [line for line in self._lines[_Kind.MESSAGE] if not line.text.lstrip().startswith(">")]
        return min(messages, key=lambda line: (_is_of_diff(line), line.text.endswith((":", "|-"))), default=None)

    @property
    def cause(self) -> str:
        """Equal for the many cases of a test that fail alike."""
        line = self.gist or self.by_worth()[0]
        return re.sub(r"^\S+:\d+|\d+", "", line.text)

    def by_worth(self) -> list[_Line]:
        """Of many lines of a kind the first and the last come first, and the rest give way to the next kind."""
        ranked = []
        for kind, lines in self._lines.items():
            for place, line in enumerate(lines):
                depth = min(place, 2 * (len(lines) - place) - 1)
                ranked.append((kind + depth // 5, kind, depth, line))
        return [line for *_, line in sorted(ranked)]


class Digest:
    def __init__(self) -> None:
        self._whole: list[str] = []  # for as long as it is short
        self._size = self._count = 0
        self._follows_blank = False
        self._recent: deque[_Line] = deque(maxlen=1000)  # the latest first
        self._totals: deque[_Line] = deque(maxlen=6)
        self._open: _Failure | None = None
        self._distinct: dict[_Origin, dict[str, _Failure]] = {origin: {} for origin in _Origin}  # by cause
        self._repeats: list[_Failure] = []

    def add(self, text: str) -> None:
        """Takes the next line."""
        if self._size <= MOST_CHARACTERS:
            self._whole.append(text)
        self._size += len(text) + 1
        text = patterns.shortened(text.rstrip())
        if not text:
            self._follows_blank = True
            return
        self._count += 1
        line = _Line(self._count, text, self._follows_blank)
        self._follows_blank = False
        self._read(line)
        self._recent.appendleft(line)

    def _read(self, line: _Line) -> None:
        text = line.text
        if patterns.TOTALS.match(text):
            self._close()
            self._totals.append(line)
        elif patterns.HEADING.match(text):
            self._begin(_Failure(line, _Origin.TEST), leads_in="--- FAIL" in text)  # `go test -v` says why first
        elif patterns.DIAGNOSTIC.match(text) and not patterns.LIBRARY.search(text):
            self._begin(_Failure(line, _Origin.DIAGNOSTIC), leads_in=text[0] == " ")  # eslint names the file above
        elif patterns.NOISE.match(text) or patterns.BREAK.match(text):
            self._close()
        elif self._open and not self._open.has_ended(line):
            self._open.add(line, self._recent)
        elif patterns.speaks_of_trouble(text):
            self._begin(_Failure(line, _Origin.GUESS), leads_in=True)

    def _begin(self, failure: _Failure, *, leads_in: bool) -> None:
        self._close()
        self._open = failure
        if leads_in:
            failure.lead_in(self._recent)

    def _close(self) -> None:
        failure, self._open = self._open, None
        if failure is None:
            return
        kept, cause = self._distinct[failure.origin], failure.cause
        if failure.origin == _Origin.GUESS:
            kept.pop(cause, None)
            kept[cause] = failure
            if len(kept) > _KEPT_GUESSES:
                del kept[list(kept)[_KEPT_GUESSES // 2]]
        elif failure.gist and cause not in kept and len(kept) < _KEPT_FAILURES:
            kept[cause] = failure
        elif len(self._repeats) < _KEPT_FAILURES:
            self._repeats.append(failure)

    def _ranked(self) -> list[_Failure]:
        """Failures that differ come first. Of guesses, the last is the likeliest cause of the end."""
        self._close()
        tests, diagnostics, guesses = (list(kept.values()) for kept in self._distinct.values())
        known = [*tests, *diagnostics, *self._repeats]
        guesses.reverse()
        return known + guesses[:2] if known else guesses

    def text(self) -> str:
        """Short output whole, or else at most MOST_CHARACTERS."""
        if self._size <= MOST_CHARACTERS + 1:
            return "\n".join(self._whole).strip("\n").rstrip()
        failures, chosen = self._ranked(), _Choice(MOST_CHARACTERS - _MARK_LENGTH)
        closing = [line for line in self._recent if not (failures and patterns.NOISE.match(line.text))]
        end = _within([*islice(self._recent, 3), *reversed(self._totals)], _CLOSING * 2)
        end += _within(closing[:15], _CLOSING) if failures else _within(closing, _CLOSING_ALONE)
        for line in end:
            chosen.take(line)
        shown, size_left = [], chosen.size_left
        for lines in map(_Failure.by_worth, failures):
            size_left -= min(_SHARE, sum(len(line.text) for line in lines) + _MARK_LENGTH)
            if size_left < 0:
                break
            shown.append(lines)
        for line in _in_turns(shown, lambda line: len(line.text)):
            chosen.take(line)
        return "\n".join(chosen.marked()).strip("\n")

    def telling(self, count: int) -> list[str]:
        failures = self._ranked()
        first = [failure.gist for failure in failures if failure.gist][:1]
        failures = [failure for failure in failures if failure.origin != _Origin.GUESS] or failures
        shown = [failure.by_worth() for failure in failures[: max(1, count // 5)]]
        rest = [line for failure in failures for line in failure.by_worth()[:2]]
        closing = [line for line in self._recent if not patterns.NOISE.match(line.text)]
        last = []
        if count > 3:
            last = list(self._totals)[-1:] or closing[:1]
        wanted = [*first, *last, *_in_turns(shown, lambda _: 1), *rest, *(closing or self._recent)]
        worthy = (line for line in dict.fromkeys(wanted) if line.text != _BANNER and re.search(r"[^\W_]", line.text))
        return [line.text for line in sorted(islice(worthy, count))]


def _is_of_diff(line: _Line) -> bool:
    return line.text.lstrip().startswith(("+ ", "- "))


class _Choice:
    def __init__(self, size_left: int) -> None:
        self.size_left = size_left
        self._lines: dict[int, _Line] = {}

    def take(self, line: _Line) -> None:
        """If it fits, with the mark that it may need."""
        neighbours = len(self._lines.keys() & {line.number - 1, line.number + 1})
        cost = len(line.text) + 1 + _MARK_LENGTH * (1 - neighbours)
        if line.follows_blank:
            cost += 1
        if line.number not in self._lines and cost <= self.size_left:
            self._lines[line.number] = line
            self.size_left -= cost

    def marked(self) -> Iterator[str]:
        last = 0
        for line in sorted(self._lines.values()):
            gap = line.number - last - 1
            if gap:
                yield f"[{counted(gap, 'line')} left out]"
            elif line.follows_blank:
                yield ""
            yield line.text
            last = line.number


def _within(lines: Iterable[_Line], size_left: int) -> list[_Line]:
    kept = []
    for line in lines:
        size_left -= len(line.text) + 1
        if size_left < 0:
            break
        kept.append(line)
    return kept


def _in_turns(failures: list[list[_Line]], size: Callable[[_Line], int]) -> list[_Line]:
    """So that wherever the list is cut, each failure has had as much of it."""
    turns = []
    for place, lines in enumerate(failures):
        used = 0
        for line in lines:
            turns.append((used, place, line))
            used += size(line)
    return [line for *_, line in sorted(turns)]


def telling_lines(output: str, count: int) -> str:
    """The lines of a check's output that say most about why it failed, in their order. One is the first message."""
    digest = Digest()
    for line in output.split("\n"):
        if not _MARK.fullmatch(line):
            digest.add(line)
    return "\n".join(line[:300] for line in digest.telling(count))


def closing_lines(output: str, count: int) -> str:
    """Of a check that passed: the tools' totals, or else its end."""
    lines = output.strip().split("\n")
    return "\n".join(([line for line in lines if patterns.TOTALS.match(line[:300])] or lines)[-count:])
