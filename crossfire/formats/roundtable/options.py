"""Who sits at the table, and on what terms."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import count
from typing import NamedTuple

from pydantic import Field

from crossfire.domain.record import Record
from crossfire.domain.seats import RoleSpec

LEADER, EVERYONE = "leader", "all"
RESERVED = (LEADER, EVERYONE, "user")  # these mean someone else, to `inject` or in the transcript
DEFAULT_LIMIT, MAX_LIMIT, MAX_ACTORS = 5, 100, 12
DEFAULT_ROLE = "peer"
# What the leader and the wizard are told of each. Its own instructions are in prompts/roundtable/roles/.
ROLES = {
    "peer": "tests and builds on what the others say, and takes no side",
    "proposer": "takes one position and argues for it",
    "critic": "looks for the flaw in the best argument so far",
    "verifier": "checks claims of fact and rates each",
    "contrarian": "makes the best case for what the table has passed over",
    "pragmatist": "asks what it costs, how it fails and what to do first",
}


class ActorSpec(NamedTuple):
    """A participant as the user asks for one. With no model, it takes its turn in the pool."""

    model: str | None = None
    role: str = DEFAULT_ROLE


DEFAULT_ACTORS = (ActorSpec(role="proposer"), ActorSpec(role="critic"), ActorSpec(role="pragmatist"))


class Actor(Record):
    name: str  # in the roster, in the transcript and for `inject`
    role: str
    model: str | None = None


def parse_actor(written: str, roles: Collection[str]) -> ActorSpec:
    """SEAT[:ROLE]. A model's id may hold colons too, so the last part is a role only if it names one."""
    seat, _, last = (part.strip() for part in written.rpartition(":"))
    return ActorSpec(seat or None, last.lower()) if last.lower() in roles else ActorSpec(written.strip())


def seat_actors(specs: Sequence[ActorSpec]) -> tuple[Actor, ...]:
    """Each is named for its role, with a number where several share one."""
    sharing, actors = Counter(spec.role for spec in specs), []
    taken = set(sharing)
    for model, role in specs:
        numbered = (f"{role}-{number}" for number in count(1))
        name = role if sharing[role] == 1 else next(name for name in numbered if name not in taken)
        taken.add(name)
        actors.append(Actor(name=name, role=role, model=model))
    return tuple(actors)


class RoundtableOptions(Record):
    question: str
    limit: int = DEFAULT_LIMIT
    actors: tuple[Actor, ...] = Field(default_factory=lambda: seat_actors(DEFAULT_ACTORS))
    custom_roles: dict[str, str] = {}
    leader: str | None = None
    may_clarify: bool = False
    actors_by_flag: bool = False
    leader_by_flag: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(actor.name for actor in self.actors)

    def roles(self) -> list[RoleSpec]:
        return [
            RoleSpec(role=LEADER, kind="roundtable.leader", model=self.leader, by_flag=self.leader_by_flag),
            *(
                RoleSpec(
                    role=actor.name, kind="roundtable.actor", model=actor.model, by_flag=self.actors_by_flag, turn=n
                )
                for n, actor in enumerate(self.actors)
            ),
        ]

    def groups(self) -> dict[str, tuple[str, ...]]:
        return {EVERYONE: (LEADER, *self.names)}
