"""What has been said so far, and whether it settles the debate."""

from dataclasses import dataclass, field

from crossfire.domain.events.debate import DEBATERS, ConvergenceMeasured, TurnTaken, VerdictGiven


@dataclass
class History:
    speeches: list[TurnTaken | VerdictGiven] = field(default_factory=list)
    converged_rounds: set[int] = field(default_factory=set)

    def turns(self, role: str) -> list[TurnTaken]:
        return [speech for speech in self.speeches if isinstance(speech, TurnTaken) and speech.role == role]

    def concessions(self, role: str) -> list[str]:
        reports = (turn.report for turn in self.turns(role) if turn.report)
        return list(dict.fromkeys(point for report in reports for point in report.concessions))

    @property
    def last_verdict(self) -> VerdictGiven | None:
        return next((speech for speech in reversed(self.speeches) if isinstance(speech, VerdictGiven)), None)

    def measure(self, number: int, threshold: float) -> ConvergenceMeasured:
        """Close stances count only once something was conceded, and nothing counts in the first exchange:
        models are quick to agree with what nobody has tested."""
        first, second = (self.turns(role)[-1].report for role in DEBATERS)
        distance = abs(first.agreement - second.agreement) if first and second else None
        wished = bool(first and second and first.wants_to_conclude and second.wants_to_conclude)
        conceded = sum(len(self.concessions(role)) for role in DEBATERS)
        converged = number > 1 and (wished or (distance is not None and distance < threshold and conceded > 0))
        if converged:
            self.converged_rounds.add(number)
        return ConvergenceMeasured(
            round=number, distance=distance, concessions=conceded, both_want_to_conclude=wished, converged=converged
        )

    def settled_by(self, number: int) -> str:
        """What calls for the debate to end with this round, if anything does."""
        if number in self.converged_rounds:
            return "convergence"
        ruling = self.last_verdict
        return "judge" if ruling and ruling.round == number and not ruling.verdict.should_continue else ""
