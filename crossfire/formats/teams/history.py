"""A team debate's events, gathered by round."""

from dataclasses import dataclass, field
from typing import Any

from crossfire.domain.events import Spoke
from crossfire.domain.state import RunState
from crossfire.formats.teams import events
from crossfire.formats.teams.events import HIGHEST, LABELS, LOWEST, TEAMS, Tally, TeamId, title_of


@dataclass
class Round:
    started: events.TeamRoundStarted
    speeches: list[events.TeamSpoke] = field(default_factory=list)
    verdicts: list[events.TeamJudged] = field(default_factory=list)
    scored: events.TeamRoundScored | None = None

    @property
    def title(self) -> str:
        cycle = f" (cycle {self.started.cycle})" if self.started.cycle > 1 else ""
        return f"Round {self.started.round}: {title_of(self.started.kind)}{cycle}"

    @property
    def tally(self) -> Tally:
        return self.scored.this_round if self.scored else Tally()

    @property
    def absent(self) -> tuple[str, ...]:
        return self.scored.absent if self.scored else ()


def team_names(state: RunState) -> dict[TeamId, str]:
    return {team: state.spec.options[team]["name"] for team in TEAMS}


class History:
    def __init__(self, state: RunState) -> None:
        self.state = state
        self.options = state.spec.options
        self.names = team_names(state)
        self.labels = {team: f"{name} ({LABELS[team]})" for team, name in self.names.items()}
        self.summaries = state.every(events.TeamSummaryWritten)
        rounds = {event.round: Round(event) for event in state.every(events.TeamRoundStarted)}
        self.rounds = list(rounds.values())
        self.overall = Tally()
        self.by_judge: dict[events.JudgeKind, Tally] = {}
        for event in state.current_events:
            match event:
                case events.TeamSpoke():
                    rounds[event.round].speeches.append(event)
                case events.TeamJudged():
                    rounds[event.round].verdicts.append(event)
                case events.TeamRoundScored():
                    rounds[event.round].scored = event
                    self.overall = event.overall
                    self.by_judge = event.by_judge
        for played in self.rounds:
            played.speeches = self._in_seat_order(played)

    def _in_seat_order(self, played: Round) -> list[events.TeamSpoke]:
        """Speeches are journaled as they arrive."""
        by_seat = {speech.role: speech for speech in played.speeches}
        seats = [agent["id"] for team in played.started.order for agent in self.options[team]["agents"]]
        return [by_seat[seat] for seat in seats if seat in by_seat]

    @property
    def verdict(self) -> str:
        return self.overall.in_words(self.names, is_final=self.state.is_finished)

    def agents(self, team: TeamId) -> list[dict[str, str]]:
        roster = self.state.spec.setup.roster
        return [{**agent, "model": roster[agent["id"]][0].id} for agent in self.options[team]["agents"]]

    def in_brief(self) -> dict[str, Any]:
        """A debate that stopped short has a leader, but no winner."""
        overall = self.overall
        return {
            "winner": (overall.leader or "draw") if self.state.is_finished and overall.scores else None,
            "leader": overall.leader,
            "scores": overall.scores,
            "scores_by_judge": {judge: tally.scores for judge, tally in self.by_judge.items()},
            "teams": {team: {**self.options[team], "agents": self.agents(team)} for team in TEAMS},
            "rounds": [
                {**played.started.model_dump(mode="json", exclude={"at", "note"}), "scores": played.tally.scores}
                for played in self.rounds
            ],
        }

    def in_full(self) -> dict[str, Any]:
        state, brief = self.state, self.in_brief()
        for entry, played in zip(brief["rounds"], self.rounds, strict=True):
            entry["messages"] = [
                {"team": speech.team, "agent": speech.role, **_credit(speech), "text": speech.text}
                for speech in played.speeches
            ]
            entry["absent"] = played.absent
            entry["evaluations"] = [
                verdict.model_dump(mode="json", include={"judge", "shown", "marks", "problem"}) | _credit(verdict)
                for verdict in played.verdicts
            ]
        return {
            "topic": self.options["topic"],
            "state": state.outcome.state if state.outcome else "unfinished",
            "dry_run": state.spec.dry_run,
            "scale": [LOWEST, HIGHEST],
            **brief,
            "claims": self.options["claims"],
            "summaries": [summary.model_dump(exclude={"at", "note"}) for summary in self.summaries],
            "degraded": state.degraded,
            "cost": state.cost().model_dump(),
        }


def _credit(spoke: Spoke) -> dict[str, str | None]:
    return {"model": spoke.model, "replaced": spoke.replaced}
