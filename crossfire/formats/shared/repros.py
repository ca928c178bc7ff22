"""Runs the command that comes with a finding."""

from crossfire.domain.copies import CommandRun
from crossfire.domain.events import fingerprint_of
from crossfire.domain.ports import Run
from crossfire.domain.results import Finding
from crossfire.text.masks import WITHHELD

MOST_REPROS = 12  # of one review; any further findings count as opinions


async def reproduce(run: Run, tree: str, command: str) -> CommandRun | None:
    """None if it cannot be run. The key names the files and the command, so no pair of them is run twice."""
    return await run.reproduce(f"repros/{fingerprint_of([tree, command])}", tree, command)


def can_be_rerun(finding: Finding) -> bool:
    """Whether its repro failed in an earlier run, and is whole: a secret that it named has been taken out."""
    return bool(finding.reproduced and finding.repro) and WITHHELD not in finding.repro


def failure_output(ran: CommandRun | None) -> str:
    if ran is None:
        return "[It failed on an earlier version. It could not be run on this one, so nothing shows that it is fixed.]"
    if ran.exit_code == 0:
        return ""
    if ran.exit_code is None:
        return f"{ran.output.strip()}\n[It was stopped by {ran.stopped_by}.]".strip()
    return ran.output.strip() or f"[It printed nothing, and ended with exit {ran.exit_code}.]"
