"""Turns a text of the run into what the user is handed."""

from crossfire.domain.results import Result
from crossfire.formats.refine.task import RefineOptions
from crossfire.formats.refine.texts import Text
from crossfire.text.citations import unknown_addresses


def result_of(task: RefineOptions, text: Text, reason: str = "", *, ending: str = "completed") -> Result:
    warnings = [f"Citations: {fault}" for fault in text.citation_faults]
    if task.cites and not text.sources and (addresses := unknown_addresses(text.body, ())):
        warnings.append(f"The run had no sources, so these addresses are unverified: {' '.join(addresses)}")
    if (target := task.target) and not target.met(text.body):
        warnings.append(f"The task asks for {target.describe()}; the result has {target.measure(text.body):,}.")
    return Result(
        text=text.trial.patch or text.body,
        reply=text.body if text.trial.patch else "",
        trial=text.trial.model_copy(update={"patch": ""}) if task.has_files else None,
        origin=text.origin,
        reason=reason,
        ending=ending,
        open_findings=tuple(dict.fromkeys(f for f in text.open_findings if f.severity == "material")),
        warnings=tuple(warnings),
    )
