"""The definitions and lines that a new version of a source file lacks. Changes inside a function are no loss."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from crossfire.checks.definitions import became_a_stub, by_indentation, has_words, is_comment
from crossfire.checks.lost_passages import lost_passages
from crossfire.checks.renames import Heirs
from crossfire.context.outline import Definition, definitions, error_lines, language
from crossfire.text.differences import gaps
from crossfire.text.phrases import one_line

_FUNCTIONS = ("function", "test")
_IMPORT = re.compile(r"(?:import|from \S+ import|(?:pub )?use|using|#include|require(?:_relative)?)\b|.*\brequire\(")
_SHORT = 60  # characters
_PLACEHOLDERS = ("...", "…", "pass #", "pass  #")
_OPENS_CALLBACK = re.compile(r"(?:=>|->|\bfunc(?:tion)?\b.*\)|\|) ?\{$")


@dataclass
class Additions:
    """What other files have gained, and so what may have moved there."""

    definitions: list[tuple[str, list[str]]] = field(default_factory=list)  # each name, with its stripped lines
    lines: list[str] = field(default_factory=list)


class CodeChange:
    """Lines are known by their index, from 0."""

    def __init__(self, path: str, old: str, new: str) -> None:
        self._path, self._old_text, self._new_text = path, old, new
        self._old = [line.strip() for line in old.rstrip().split("\n")]
        self._new = [line.strip() for line in new.rstrip().split("\n")]
        self._gaps = gaps(self._old, self._new)

    @cached_property
    def _outlines(self) -> tuple[Sequence[Definition], Sequence[Definition]]:
        path, old, new = self._path, self._old_text, self._new_text
        before, after = definitions(path, old), definitions(path, new)
        if before and (after or self._is_broken):
            return before, after
        return by_indentation(old.split("\n")), by_indentation(new.split("\n"))

    @cached_property
    def _is_broken(self) -> bool:
        return bool(error_lines(self._path, self._new_text)) and not error_lines(self._path, self._old_text)

    def additions(self) -> Additions:
        before, after = self._outlines
        known = {(definition.owner, definition.name) for definition in before}
        added = [definition for definition in after if (definition.owner, definition.name) not in known]
        return Additions(
            [(definition.name, _lines_of(definition, self._new)) for definition in added],
            [line for _, _, start, end in self._gaps for line in self._new[start:end]],
        )

    def losses(self, elsewhere: Additions) -> list[str]:
        """A few words for each, in the order of the file."""
        own = self.additions()
        missing = self._missing_lines([*own.lines, *elsewhere.lines])
        if not missing:
            return []
        lost: dict[int, str] = {}
        reported: set[int] = set()
        replaced = self._replaced_lines(own)
        in_callbacks = replaced.intersection(self._in_callbacks(missing))
        free_to_change = in_callbacks.union(self._imports())
        function_end = 0
        for definition, fate in self._fates(own.definitions + elsewhere.definitions, missing):
            lines = range(definition.first - 1, definition.last)
            # A local definition that gave way to other code is a change inside the function that held it.
            is_callback_variable = definition.kind == "variable" and definition.line - 1 in in_callbacks
            is_local = definition.line <= function_end or is_callback_variable
            is_rewritten = is_local and definition.line - 1 in replaced
            if fate and definition.line - 1 not in reported and not is_rewritten:
                lost[lines.start] = fate
                reported.update(lines)
            elif definition.kind in _FUNCTIONS:
                free_to_change.update(lines)
                function_end = max(function_end, definition.last)
            else:
                free_to_change.update(range(definition.first - 1, definition.line))

        missing -= reported
        lines_lost = {*self._left_out(missing), *self._deleted(missing - free_to_change, own, elsewhere)}
        for first, last in self._runs(lines_lost):
            where = f"line {first + 1}" if first == last else f"lines {first + 1} to {last + 1}"
            lost[first] = f'{where} ("{one_line(self._old[first], 60)}")'
        return [lost[line] for line in sorted(lost)]

    def _missing_lines(self, added: Sequence[str]) -> set[int]:
        """The old lines that neither stayed nor moved."""
        arrived = Counter(added)
        missing = set()
        for start, end, _, _ in self._gaps:
            for at in range(start, end):
                if arrived[self._old[at]]:
                    arrived[self._old[at]] -= 1
                elif has_words(self._old[at]):
                    missing.add(at)
        return missing

    def _imports(self) -> Iterator[int]:
        open_brackets = 0
        for at, line in enumerate(self._old):
            if open_brackets > 0 or _IMPORT.match(line[:300]):
                open_brackets += sum(map(line.count, "({")) - sum(map(line.count, ")}"))
                yield at

    def _replaced_lines(self, own: Additions) -> set[int]:
        """The old lines in whose place there is other code, though not a new definition."""
        in_new_definitions = {line for _, lines in own.definitions for line in lines}
        replaced: set[int] = set()
        for start, end, new_start, new_end in self._gaps:
            came = [line for line in self._new[new_start:new_end] if line not in in_new_definitions]
            if any(has_words(line) and not _is_remark(line) for line in came):
                replaced.update(range(start, end))
        return replaced

    def _in_callbacks(self, missing: set[int]) -> Iterator[int]:
        """The lines of functions that have no name, and that are still there."""
        outer_indent = None
        for at, line in enumerate(self._old_text.split("\n")):
            indent = len(line) - len(line.lstrip())
            if outer_indent is not None and (indent > outer_indent or not line.strip()):
                yield at
            elif at not in missing and _OPENS_CALLBACK.search(line[-200:]):
                outer_indent = indent
            else:
                outer_indent = None

    def _fates(self, added: list[tuple[str, list[str]]], missing: set[int]) -> Iterator[tuple[Definition, str]]:
        """Each old definition, with the words for its loss, or with none if it is still there."""
        before, after = self._outlines
        successors: dict[tuple[str, str], deque[Definition]] = defaultdict(deque)
        for definition in after:
            successors[definition.owner, definition.name].append(definition)
        changed_names = {one.name for one in before} ^ {one.name for one in after}
        heirs = Heirs(added, changed_names.union(name for name, _ in added))
        imports = set(self._imports())
        added_words = set(re.findall(r"\w+", "\n".join(self.additions().lines)))
        renamed: dict[str, str] = {}

        def is_touched(definition: Definition) -> bool:
            return not missing.isdisjoint(range(definition.line - 1, definition.last))

        for definition in before:
            named_alike = successors[renamed.get(definition.owner, definition.owner), definition.name]
            keeps_its_name = bool(named_alike) and definition.kind not in _FUNCTIONS
            if keeps_its_name or not is_touched(definition) or definition.line - 1 in imports:
                yield definition, ""
                continue
            lines = _lines_of(definition, self._old)
            successor = self._changed_successor(named_alike)
            if successor:
                is_stub = became_a_stub(lines, _lines_of(successor, self._new))
                yield definition, f"the body of {_title(definition)}" if is_stub else ""
                continue
            # A parser skips what follows an error, and that must not look like a loss.
            if self._is_broken and (definition.line - 1 not in missing or definition.name in added_words):
                yield definition, ""
                continue
            heir = heirs.claim(definition.name, lines)
            if heir:
                renamed[definition.name] = heir
            yield definition, "" if heir else _title(definition)

    @cached_property
    def _old_definitions(self) -> set[tuple[str, ...]]:
        return {(one.owner, *_lines_of(one, self._old)) for one in self._outlines[0]}

    def _changed_successor(self, named_alike: deque[Definition]) -> Definition | None:
        """An overload that is as it was cannot stand for another."""
        while named_alike:
            successor = named_alike.popleft()
            if (successor.owner, *_lines_of(successor, self._new)) not in self._old_definitions:
                return successor
        return None

    def _left_out(self, missing: set[int]) -> Iterator[int]:
        """Lines that gave way to a mere comment, and those after the place where the new text breaks off."""
        is_left_open = _open_braces(self._new_text) > _open_braces(self._old_text)
        for start, end, new_start, new_end in self._gaps:
            gone = [at for at in range(start, end) if at in missing and not is_comment(self._old[at])]
            if not gone:
                continue
            first = self._old[gone[0]]
            came = [line for line in self._new[new_start:new_end] if has_words(line) or _is_remark(line)]
            code = [line for line in came if not _is_remark(line)]
            is_half_a_line = len(code) == 1 and first.startswith(code[0])
            breaks_off = end == len(self._old) and (not code or is_half_a_line or is_left_open)
            if breaks_off or _stands_for(came, first, len(gone) - len(code)):
                yield from gone

    def _deleted(self, missing: set[int], own: Additions, elsewhere: Additions) -> Iterator[int]:
        """Of lines outside any function, those that were neither edited nor replaced by as many others."""
        in_new_definitions = {line for _, lines in own.definitions for line in lines}
        suspects = []
        for start, end, new_start, new_end in self._gaps:
            gone = [at for at in range(start, end) if at in missing]
            came = [line for line in self._new[new_start:new_end] if has_words(line)]
            if all(is_comment(self._old[at]) for at in gone):
                is_replaced = bool(came) or len(gone) == 1  # such as a note of what is to do
            else:
                code = [line for line in came if not is_comment(line) and line not in in_new_definitions]
                # In a language that we do not know, a longer passage may be prose or data.
                is_short = sum(len(self._old[at]) for at in gone) <= _SHORT
                is_replaced = len(code) >= len(gone) and (is_short or bool(language(self._path)))
            if not is_replaced:
                suspects += gone
        if not suspects:
            return
        passages = deque(
            lost_passages("\n\n".join(self._old[at] for at in suspects), "\n\n".join(elsewhere.lines + own.lines))
        )
        offset = 0
        for at in suspects:
            while passages and passages[0].end <= offset:
                passages.popleft()
            end = offset + len(self._old[at])
            if passages and passages[0].start < end:
                yield at
            offset = end + 2

    def _runs(self, lines: set[int]) -> Iterator[tuple[int, int]]:
        """The first and last of each run of these lines, which blank lines and brackets do not break."""
        worded = (at for at, line in enumerate(self._old) if has_words(line))
        for is_in_run, group in groupby(worded, lines.__contains__):
            run = list(group)
            if is_in_run:
                yield run[0], run[-1]


def _open_braces(text: str) -> int:
    return text.count("{") - text.count("}")


def _is_remark(line: str) -> bool:
    return is_comment(line) or line.startswith(_PLACEHOLDERS)


def _stands_for(came: list[str], first_gone: str, shortfall: int) -> bool:
    """Whether a new comment takes the place of code. An honest one is about the new lines below it."""
    remarks = [line for line in came if _is_remark(line)]
    if not remarks or any(first_gone in remark for remark in remarks):  # commented out, and so still there
        return False
    if _is_remark(came[-1]):
        return shortfall >= 2
    return shortfall >= max(5, 3 * (len(came) - len(remarks)))


def _lines_of(definition: Definition, lines: list[str]) -> list[str]:
    return lines[definition.line - 1 : definition.last]


def _title(definition: Definition) -> str:
    name = f"{definition.owner}.{definition.name}" if definition.owner else definition.name
    return f"{one_line(name, 80)} (line {definition.line})"
