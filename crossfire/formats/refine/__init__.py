"""The refinement loop: draft in parallel, review each draft, merge, and repeat."""

from crossfire.formats.base import Format
from crossfire.formats.refine.loop import refine
from crossfire.formats.refine.task import Task

FORMAT = Format(
    "refine",
    revision=1,
    options=Task,
    play=refine,
    roles=Task.roles,
    title=lambda task: task.instruction,
    optional_roles=("enricher", "judge"),
    with_inputs=Task.with_inputs,
)
