"""Where the text to edit stands, in a task that holds both it and the user's instructions."""

import re

from crossfire.edits.matching import spans
from crossfire.formats.refine.brief import Brief
from crossfire.text.sentences import sentences

LONGEST_INSTRUCTION = 400  # characters; a longer line is taken for part of the text

_UP_TO_A_COLON = re.compile(rf"[^\n]{{1,{LONGEST_INSTRUCTION}}}?(?::\s+|：\s*)")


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
    introduction = _UP_TO_A_COLON.match(task)
    if introduction:
        return task[introduction.end() :], task
    pieces = task.splitlines(keepends=True) if "\n" in task else sentences(task)
    if len(pieces) == 1:
        return (task,) if len(task) > LONGEST_INSTRUCTION else ()
    readings = []
    if len(pieces[0]) <= LONGEST_INSTRUCTION:
        readings.append("".join(pieces[1:]).lstrip())
    if len(pieces[-1]) <= LONGEST_INSTRUCTION:
        readings.append("".join(pieces[:-1]).rstrip())
    return *readings, task


def may_hold_no_text(task: str) -> bool:
    """A short line may be nothing but instructions."""
    return len(task) <= LONGEST_INSTRUCTION and "\n" not in task and not _UP_TO_A_COLON.match(task)
