"""Turns a text of the run into what the user is handed."""

from crossfire.domain.results import Result
from crossfire.formats.refine.task import Task
from crossfire.formats.refine.texts import Text


def result_of(task: Task, text: Text, *, ending: str = "completed", reason: str = "") -> Result:
    warnings = []
    if (target := task.target) and not target.met(text.body):
        warnings.append(f"The task asks for {target.describe()}; the result has {target.measure(text.body):,}.")
    return Result(
        text=text.body,
        origin=text.origin,
        reason=reason,
        ending=ending,
        open_findings=tuple(dict.fromkeys(f for f in text.open_findings if f.severity == "material")),
        warnings=tuple(warnings),
    )
