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
        values = dict(given)
        for team in TEAMS:
            table = usual_team(team).model_dump() | given.get(team, {})
            table["agents"] = table["agents"][:team_size]
            values[team] = table
        return cls.model_validate(values)

    @property
    def teams(self) -> dict[TeamId, Team]:
        return {"team_a": self.team_a, "team_b": self.team_b}

    def roles(self) -> list[RoleSpec]:
        """Each team starts at the top of the pool, so that neither gets the stronger models."""
        specs = []
        for team in self.teams.values():
            for place, agent in enumerate(team.agents):
                specs.append(RoleSpec(role=agent.id, kind="teams.agent", model=agent.model, turn=place))
        for place, role in enumerate([*map(role_of, self.judges), SUMMARIZER]):
            specs.append(RoleSpec(role=role, kind="teams.judge", turn=place))
        return specs

    def seat_names(self) -> dict[str, str]:
        """Two agents of one team and role keep their ids too."""
        names = {role_of(judge): f"{judge} judge" for judge in self.judges}
        for team in self.teams.values():
            side = team.side if team.side in ("for", "against") else team.name
            roles = Counter(agent.role for agent in team.agents)
            for agent in team.agents:
                name = f"{agent.role} {agent.id}" if roles[agent.role] > 1 else agent.role
                names[agent.id] = f"{name} ({side})"
        return names

    def groups(self) -> dict[str, tuple[str, ...]]:
        """What `inject` can address beside single roles. A team's name counts if it is one word, and free."""
        groups: dict[str, tuple[str, ...]] = {}
        for key, team in self.teams.items():
            groups[key] = tuple(agent.id for agent in team.agents)
        groups["both"] = groups["team_a"] + groups["team_b"]
        groups["judges"] = tuple(map(role_of, self.judges))
        taken = {*groups, *(role_spec.role.lower() for role_spec in self.roles())}
        for key, team in self.teams.items():
            name = team.name.lower()
            if len(name.split()) == 1 and name not in taken:
                groups[name] = groups[key]
        return groups

    @model_validator(mode="after")
    def _must_be_playable(self) -> Self:
        problem = self._fault_in_rules() or self._fault_in_teams()
        if problem:
            raise UsageError(problem)
        return self

    def _fault_in_rules(self) -> str | None:
        if not self.sequence or not self.judges:
            return f"teams.{'judges' if self.sequence else 'sequence'} is empty. Name at least one, or remove the key."
        rounds = self.cycles * len(self.sequence)
        if rounds > MAX_ROUNDS:
            return f"That makes {rounds:,} rounds, and {MAX_ROUNDS} is the most. Lower --cycles or teams.cycles."
        twice = _repeated(list(self.judges))
        if twice:
            return f"The {twice} judge is named twice. Name each judge once."
        if not all(claim.strip() for claim in self.claims):
            return "teams.claims holds an empty claim."
        return None

    def _fault_in_teams(self) -> str | None:
        for key, team in self.teams.items():
            if not 1 <= len(team.agents) <= MAX_AGENTS:
                return f"teams.{key}.agents must hold from 1 to {MAX_AGENTS} agents."
        for what in ("name", "side"):
            same = _repeated([getattr(team, what) for team in self.teams.values()])
            if same:
                return f"Both teams have the {what} {same!r}. Set teams.team_a.{what} and teams.team_b.{what} apart."
        ids = [agent.id for team in self.teams.values() for agent in team.agents]
        twice = _repeated(ids)
        if twice:
            return f"Two agents have the id {twice!r}. Give each its own."
        reserved = [*TEAMS, "both", "judges", SUMMARIZER, *map(role_of, get_args(JudgeKind))]
        taken = _repeated([*ids, *reserved])
        if taken:
            return f"An agent cannot have the id {taken!r}, which `inject` uses for something else."
        return None


def from_request(request: TeamsRequest, config: Mapping[str, Any], inputs: Inputs) -> TeamsOptions:
    given = TeamsOptions.copied_from(request) | {
        "topic": inputs.task,
        "sequence": _names("--sequence", request.sequence, get_args(RoundKind)),
        "judges": _names("--judges", request.judges, get_args(JudgeKind)),
    }
    given = {key: value for key, value in given.items() if value != ()}
    options = TeamsOptions.of({**config, **given}, request.team_size)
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
    counts = Counter(name.lower() for name in names)
    return next((name for name, times in counts.items() if times > 1), None)
