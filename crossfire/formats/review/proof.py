"""Runs a finding's repro with the change and without it, and weighs what that shows against the judge's ruling."""

import re

from crossfire.domain.copies import CANNOT_START, CommandRun
from crossfire.domain.ports import Run
from crossfire.domain.results import CheckedFinding, OnBase
from crossfire.formats.review.options import ReviewOptions
from crossfire.formats.review.questions import Ruling
from crossfire.formats.review.result import is_grave
from crossfire.formats.shared.repros import failure_output, reproduce

UNCHECKED = "No judge has checked it."
PASSES = "Its repro passes with the change."
PROVEN = "Its repro fails with the change, and passes without it."

# What differs between two runs of one failure: line numbers in a trace, addresses, timings and temporary files.
_INCIDENTAL = re.compile(
    r'(?<=", line )\d+|(?<=\.)([A-Za-z]{1,5}):\d+(?::\d+)?|(?<= at )0x[0-9a-f]+|(?<= in )\d+\.\d+ ?m?s\b|/tmp/[\w.-]+'
)
# What interpreters and shells say of a command that never reached the code under test.
_BROKEN = re.compile(
    r"\b(?:Syntax|Indentation|Tab|Name|Import|Reference|FileNotFound)Error\b|No module named|[Cc]annot find "
    r"|: (?:command )?not found|[Ss]yntax error|No such file or directory|can't open file|no tests ran"
    r"|Network is unreachable|name resolution|Connection refused|module '[\w.]+' has no attribute|\berror(?:\[E| TS)\d"
    r"|\[(?:build|setup) failed\]|unexpected keyword argument|positional arguments?\b|Permission denied"
)


async def tried(run: Run, options: ReviewOptions, finding: CheckedFinding) -> CheckedFinding:
    """With what its repro shows, and the status that it has if no judge rules on it."""
    if finding.repro:
        finding = finding.model_copy(update=await evidence_of(run, options, finding.repro))
    return unheard(options, finding)


def unheard(options: ReviewOptions, finding: CheckedFinding) -> CheckedFinding:
    return ruled(options, finding, Ruling(reason=UNCHECKED))


async def evidence_of(run: Run, options: ReviewOptions, command: str) -> dict[str, object]:
    """The fields of a finding that tell what its repro shows."""
    head = await reproduce(run, "", command)
    if head is None:
        return {}
    if head.exit_code == 0:
        return {"reproduced": False, "output": head.output.strip(), "on_base": None, "base_output": ""}
    on_base, base_output, is_broken = None, "", head.exit_code in CANNOT_START
    base = None if options.base_tree is None else await reproduce(run, options.base_tree, command)
    if base:
        on_base = _compared(head, base, is_exact=options.is_base_exact)
        base_output = failure_output(base) or base.output.strip()
        if on_base == "passes":  # then it is the change that keeps the command from starting
            is_broken = False
        elif _are_alike(head, base) and _BROKEN.search(head.output):
            is_broken = True
    return {
        "reproduced": None if is_broken else True,
        "output": failure_output(head),
        "on_base": on_base,
        "base_output": base_output,
    }


def _compared(head: CommandRun, base: CommandRun, *, is_exact: bool) -> OnBase:
    if base.exit_code == 0:
        return "passes"
    # Silence or a time-out tells no reason, and a base that still holds some of the change fails as the change does.
    tells_reason = head.exit_code not in (None, *CANNOT_START) and head.output.strip()
    if is_exact and tells_reason and _are_alike(head, base) and not _BROKEN.search(head.output):
        return "fails alike"
    return "fails"


def _are_alike(head: CommandRun, base: CommandRun) -> bool:
    return head.exit_code == base.exit_code and _essence(head.output) == _essence(base.output)


def is_same_failure(earlier: str, now: str) -> bool:
    """Of one repro's outputs in two reviews. A memory that had to be small has lost the earlier one."""
    return _essence(earlier) == _essence(now) if earlier else not is_unreached(now)


def is_unreached(output: str) -> bool:
    """Whether a command may have failed before it came to the code under test."""
    return bool(_BROKEN.search(output))


def _essence(output: str) -> list[str]:
    return _INCIDENTAL.sub(r"\1", output).split()


def is_proven(finding: CheckedFinding) -> bool:
    return bool(finding.reproduced) and finding.on_base == "passes"


def strength(finding: CheckedFinding) -> int:
    """Of several wordings of a fault, the strongest is kept. One whose repro passes ranks below one that has none."""
    if finding.reproduced is None:
        return 0
    if not finding.reproduced:
        return -1
    return {"passes": 3, "fails alike": 1}.get(finding.on_base or "", 2)


def needs_judge(options: ReviewOptions, finding: CheckedFinding) -> bool:
    """A badly written repro passes too, so it cannot open a gate by itself."""
    return finding.reproduced is not False or is_grave(options, finding)


def ruled(options: ReviewOptions, finding: CheckedFinding, ruling: Ruling) -> CheckedFinding:
    if ruling.repro_is_wrong and finding.reproduced is not None:
        finding = finding.model_copy(update={"reproduced": None})
    verdict, reason, pre_existing = ruling.verdict, ruling.reason, ruling.pre_existing
    is_sure = verdict == "refuted" or (verdict == "confirmed" and (finding.line or finding.reproduced))
    status = verdict if is_sure else "unsure"
    if is_proven(finding):
        pre_existing = False
        if verdict != "refuted" or not reason.strip():  # against a proof, a bare verdict shows nothing
            status = "confirmed"
        if verdict is None or not reason.strip():
            reason = PROVEN
    elif finding.reproduced and finding.on_base == "fails alike":
        # A gate waits until a judge has seen that the repro is sound.
        pre_existing = verdict is not None or not is_grave(options, finding)
    elif not needs_judge(options, finding) and verdict is None:
        status, reason = "refuted", PASSES
    changes = {"verdict": verdict, "status": status, "reason": reason, "pre_existing": pre_existing}
    return finding.model_copy(update=changes)
