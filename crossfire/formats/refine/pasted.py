"""Where the text to edit stands, in a task that holds both it and the user's instructions."""

import re

from crossfire.edits.matching import spans
from crossfire.formats.refine.brief import Brief

LONGEST_INSTRUCTION = 400  # characters; a longer line is taken for part of the text

_INTRODUCTION = re.compile(rf"(?:(?!\n\s*\n).){{1,{LONGEST_INSTRUCTION}}}?[:：][ \t\r]*\n\s*", re.DOTALL)
_UP_TO_A_COLON = re.compile(rf"[^\n]{{1,{LONGEST_INSTRUCTION}}}?(?::[ \t]+|：)")


def pasted_texts(task: str, brief: Brief) -> tuple[str, ...]:
    """The text, if the brief gives its first and last words. Otherwise each reading that the task's layout allows."""
    starts, ends = spans(task, brief.text_starts), spans(task, brief.text_ends)
    if not (starts and ends and starts[0][0] < ends[-1][1]):
        return _readings(task)
    # The brief quotes words. The marks beside them, such as a heading's # or a full stop, belong to the text too.
    start, end = starts[0][0], ends[-1][1]
    line_start = task.rfind("\n", 0, start) + 1
    if not any(map(str.isalnum, task[line_start:start])):
        start = line_start
    while end < len(task) and not (task[end].isalnum() or task[end].isspace()):
        end += 1
    return (task[start:end],)


def _readings(task: str) -> tuple[str, ...]:
    """The instructions are taken to be as short as they can be, so that no part of the text goes unguarded."""
    introduction = _INTRODUCTION.match(task) or _UP_TO_A_COLON.match(task)
    if introduction:
        return task[introduction.end() :], task
    readings = []
    first_line, _, rest = task.partition("\n")
    if rest and len(first_line) <= LONGEST_INSTRUCTION:
        readings.append(rest.lstrip())
    most, _, last_line = task.rpartition("\n")
    if most and len(last_line) <= LONGEST_INSTRUCTION:
        readings.append(most.rstrip())
    if not readings and len(task) <= LONGEST_INSTRUCTION:
        return ()  # nothing sets a text apart from the instructions
    return *readings, task
