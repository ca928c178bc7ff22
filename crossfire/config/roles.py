"""The roles that a config can seat, and what each gets where the config is silent."""

from dataclasses import dataclass, replace
from typing import get_args

from crossfire.domain.agents import Preset
from crossfire.formats.refine.request import Mode

MODES: tuple[str, ...] = get_args(Mode)


@dataclass(frozen=True)
class Role:
    table: str  # its name under [models] and [modes.MODE], or under its format's table
    window: int  # for a model that the catalogue does not know
    max_output: int  # includes the model's reasoning
    writes_result: bool = False  # its reply may be of any length, so `max_output` is only what is planned for
    temperature: float = 0.2
    embedded_temperature: float = 0.2
    optional: bool = False  # a run goes on without it
    stand_in: str | None = None  # the role whose models serve when this one names none
    preset: Preset = "plan"  # for an agent program
    follows: str | None = None  # if programs hold all seats of that role and nobody is named for this, they serve here


ROLES = {
    "enricher": Role("enricher", window=128_000, max_output=3_000, optional=True),
    # One small model fills every seat, so only sampling makes its drafts differ.
    "generator": Role(
        "generators", window=16_000, max_output=8_000, writes_result=True, embedded_temperature=0.6, preset="research"
    ),
    "reviewer": Role("reviewers", window=16_000, max_output=5_000, preset="research"),
    "synthesizer": Role("synthesizer", window=200_000, max_output=16_000, writes_result=True),
    "judge": Role("judge", window=16_000, max_output=4_000, stand_in="reviewer"),
}
_DEBATER = Role("", window=16_000, max_output=5_000, temperature=0.6, embedded_temperature=0.6, preset="guarded")
# By the format's table and the role's name there.
DEBATE_ROLES = {
    "debate.proposer": replace(_DEBATER, table="proposer"),
    "debate.challenger": replace(_DEBATER, table="challenger"),
    "debate.judge": Role("judge", window=16_000, max_output=8_000, writes_result=True, follows="debate.proposer"),
    "teams.agent": replace(_DEBATER, table="agent", max_output=3_000, temperature=0.7, preset="research"),
    "teams.judge": Role("judge", window=16_000, max_output=3_000, follows="teams.agent"),
    "roundtable.leader": Role(
        "leader", window=16_000, max_output=8_000, writes_result=True, follows="roundtable.actor"
    ),
    "roundtable.actor": replace(_DEBATER, table="actor", max_output=4_000, preset="research"),
}
KINDS = ROLES | DEBATE_ROLES
FORMAT_TABLES = tuple(dict.fromkeys(kind.partition(".")[0] for kind in DEBATE_ROLES))
