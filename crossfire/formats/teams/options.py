"""What a team debate stores of its request."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self, get_args

from pydantic import Field, model_validator

from crossfire.domain.errors import BadFlag, UsageError
from crossfire.domain.format import FormatOptions, Inputs
from crossfire.domain.record import Record
from crossfire.domain.seats import RoleSpec
from crossfire.formats.teams.events import TEAMS, TeamId
from crossfire.formats.teams.request import MAX_ROUNDS, JudgeKind, RoundKind, TeamsRequest
from crossfire.text.phrases import suggest

SUMMARIZER = "summarizer"
MAX_AGENTS = 12
USUAL_ROLES = ("economist", "historian", "strategist")


class Agent(Record):
    id: str
    role: str
    model: str | None = None


class Team(Record):
    name: str
    side: str  # "for", "against", or a position in the user's words
    agents: tuple[Agent, ...]


def usual_team(team: TeamId) -> Team:
    name, side = ("Proponents", "for") if team == "team_a" else ("Opponents", "against")
    return Team(name=name, side=side, agents=tuple(Agent(id=f"{role}_{team[-1]}", role=role) for role in USUAL_ROLES))


def role_of(judge: JudgeKind) -> str:
    return f"{judge}_judge"


class TeamsOptions(FormatOptions):
    topic: str = Field(pattern=r"\S")
    team_a: Team = Field(default_factory=lambda: usual_team("team_a"))
    team_b: Team = Field(default_factory=lambda: usual_team("team_b"))
    cycles: int = Field(1, ge=1)
    sequence: tuple[RoundKind, ...] = get_args(RoundKind)
    judges: tuple[JudgeKind, ...] = get_args(JudgeKind)
    claims: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: Mapping[str, Any], team_size: int | None = None) -> "TeamsOptions":
        """A team's table may leave out any key. Raises UsageError."""
        teams = {team: usual_team(team).model_dump() | given.get(team, {}) for team in TEAMS}
        seated = {team: table | {"agents": table["agents"][:team_size]} for team, table in teams.items()}
        return cls.model_validate({**given, **seated})

    @property
    def teams(self) -> dict[TeamId, Team]:
        return {"team_a": self.team_a, "team_b": self.team_b}

    def roles(self) -> list[RoleSpec]:
        """Each team starts at the top of the pool, so that neither gets the stronger models."""
        agents = [
            RoleSpec(role=agent.id, kind="teams.agent", model=agent.model, turn=place)
            for team in self.teams.values()
            for place, agent in enumerate(team.agents)
        ]
        bench = [*map(role_of, self.judges), SUMMARIZER]
        return [*agents, *(RoleSpec(role=role, kind="teams.judge", turn=place) for place, role in enumerate(bench))]

    def seat_names(self) -> dict[str, str]:
        """Two agents of one team and role keep their ids too."""
        names = {role_of(judge): f"{judge} judge" for judge in self.judges}
        for team in self.teams.values():
            side = team.side if team.side in ("for", "against") else team.name
            roles = Counter(agent.role for agent in team.agents)
            names |= {one.id: f"{one.role}{f' {one.id}' * (roles[one.role] > 1)} ({side})" for one in team.agents}
        return names

    def groups(self) -> dict[str, tuple[str, ...]]:
        members: dict[str, tuple[str, ...]] = {
            team: tuple(agent.id for agent in self.teams[team].agents) for team in TEAMS
        }
        groups = members | {"both": members["team_a"] + members["team_b"], "judges": tuple(map(role_of, self.judges))}
        taken = {*groups, *(role_spec.role.lower() for role_spec in self.roles())}
        names = {team.name.lower(): members[key] for key, team in self.teams.items()}
        return groups | {name: roles for name, roles in names.items() if len(name.split()) == 1 and name not in taken}

    @model_validator(mode="after")
    def _must_be_playable(self) -> Self:
        if problem := self._fault_in_rules() or self._fault_in_teams():
            raise UsageError(problem)
        return self

    def _fault_in_rules(self) -> str | None:
        if not self.sequence or not self.judges:
            return f"teams.{'judges' if self.sequence else 'sequence'} is empty. Name at least one, or remove the key."
        if (rounds := self.cycles * len(self.sequence)) > MAX_ROUNDS:
            return f"That makes {rounds:,} rounds, and {MAX_ROUNDS} is the most. Lower --cycles or teams.cycles."
        if twice := _repeated(list(self.judges)):
            return f"The {twice} judge is named twice. Name each judge once."
        if not all(claim.strip() for claim in self.claims):
            return "teams.claims holds an empty claim."
        return None

    def _fault_in_teams(self) -> str | None:
        for key, team in self.teams.items():
            if not 1 <= len(team.agents) <= MAX_AGENTS:
                return f"teams.{key}.agents must hold from 1 to {MAX_AGENTS} agents."
        for what in ("name", "side"):
            if same := _repeated([getattr(team, what) for team in self.teams.values()]):
                return f"Both teams have the {what} {same!r}. Set teams.team_a.{what} and teams.team_b.{what} apart."
        ids = [agent.id for team in self.teams.values() for agent in team.agents]
        if twice := _repeated(ids):
            return f"Two agents have the id {twice!r}. Give each its own."
        if taken := _repeated([*ids, *TEAMS, "both", "judges", SUMMARIZER, *map(role_of, get_args(JudgeKind))]):
            return f"An agent cannot have the id {taken!r}, which `inject` uses for something else."
        return None


def from_request(request: TeamsRequest, config: Mapping[str, Any], inputs: Inputs) -> TeamsOptions:
    given = TeamsOptions.copied_from(request) | {
        "topic": inputs.task,
        "sequence": _names("--sequence", request.sequence, get_args(RoundKind)),
        "judges": _names("--judges", request.judges, get_args(JudgeKind)),
    }
    options = TeamsOptions.of(
        {**config, **{key: value for key, value in given.items() if value != ()}}, request.team_size
    )
    if options.claims and "fact_check" not in options.sequence:
        if request.claims:
            raise BadFlag("--claim needs a fact_check round. Add one to --sequence.")
        inputs.warn("The sequence has no fact_check round, so teams.claims is not used.")
    return options


def _names(flag: str, listed: Sequence[str] | None, valid: tuple[str, ...]) -> tuple[str, ...]:
    names = [name.strip().lower().replace("-", "_") for name in listed or ()]
    for name in names:
        if name not in valid:
            raise BadFlag(f"{flag} has an unknown name {name!r}. {suggest(name, valid)}")
    return tuple(names)


def _repeated(names: list[str]) -> str | None:
    return next((name for name, times in Counter(name.lower() for name in names).items() if times > 1), None)
