"""The verdict that the user is handed. It is worked out from the scores, and no model has a say in it."""

import re
from collections.abc import Sequence

from crossfire.domain.events.teams import HIGHEST, LABELS, LOWEST, TEAMS, TeamId, title_of
from crossfire.domain.results import Result
from crossfire.formats.teams.options import TeamsOptions
from crossfire.formats.teams.rounds import Round
from crossfire.formats.teams.scoring import standing

_MARKUP = re.compile(r"[\\`*_\[\]<|]")
MOTION_SHOWN = 300  # characters


def result_of(match: TeamsOptions, rounds: Sequence[Round], *, is_final: bool = False) -> Result:
    overall = standing(rounds)
    names = {key: _plain(team.name) for key, team in match.teams.items()}
    motion = match.topic if len(match.topic) <= MOTION_SHOWN else f"{match.topic[:MOTION_SHOWN]}…"
    blocks = [
        f"# {overall.in_words(names, is_final=is_final)}",
        f"Motion: {_plain(motion)}",
        "\n".join(f"- {LABELS[key]}: {names[key]} ({_plain(team.side)})" for key, team in match.teams.items()),
    ]
    if overall.scores:
        by_round = [[f"{held.number}. {title_of(held.kind)}", *standing([held]).figures] for held in rounds]
        blocks += [
            _table(["Round", *names.values()], [*by_round, ["Mean", *overall.figures]]),
            _table(["Judge", *names.values()], [[judge, *standing(rounds, judge).figures] for judge in match.judges]),
            f"Scores run from {LOWEST} to {HIGHEST}. They say who argued better, not who is right.",
            *_widest_gap(rounds, overall.leader),
        ]
        origin = "the verdict of the judges' scores" if is_final else f"the standing after round {len(rounds)}"
    else:  # the speeches are then all that there is to hand over
        blocks += [f"**{_plain(speech.speaker)}:** {_plain(speech.text)}" for speech in rounds[-1].speeches]
        origin = f"the unscored speeches of round {len(rounds)}"
    return Result(text="\n\n".join(blocks), origin=origin)


def _widest_gap(rounds: Sequence[Round], leader: TeamId | None) -> list[str]:
    """The judges' reasons in the leader's best round or, in a draw, in the least even one."""

    def gap(held: Round) -> float:
        scores = standing([held]).scores
        lead = scores["team_a"] - scores["team_b"]
        return abs(lead) if leader is None else lead if leader == "team_a" else -lead

    widest = max((held for held in rounds if standing([held]).scores), key=gap)
    reasons = [
        f"- **{verdict.speaker}, {LABELS[team]}, {mark.score:g}.** {_plain(mark.reason)}".rstrip()
        for verdict in widest.verdicts
        for team in TEAMS
        if (mark := verdict.marks.get(team))
    ]
    what = "The widest lead" if leader else "The judges' reasons"
    return [f"## {what}: round {widest.number}, {title_of(widest.kind)}", "\n".join(reasons)]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---", "---:", "---:"], *rows])


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
