"""The rounds of a team debate: their order, their scores, and what is remembered of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from crossfire.domain.seats import Seat
from crossfire.formats.teams.events import (
    TEAMS,
    JudgeKind,
    RoundKind,
    Tally,
    TeamId,
    TeamJudged,
    TeamRoundScored,
    TeamSpoke,
)
from crossfire.formats.teams.options import TeamsOptions
from crossfire.text.tokens import rough_count

SPEECH_TOKENS, SUMMARY_TOKENS = 400, 600
MOST_HISTORY = 16_000  # tokens, however large the windows: every call of every round pays for them

Scores = Mapping[TeamId, float]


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
    def __init__(self, options: TeamsOptions) -> None:
        self._to_come = [(cycle, kind) for cycle in range(1, options.cycles + 1) for kind in options.sequence]
        self._cycles = options.cycles
        self._begun = self._added = 0

    def next_round(self) -> Round | None:
        if not self._to_come:
            return None
        self._begun += 1
        return Round(self._begun, *self._to_come.pop(0))

    def extend_to(self, extra_rounds: int) -> None:
        """Extra rounds are rebuttals. A closing that is still to come keeps the last word."""
        place = len(self._to_come)
        if self._to_come and self._to_come[-1] == (self._cycles, "closing"):
            place -= 1
        self._to_come[place:place] = [(self._cycles, "rebuttal")] * (extra_rounds - self._added)
        self._added = extra_rounds


def history_budget(seats: Iterable[Seat]) -> int:
    """All seats share one memory, so the smallest window decides. Its other half is for the round under way."""
    return min(MOST_HISTORY, *((seat.window - seat.max_output) // 2 for seat in seats))


@dataclass
class Memory:
    """What is remembered of earlier rounds: the latest word for word, and a summary of the rest."""

    token_budget: int
    summary: str = ""
    through: int = 0  # the last round that the summary covers

    def verbatim(self, rounds: Sequence[Round]) -> Sequence[Round]:
        return rounds[self.through :]

    def overflow(self, rounds: Sequence[Round]) -> Sequence[Round]:
        """The rounds to fold into the summary now. Never the last: its points and questions are yet to be answered."""
        verbatim = self.verbatim(rounds)
        # A short speech counts as a usual one, so that the estimate's stand-ins bring on the summaries too.
        size = sum(max(SPEECH_TOKENS, rough_count(speech.text)) for played in verbatim for speech in played.speeches)
        return verbatim[:-1] if size + rough_count(self.summary) > self.token_budget else ()


def tally(rounds: Sequence[Round], judge: JudgeKind | None = None) -> Tally:
    """The mean over the rounds of the mean over each round's judges. The figures as shown decide the leader."""
    means = _mean(_mean(_cards(played, judge)) for played in rounds)
    scores = {team: round(mean, 2) for team, mean in means.items()}
    if len(set(scores.values())) <= 1:
        return Tally(scores=scores)
    return Tally(scores=scores, leader=max(scores, key=lambda team: scores[team]))


def scored(options: TeamsOptions, rounds: Sequence[Round]) -> TeamRoundScored:
    now = rounds[-1]
    heard = {speech.role for speech in now.speeches}
    return TeamRoundScored(
        round=now.number,
        kind=now.kind,
        this_round=tally([now]),
        overall=tally(rounds),
        by_judge={judge: tally(rounds, judge) for judge in options.judges},
        absent=tuple(agent.id for team in options.teams.values() for agent in team.agents if agent.id not in heard),
    )


def _cards(played: Round, judge: JudgeKind | None) -> list[Scores]:
    verdicts = [verdict for verdict in played.verdicts if judge in (None, verdict.judge)]
    return [{team: mark.score for team, mark in verdict.marks.items()} for verdict in verdicts]


def _mean(cards: Iterable[Scores]) -> Scores:
    filled = [card for card in cards if card]
    if not filled:
        return {}
    return {team: fmean(card[team] for card in filled) for team in TEAMS}
