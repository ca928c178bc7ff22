"""The order of the rounds, and the record that each leaves."""

from dataclasses import dataclass, field

from crossfire.domain.events.teams import TEAMS, RoundKind, TeamId, TeamJudged, TeamSpoke
from crossfire.formats.teams.options import TeamsOptions


@dataclass
class Round:
    number: int
    cycle: int
    kind: RoundKind
    speeches: list[TeamSpoke] = field(default_factory=list)
    verdicts: list[TeamJudged] = field(default_factory=list)

    @property
    def order(self) -> tuple[TeamId, ...]:
        """The second team can answer the first, so they take turns at it."""
        return TEAMS if self.number % 2 else TEAMS[::-1]

    def shown_to(self, judge: int) -> tuple[TeamId, ...]:
        """Alternates from judge to judge as well, so that a liking for one position cancels out within a round."""
        return self.order[::-1] if judge % 2 else self.order


class Agenda:
    def __init__(self, match: TeamsOptions) -> None:
        self._to_come = [(cycle, kind) for cycle in range(1, match.cycles + 1) for kind in match.sequence]
        self._cycles = match.cycles
        self._begun = self._added = 0

    def next_round(self) -> Round | None:
        if not self._to_come:
            return None
        self._begun += 1
        return Round(self._begun, *self._to_come.pop(0))

    def extend_to(self, extra_rounds: int) -> None:
        """Extra rounds are rebuttals. A closing that is still to come keeps the last word."""
        place = len(self._to_come) - (self._to_come[-1:] == [(self._cycles, "closing")])
        self._to_come[place:place] = [(self._cycles, "rebuttal")] * (extra_rounds - self._added)
        self._added = extra_rounds
