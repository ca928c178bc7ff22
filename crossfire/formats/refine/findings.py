"""Reviewers' findings, numbered and listed for whoever must answer them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from crossfire.domain.results import Finding
from crossfire.formats.refine.texts import Text
from crossfire.text.phrases import is_quoted_from, quote


@dataclass(frozen=True)
class Entry:
    number: int
    index: int | None  # of the draft
    finding: Finding
    times: int = 1


def numbered_findings(texts: Sequence[Text]) -> list[Entry]:
    """The synthesizer answers findings by these numbers."""
    entries: list[Entry] = []
    for text in texts:
        entries += numbered(text.bugs, text.index, after=len(entries))
        for finding, times in _folded(text.open_findings):
            entries.append(Entry(len(entries) + 1, text.index, finding, times))
    return entries


def numbered(findings: Iterable[Finding], index: int | None, after: int = 0) -> list[Entry]:
    return [Entry(number, index, finding) for number, finding in enumerate(findings, after + 1)]


def listing(entries: Iterable[Entry], quoted_from: str | None = None) -> str:
    """A quotation that is not in `quoted_from` is marked: its finding may well be invented."""
    lines, passage = [], ""
    for entry in entries:
        finding = entry.finding
        if finding.quote != passage:
            passage = finding.quote
            if not passage:
                lines.append("On no one passage:")
            elif quoted_from is None or finding.reproduced or is_quoted_from(passage, quoted_from):
                lines.append(f"On the passage: {passage}")
            else:
                lines.append(f"On the passage (this quotation is not in the draft): {passage}")
        indent = "  " if passage else ""
        raised = f", raised {entry.times} times" if entry.times > 1 else ""
        lines.append(f"{indent}Finding {entry.number} ({finding.severity}{raised}): {finding.problem}")
        if finding.fix:
            lines.append(f"    Fix: {finding.fix}")
        if finding.reproduced:
            lines += ["    Reproduced by program. This command fails on a fresh copy:", evidence_of(finding)]
    return "\n".join(lines)


def evidence_of(finding: Finding) -> str:
    """Not indented, so that a command of several lines can be copied."""
    return f"{quote('repro', finding.repro)}\n{quote('output', finding.output)}"


def review_notes(draft: Text, entries: Iterable[Entry]) -> str:
    own = listing([entry for entry in entries if entry.index == draft.index], draft.quotable)
    if not draft.reviews:
        return own
    strengths = dict.fromkeys(strength for review in draft.reviews for strength in review.strengths)
    verdicts = [
        "settled since" if review.verdict == "material" and draft.approves(review) else review.verdict
        for review in draft.reviews
    ]
    lines = [f"Verdicts: {', '.join(verdicts)}"]
    lines += [f"Strength: {strength}" for strength in strengths]
    lines.append(own)
    return "\n".join(lines).strip()


def _folded(findings: Iterable[Finding]) -> list[tuple[Finding, int]]:
    """Findings stand under the passage that they quote, and only word-for-word repeats are folded."""
    by_passage: dict[str, dict[str, list[Finding]]] = {"": {}}  # those that quote nothing come first
    for finding in findings:
        by_passage.setdefault(finding.quote, {}).setdefault(finding.problem, []).append(finding)
    return [(_as_one(same), len(same)) for problems in by_passage.values() for same in problems.values()]


def _as_one(same: list[Finding]) -> Finding:
    severity = "material" if any(finding.severity == "material" for finding in same) else "minor"
    fixes = " Or: ".join(dict.fromkeys(finding.fix for finding in same if finding.fix))
    return same[0].model_copy(update={"severity": severity, "fix": fixes})
