"""The texts of a run, with what is known about each."""

from dataclasses import dataclass

from crossfire.domain.reviews import Finding, Review


@dataclass(frozen=True)
class Text:
    """A draft or a synthesis."""

    body: str
    round: int
    index: int | None = None  # a draft's seat; None for a synthesis
    reviews: tuple[Review, ...] = ()
    open_findings: tuple[Finding, ...] = ()

    @property
    def origin(self) -> str:
        if self.index is None:
            return f"the synthesis of round {self.round}"
        return f"draft {self.index} of round {self.round}"

    @property
    def is_approved(self) -> bool:
        return bool(self.reviews) and all(review.verdict in ("clean", "minor") for review in self.reviews)

    @property
    def standing(self) -> tuple[float, ...]:
        """Higher is better: by the share of reviews that approve, then by fewer faults; a later round breaks a tie."""
        count = len(self.reviews) or 1
        approvals = sum(review.verdict in ("clean", "minor") for review in self.reviews)
        material = sum(finding.severity == "material" for finding in self.open_findings)
        faults = (-material / count, -len(self.open_findings) / count)
        return (approvals / count, bool(self.reviews), *faults, self.round)


@dataclass(frozen=True)
class Round:
    drafts: tuple[Text, ...]
    synthesis: Text  # the earlier one, if this round's was refused

    @property
    def is_clean(self) -> bool:
        return all(draft.is_approved for draft in self.drafts)


def findings_of(review: Review) -> tuple[Finding, ...]:
    """A review that could not be taken apart still reaches the synthesizer, whole."""
    if review.findings or review.verdict == "clean" or not review.prose:
        return review.findings
    return (Finding(severity="minor" if review.verdict == "minor" else "material", problem=review.prose),)


def best_draft(drafts: tuple[Text, ...]) -> Text:
    return max(drafts, key=lambda draft: draft.standing)
