"""Runs the commands that come with findings. Only its command settles such a finding, whatever any model says."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from crossfire.domain.copies import CANNOT_START
from crossfire.domain.ports import Run
from crossfire.domain.results import Finding, Review, TriedFinding
from crossfire.formats.refine import events
from crossfire.formats.refine.texts import Text
from crossfire.formats.shared.repros import MOST_REPROS, failure_output, reproduce

# Where texts disagree about a command, the later of these holds for the run.
_WEIGHT = {"refuted": 0, "fixed": 1, "left": 1, "rejected": 2}


async def tried_review(run: Run, key: str, review: Review, draft: Text) -> Review:
    """The review, with what each finding's command shows on a fresh copy of the draft."""
    if not draft.tree:
        return review
    findings, count = [], 0
    for finding in review.findings:
        if not finding.repro or count == MOST_REPROS:
            findings.append(finding)
            continue
        count += 1
        ran = await reproduce(run, draft.tree, finding.repro)
        if ran is None:
            findings.append(finding)
            continue
        # A command that cannot start shows nothing either way.
        reproduced = None if ran.exit_code in CANNOT_START else ran.exit_code != 0
        tried = finding.model_copy(update={"reproduced": reproduced, "output": failure_output(ran)})
        run.note(f"{key}/repro/{count}", events.ReproRan(round=draft.round, index=draft.index, finding=tried))
        findings.append(tried)
    return review.model_copy(update={"findings": tuple(findings)})


def with_new_repros(known: Sequence[TriedFinding], findings: Iterable[Finding]) -> tuple[TriedFinding, ...]:
    """Adds the findings whose commands were just run on the text that `known` belongs to."""
    by_command = {entry.repro: entry for entry in known}
    for finding in findings:
        if finding.reproduced is None:
            continue
        old = by_command.get(finding.repro)
        is_graver = old is not None and old.severity == "minor" and finding.severity == "material"
        if old is None or (finding.reproduced and (is_graver or old.outcome == "refuted")):
            outcome = "left" if finding.reproduced else "refuted"
            by_command[finding.repro] = TriedFinding.model_validate({**dict(finding), "outcome": outcome})
    return tuple(by_command.values())


def known_repros(texts: Iterable[Text]) -> tuple[TriedFinding, ...]:
    """Those of all the texts, each command once."""

    def weight(entry: TriedFinding) -> tuple[bool, bool, int, bool]:
        return entry.outcome != "refuted", entry.severity == "material", _WEIGHT[entry.outcome], bool(entry.reason)

    by_command: dict[str, TriedFinding] = {}
    for text in texts:
        for entry in text.repros:
            if entry.repro not in by_command or weight(entry) > weight(by_command[entry.repro]):
                by_command[entry.repro] = entry
    return tuple(by_command.values())


async def retested(
    run: Run, text: Text, known: Sequence[TriedFinding], key: str | None = None, base: Text | None = None
) -> Text:
    """The text, with what each known bug's command shows on it. With a `key`, the user is told of any news.

    `base` is the text that it is an edit of. A refuted finding becomes a bug if that edit has made its command fail.
    """
    entries = []
    refuted_here = {entry.repro: entry for entry in text.repros if entry.outcome == "refuted"}
    for number, entry in enumerate(known):
        is_refuted = entry.outcome == "refuted"
        if entry.outcome == "rejected" or (is_refuted and not await _is_regression(run, text, base, entry.repro)):
            entries.append(entry)
            continue
        ran = await reproduce(run, text.tree, entry.repro)
        passes = ran is not None and ran.exit_code == 0
        if passes and entry.repro in refuted_here:  # it never had the bug, so it has fixed nothing
            entries.append(refuted_here[entry.repro])
            continue
        changes = (
            {"outcome": "fixed"} if passes else {"outcome": "left", "reproduced": True, "output": failure_output(ran)}
        )
        entries.append(entry.model_copy(update=changes))
        if key and not (passes and entry.outcome == "fixed"):
            finding = entries[-1].as_finding().model_copy(update={"reproduced": not passes})
            event = events.ReproRan(round=text.round, index=text.index, finding=finding, is_rerun=not is_refuted)
            run.note(f"{key}/repro/{number}", event)
    return replace(text, repros=tuple(entries))


async def _is_regression(run: Run, text: Text, base: Text | None, command: str) -> bool:
    """A command that was written for another draft may fail on both, as for want of a name that only that one has."""
    if base is None or not text.tree:
        return False
    now = await reproduce(run, text.tree, command)
    if now is None or now.exit_code == 0:
        return False
    before = await reproduce(run, base.tree, command)
    return before is not None and before.exit_code == 0
