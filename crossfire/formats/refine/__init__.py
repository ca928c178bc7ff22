"""The refinement loop: draft in parallel, review each draft, merge, and repeat."""

from crossfire.formats.base import Format
from crossfire.formats.refine.loop import refine
from crossfire.formats.refine.task import RefineOptions

FORMAT = Format(
    "refine",
    revision=1,
    options=RefineOptions,
    play=refine,
    roles=RefineOptions.roles,
    title=lambda task: task.instruction,
    optional_roles=("enricher", "judge"),
    with_inputs=RefineOptions.with_inputs,
)
