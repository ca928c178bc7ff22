"""The texts of a run, with what is known about each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from crossfire.domain.reviews import Finding, Review
from crossfire.domain.trials import Trial
from crossfire.text.length import Target


@dataclass(frozen=True)
class Text:
    """A draft or a synthesis."""

    body: str
    round: int
    index: int | None = None  # a draft's seat; None for a synthesis
    reviews: tuple[Review, ...] = ()
    open_findings: tuple[Finding, ...] = ()
    trial: Trial = field(default_factory=Trial)
    citation_faults: tuple[str, ...] = ()
    sources: frozenset[str] = frozenset()  # the addresses that the run had met when this was written
    vendor: str = ""  # of its author

    @property
    def origin(self) -> str:
        if self.index is None:
            return f"the synthesis of round {self.round}"
        return f"draft {self.index} of round {self.round}"

    @property
    def identity(self) -> str:
        """Two patches that make the same files are the same result, whatever words came with them."""
        return self.trial.patch or self.body.strip()

    @property
    def is_approved(self) -> bool:
        return bool(self.reviews) and all(review.verdict in ("clean", "minor") for review in self.reviews)

    @property
    def proof(self) -> int:
        """What code has shown, which outranks any opinion. Among failures, one that could at least be run is better."""
        if not self.trial.failed:
            return 2
        return 0 if self.trial.unapplied else 1

    @property
    def standing(self) -> tuple[float, ...]:
        """Higher is better: by proof, the share of reviews that approve, then fewer faults, then a later round."""
        count = len(self.reviews) or 1
        approvals = sum(review.verdict in ("clean", "minor") for review in self.reviews)
        material = sum(finding.severity == "material" for finding in self.open_findings)
        faults = (-material / count, -len(self.open_findings) / count)
        return (self.proof, approvals / count, bool(self.reviews), *faults, self.round)


@dataclass(frozen=True)
class Round:
    drafts: tuple[Text, ...]
    synthesis: Text  # the earlier one, if this round's was refused

    def is_clean(self, target: Target | None) -> bool:
        """Reviewers approve every draft, and code finds nothing wrong with the synthesis."""
        merged = self.synthesis
        is_sound = not merged.trial.failed and not merged.citation_faults and (not target or target.met(merged.body))
        return is_sound and all(draft.is_approved for draft in self.drafts)


def findings_of(review: Review) -> tuple[Finding, ...]:
    """A review that could not be taken apart still reaches the synthesizer, whole."""
    if review.findings or review.verdict == "clean" or not review.prose:
        return review.findings
    return (Finding(severity="minor" if review.verdict == "minor" else "material", problem=review.prose),)


def best_draft(drafts: Iterable[Text]) -> Text:
    return max(drafts, key=lambda draft: draft.standing)


def contenders(rounds: Sequence[Round]) -> list[Text]:
    """The syntheses, the newest first, and then the run's best draft; of these, only the best proven."""
    texts = [played.synthesis for played in reversed(rounds)]
    texts.append(best_draft(draft for played in rounds for draft in played.drafts))
    return best_proven(texts)


def best_proven(texts: Sequence[Text]) -> list[Text]:
    """In the order given, without repeats."""
    best_proof = max(text.proof for text in texts)
    distinct: dict[str, Text] = {}
    for text in texts:
        if text.proof == best_proof:
            distinct.setdefault(text.identity, text)
    return list(distinct.values())
