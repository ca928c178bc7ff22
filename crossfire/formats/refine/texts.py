"""The texts of a run, with what is known about each: its reviews, its findings and what code has shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crossfire.checks.citations import unknown_addresses
from crossfire.domain.results import Claim, Finding, Result, Review, Trial
from crossfire.formats.refine.options import RefineOptions
from crossfire.text.phrases import is_quoted_from


class Author(NamedTuple):
    model: str = ""
    vendor: str = ""
    address: str = ""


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
    author: Author = field(default_factory=Author)
    notes: str = ""  # what its author said beside the work
    came_from: str = ""  # the text that it revises
    lost_facts: tuple[str, ...] = ()  # of the user's own text, and any placeholder
    setback: str = ""  # why it stands here in place of a revision
    criticism: tuple[str, ...] = ()  # what reviewers held against the drafts of a failed round
    name: str = ""  # its origin, if it is an earlier text that stands as a draft

    @property
    def origin(self) -> str:
        if self.name:
            return self.name
        if self.index is None:
            return f"the synthesis of round {self.round}"
        return f"draft {self.index} of round {self.round}"

    @property
    def identity(self) -> str:
        """Two patches that make the same files are the same result, whatever words came with them."""
        return self.trial.patch or self.body.strip()

    @property
    def quotable(self) -> str:
        """All that its reviewers can quote."""
        return f"{self.body}\n{self.trial.diff}" if self.trial.diff else self.body

    @property
    def is_approved(self) -> bool:
        return bool(self.reviews) and all(review.verdict in ("clean", "minor") for review in self.reviews)

    @property
    def is_no_answer(self) -> bool:
        return 2 * sum(review.verdict == "no_answer" for review in self.reviews) > len(self.reviews)

    @property
    def fails_check(self) -> bool:
        return self.trial.check is not None and not self.trial.check.passed

    @property
    def faults(self) -> list[str]:
        """What code has found in it, besides its length and the user's check."""
        trial = self.trial
        found = [*trial.rejected, *trial.unapplied, *trial.syntax_errors, *self.citation_faults, *self.lost_facts]
        return [*found, self.setback] if self.setback else found

    def is_sound(self, options: RefineOptions) -> bool:
        is_amiss = self.trial.failed or self.citation_faults or self.lost_facts or self.setback
        return not is_amiss and (not options.target or options.target.met(self.body))

    def is_faultless(self, options: RefineOptions) -> bool:
        """Sound, and with no change left out that another model might do without."""
        return self.is_sound(options) and not self.trial.rejected

    @property
    def proof(self) -> int:
        """What code has shown, which outranks any opinion. Among failures, one that could at least be run is better."""
        if not self.trial.failed:
            return 2
        return 0 if self.trial.unapplied else 1

    @property
    def progress(self) -> int:
        """Among texts that fail the check: the failures that it mends, less those that it brings."""
        return self.trial.gone_failures - self.trial.new_failures if self.fails_check else 0

    @property
    def standing(self) -> tuple[float, ...]:
        """Higher is better: by proof, the share of reviews that approve, then fewer faults, then a later round."""
        count = len(self.reviews) or 1
        approvals = sum(review.verdict in ("clean", "minor") for review in self.reviews)
        material = sum(finding.severity == "material" for finding in self.open_findings)
        faults = (-material / count, -len(self.open_findings) / count)
        return (self.proof, self.progress, approvals / count, bool(self.reviews), *faults, self.round)


@dataclass(frozen=True)
class Round:
    drafts: tuple[Text, ...]
    synthesis: Text  # the earlier one, if this round's was refused; a draft, if none was needed or could be used
    is_accepted: bool = False  # its lone draft needed no merge

    @property
    def result(self) -> Text:
        return best_proven([self.synthesis, best_draft(self.drafts)])[0]

    @property
    def criticism(self) -> tuple[str, ...]:
        findings = (finding for draft in self.drafts for finding in draft.open_findings)
        return tuple(dict.fromkeys(finding.problem for finding in findings if finding.severity == "material"))

    def is_clean(self, options: RefineOptions) -> bool:
        """Reviewers approve every draft, and code finds nothing wrong with the synthesis."""
        return self.synthesis.is_sound(options) and all(draft.is_approved for draft in self.drafts)


def findings_of(review: Review) -> tuple[Finding, ...]:
    """A review that could not be taken apart still reaches the synthesizer, whole."""
    if review.findings or review.verdict == "clean" or not review.prose:
        return review.findings
    return (Finding(severity="minor" if review.verdict == "minor" else "material", problem=review.prose),)


def as_finding(claim: Claim) -> Finding:
    says = f" The source says: {claim.quote}" * bool(claim.quote)
    problem = f"This claim is {claim.verdict} by its source. {claim.reason}{says}"
    fix = "Say what the source says, cite one that supports the claim, or drop it."
    return Finding(severity="material", quote=claim.text, problem=problem, fix=fix)


def best_draft(drafts: Iterable[Text]) -> Text:
    return max(drafts, key=lambda draft: draft.standing)


def contenders(rounds: Sequence[Round]) -> list[Text]:
    """The syntheses, the newest first, and then the run's best draft; of these, only the best proven."""
    texts = [played.synthesis for played in reversed(rounds)]
    texts.append(best_draft(draft for played in rounds for draft in played.drafts))
    return best_proven(texts)


def best_proven(texts: Sequence[Text]) -> list[Text]:
    """In the order given, without repeats."""
    best_proof = max((text.proof, text.progress) for text in texts)
    distinct: dict[str, Text] = {}
    for text in texts:
        if (text.proof, text.progress) == best_proof:
            distinct.setdefault(text.identity, text)
    return list(distinct.values())


def result_of(options: RefineOptions, text: Text, reason: str = "", *, ending: str = "completed") -> Result:
    """What the user gets for this text."""
    warnings = [f"Citations: {fault}" for fault in text.citation_faults]
    warnings += text.lost_facts
    if text.setback and text.body == (options.starting_text or options.original):
        warnings.append("The text is unchanged: no usable revision came. To allow a deep cut, give --length.")
    if options.cites and not text.sources and (addresses := unknown_addresses(text.body, ())):
        warnings.append(f"The run had no sources, so these addresses are unverified: {' '.join(addresses)}")
    if (target := options.target) and not target.met(text.body):
        warnings.append(f"The task asks for {target.describe()}; the result has {target.measure(text.body):,}.")
    return Result(
        text=text.trial.patch or text.body,
        reply=text.body if text.trial.patch else "",
        trial=text.trial.model_copy(update={"patch": "", "diff": ""}) if options.has_files else None,
        origin=text.origin,
        reason=reason,
        ending=ending,
        open_findings=tuple(dict.fromkeys(f for f in text.open_findings if f.severity == "material")),
        warnings=tuple(warnings),
        notes=text.notes,
    )


@dataclass(frozen=True)
class Entry:
    number: int
    index: int | None  # of the draft
    finding: Finding
    times: int = 1


def numbered_findings(texts: Sequence[Text]) -> list[Entry]:
    """The synthesizer answers findings by these numbers."""
    folded = [(text.index, *entry) for text in texts for entry in _folded(text.open_findings)]
    return [Entry(number, *entry) for number, entry in enumerate(folded, 1)]


def listing(entries: Iterable[Entry], quoted_from: str | None = None) -> str:
    """A quotation that is not in `quoted_from` is marked: its finding may well be invented."""
    lines, passage = [], ""
    for entry in entries:
        finding = entry.finding
        if finding.quote != passage:
            passage = finding.quote
            missing = quoted_from is not None and not is_quoted_from(passage, quoted_from)
            lines.append(f"On the passage{' (this quotation is not in the draft)' * missing}: {passage}")
        raised = f", raised {entry.times} times" if entry.times > 1 else ""
        lines.append(f"{'  ' * bool(passage)}Finding {entry.number} ({finding.severity}{raised}): {finding.problem}")
        if finding.fix:
            lines.append(f"    Fix: {finding.fix}")
    return "\n".join(lines)


def review_notes(draft: Text, entries: Iterable[Entry]) -> str:
    if not draft.reviews:
        return ""
    strengths = dict.fromkeys(strength for review in draft.reviews for strength in review.strengths)
    lines = [f"Verdicts: {', '.join(review.verdict for review in draft.reviews)}"]
    lines += [f"Strength: {strength}" for strength in strengths]
    return "\n".join(
        [*lines, listing((entry for entry in entries if entry.index == draft.index), draft.quotable)]
    ).strip()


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
