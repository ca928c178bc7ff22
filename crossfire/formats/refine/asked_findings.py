"""After a review of a change, the repros of the findings that the user wants fixed are the run's check."""

import json
from collections.abc import Mapping
from functools import partial

from crossfire.domain.errors import Unanswered, Unreadable
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Part, Place, Prompt, Question
from crossfire.domain.results import Finding, Result, TriedFinding
from crossfire.formats.refine.options import RefineOptions
from crossfire.formats.shared.repros import can_be_rerun, reproduce
from crossfire.formats.shared.seats import in_turn
from crossfire.replies.structured_output import find_object, list_of, titled
from crossfire.text.phrases import one_line

LIKELY_TOKENS = 20


async def asked_bugs(run: Run, options: RefineOptions) -> tuple[TriedFinding, ...] | None:
    """None if no model could say which findings are meant."""
    repros = _rerunnable(options)
    if not (repros and run.can_run):
        return ()
    pool = await run.pool("asked/deal", "judge")
    if not pool:
        return None
    try:
        answer = await run.ask(Place("asked", 0, "feedback"), in_turn("judge", pool, 0), _question(options))
    except Unanswered:
        return None
    if answer.value is None:
        return None
    # The user has asked for these, so a minor one that is left fails the run too.
    changes = {"severity": "material", "outcome": "left"}
    by_command = {repros[number].repro: repros[number] for number in answer.value if number in repros}
    return tuple(TriedFinding.model_validate(dict(finding) | changes) for finding in by_command.values())


async def with_all_repros_tried(run: Run, options: RefineOptions, result: Result) -> Result:
    """Where it is not known which findings are meant, a result is known to be wrong only if it fixes none."""
    repros, tree = _rerunnable(options), result.trial.tree if result.trial else ""
    ran = {number: await reproduce(run, tree, each.repro) for number, each in repros.items()}
    left = [number for number, outcome in ran.items() if outcome is None or outcome.exit_code != 0]
    if not left:
        return result
    warning = (
        f"No model could say which findings were meant. The repros of these still fail: {', '.join(map(str, left))}."
    )
    fails = result.fails or len(left) == len(repros)
    open_findings = (*result.open_findings, *(repros[number] for number in left))
    changes = {"warnings": (*result.warnings, warning), "fails": fails, "open_findings": open_findings}
    return result.model_copy(update=changes)


def _rerunnable(options: RefineOptions) -> Mapping[int, Finding]:
    return {number: each for number, each in enumerate(options.reviewed_findings, 1) if can_be_rerun(each)}


def _question(options: RefineOptions) -> Question[list[int] | None]:
    findings, count = options.reviewed_findings, len(options.reviewed_findings)
    listed = [f"{n}. ({each.severity}) {one_line(each.problem, 400)}" for n, each in enumerate(findings, 1)]
    values = {"findings": Part("findings", "\n".join(listed)), "request": Part("request", options.instruction)}
    returns: type[list[int] | None] = list[int] | None  # type: ignore[assignment]
    return Question(
        Prompt("protocol/asked", values, shows_context=False),
        returns,
        partial(_numbers_in, count=count),
        lambda tag: json.dumps({"fix": list(range(1, count + 1))}),
        LIKELY_TOKENS,
        inputs=(options.instruction,),
        schema=titled("findings_to_fix", fix=list_of({"type": "integer"})),
        salvage=lambda reply: None,
        takes_guidance=False,
        tool_free=True,
    )


def _numbers_in(reply: str, count: int) -> list[int] | None:
    stated = (find_object(reply, ["fix"]) or {}).get("fix")
    numbers = {str(number): number for number in range(1, count + 1)}
    if not isinstance(stated, list) or any(str(each) not in numbers for each in stated):
        raise Unreadable(f'"fix" must be a list of numbers from 1 to {count}')
    return [numbers[str(each)] for each in stated]
