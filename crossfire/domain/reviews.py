"""What reviewers and synthesizers report."""

from typing import Literal

from crossfire.domain.record import Record

Severity = Literal["material", "minor"]
Verdict = Literal["material", "minor", "clean", "unknown"]


class Finding(Record):
    severity: Severity
    quote: str = ""
    problem: str
    fix: str = ""


class Review(Record):
    verdict: Verdict  # the worse of the stated verdict and the findings; "unknown" is never approval
    strengths: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    prose: str = ""  # the reply itself, where findings could not be told apart


class Attribution(Record):
    index: int
    kept: tuple[str, ...] = ()
    discarded: tuple[str, ...] = ()


class Merge(Record):
    """A synthesizer's reply."""

    text: str
    attributions: tuple[Attribution, ...] = ()
    notes: str = ""
    resolved: tuple[int, ...] = ()  # numbers of the findings that it says it has mended
    rejected: tuple[int, ...] = ()  # and of those that it holds to be wrong


class Ballot(Record):
    """A judge's reply."""

    ranking: tuple[int, ...] = ()  # places in the order shown, the best first; empty is no vote
    reason: str = ""
