"""What has been said so far, and whether it settles the debate."""

from dataclasses import dataclass, field

from crossfire.domain.events.debate import DEBATERS, ConvergenceMeasured, TurnTaken, VerdictGiven


@dataclass
class History:
    speeches: list[TurnTaken | VerdictGiven] = field(default_factory=list)
    measures: dict[int, ConvergenceMeasured] = field(default_factory=dict)  # by round

    def turns(self, role: str) -> list[TurnTaken]:
        return [speech for speech in self.speeches if isinstance(speech, TurnTaken) and speech.role == role]

    def concessions(self, role: str) -> list[str]:
        reports = (turn.report for turn in self.turns(role) if turn.report)
        return list(dict.fromkeys(point for report in reports for point in report.concessions))

    @property
    def last_verdict(self) -> VerdictGiven | None:
        return next((speech for speech in reversed(self.speeches) if isinstance(speech, VerdictGiven)), None)

    def measure(self, number: int, threshold: float) -> ConvergenceMeasured:
        """Models are quick to agree with what nobody has tested. So close stances never count in the first exchange,
        and later only once something was conceded or both sides are done."""
        first, second = (self.turns(role)[-1].report for role in DEBATERS)
        distance = abs(first.agreement - second.agreement) if first and second else None
        wished = bool(first and second and first.wants_to_conclude and second.wants_to_conclude)
        conceded = sum(len(self.concessions(role)) for role in DEBATERS)
        converged = number > 1 and distance is not None and distance < threshold and (wished or conceded > 0)
        self.measures[number] = ConvergenceMeasured(
            round=number, distance=distance, concessions=conceded, both_want_to_conclude=wished, converged=converged
        )
        return self.measures[number]

    def settled_by(self, number: int) -> str:
        """What calls for the debate to end with this round, if anything does."""
        measured, ruling = self.measures.get(number), self.last_verdict
        if measured and measured.converged:
            return "convergence"
        if measured and measured.both_want_to_conclude and number > 1:
            return "concluded"
        return "judge" if ruling and ruling.round == number and not ruling.verdict.should_continue else ""
