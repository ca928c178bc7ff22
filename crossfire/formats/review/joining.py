"""Makes one finding of several that are one fault: by their words, by the judge's `same_as`, and across parts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from crossfire.domain.record import Record
from crossfire.domain.results import CheckedFinding
from crossfire.formats.review.proof import is_proven, strength
from crossfire.formats.review.result import is_cleared, where
from crossfire.formats.shared.findings import are_plainly_one, same_faults


class Wording(NamedTuple):
    reviewer: int
    finding: CheckedFinding


class Fault(Record):
    finding: CheckedFinding
    reviewers: tuple[int, ...]  # one for each wording
    variants: tuple[Wording, ...] = ()  # wordings that were joined with it, but may mean something else
    spare_proofs: tuple[Wording, ...] = ()  # the same in other words, with another repro that proves it

    def with_finding(self, finding: CheckedFinding) -> "Fault":
        return self.model_copy(update={"finding": finding})

    def without(self, reviewer: int) -> "Fault":
        reviewers = list(self.reviewers)
        reviewers.remove(reviewer)
        finding = self.finding.model_copy(update={"votes": len(set(reviewers))})
        return self.model_copy(update={"finding": finding, "reviewers": tuple(reviewers)})


def by_words(raised: Sequence[Wording]) -> list[Fault]:
    """Each fault in its best proven wording, or else in the fullest that could be placed."""
    faults = []
    for group in same_faults(raised):
        same = [raised[at] for at in group]
        main = max(same, key=lambda each: (strength(each.finding), each.finding.line > 0, len(each.finding.problem)))
        variants, proofs = [], {}
        for each in same:
            if each is not main and not are_plainly_one(each.finding, main.finding):
                variants.append(each)
            elif is_proven(each.finding) and each.finding.repro != main.finding.repro:
                proofs[each.finding.repro] = each
        reviewers = tuple(each.reviewer for each in same)
        finding = _merged(main.finding, [each.finding for each in same], len(set(reviewers)))
        faults.append(
            Fault(finding=finding, reviewers=reviewers, variants=tuple(variants), spare_proofs=tuple(proofs.values()))
        )
    return faults


def by_rulings(faults: Sequence[Fault], same_as: Mapping[int, int]) -> list[Fault]:
    """`same_as` maps places in `faults`. A finding that stands never goes into one that is refuted or pre-existing."""
    group_of = list(range(len(faults)))
    for at, other in same_as.items():
        one, two = faults[at].finding, faults[other].finding
        if "refuted" not in (one.status, two.status) and one.pre_existing == two.pre_existing:
            kept, gone = sorted((group_of[at], group_of[other]))
            group_of = [kept if group == gone else group for group in group_of]
    groups: dict[int, list[Fault]] = {}
    for group, fault in zip(group_of, faults, strict=True):
        groups.setdefault(group, []).append(fault)
    return list(map(_as_one, groups.values()))


def _as_one(same: Sequence[Fault]) -> Fault:
    findings = [fault.finding for fault in same]
    reviewers = tuple(reviewer for fault in same for reviewer in fault.reviewers)
    return Fault(
        finding=_merged(max(findings, key=_weight), findings, len(set(reviewers))),
        reviewers=reviewers,
        variants=tuple(each for fault in same for each in fault.variants),
        spare_proofs=tuple(each for fault in same for each in fault.spare_proofs),
    )


def _merged(main: CheckedFinding, same: Sequence[CheckedFinding], votes: int) -> CheckedFinding:
    """At the worst severity that it was given, and with the others' place and fix where it has none."""
    severity = "material" if any(each.severity == "material" for each in same) else "minor"
    changes = {"severity": severity, "votes": votes, "fix": next((each.fix for each in (main, *same) if each.fix), "")}
    placed = next((each for each in same if each.line), None)
    if placed and not main.line:
        changes |= placed.model_dump(include={"path", "line", "quote", "suggestion"})
    return main.model_copy(update=changes)


def across_parts(found: Mapping[int, Sequence[CheckedFinding]]) -> list[CheckedFinding]:
    """Readers of two parts may meet one fault. The verdict that keeps it stands."""
    kept: list[CheckedFinding] = []
    for number in sorted(found):
        earlier = len(kept)
        for finding in found[number]:
            same = (
                at for at in range(earlier) if where(kept[at]) == where(finding) and are_plainly_one(kept[at], finding)
            )
            at = next(same, None)
            if at is None:
                kept.append(finding)
                continue
            best = max(kept[at], finding, key=_weight)
            standing = [each for each in (kept[at], finding) if not is_cleared(each)]
            kept[at] = _merged(best, [best, *standing], best.votes)
    return kept


def _weight(finding: CheckedFinding) -> tuple[int, ...]:
    stands, is_confirmed = finding.status != "refuted", finding.status == "confirmed"
    return not is_cleared(finding), stands, is_confirmed, strength(finding), finding.severity == "material"
