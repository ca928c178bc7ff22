"""A round's score is the mean over its judges, and the debate's is the mean over its rounds."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from crossfire.domain.events.teams import TEAMS, JudgeKind, Standing, TeamId, TeamRoundScored
from crossfire.formats.teams.options import TeamsOptions
from crossfire.formats.teams.rounds import Round

Scores = Mapping[TeamId, float]


def standing(rounds: Sequence[Round], judge: JudgeKind | None = None) -> Standing:
    """The leader is decided on the figures as they are shown."""
    means = _mean(_mean(_cards(held, judge)) for held in rounds)
    scores = {team: round(mean, 2) for team, mean in means.items()}
    return Standing(scores=scores, leader=max(scores, key=scores.__getitem__) if len({*scores.values()}) > 1 else None)


def scored(match: TeamsOptions, rounds: Sequence[Round]) -> TeamRoundScored:
    now = rounds[-1]
    heard = {speech.role for speech in now.speeches}
    return TeamRoundScored(
        round=now.number,
        kind=now.kind,
        this_round=standing([now]),
        overall=standing(rounds),
        by_judge={judge: standing(rounds, judge) for judge in match.judges},
        absent=tuple(agent.id for team in match.teams.values() for agent in team.agents if agent.id not in heard),
    )


def _cards(held: Round, judge: JudgeKind | None) -> list[Scores]:
    verdicts = [verdict for verdict in held.verdicts if judge in (None, verdict.judge)]
    return [{team: mark.score for team, mark in verdict.marks.items()} for verdict in verdicts]


def _mean(cards: Iterable[Scores]) -> Scores:
    filled = [card for card in cards if card]
    return {team: fmean(card[team] for card in filled) for team in TEAMS if filled}
