"""The roles that a config can seat, and what each gets where the config is silent."""

from dataclasses import dataclass

MODES = ("research", "code", "edit", "check", "write")


@dataclass(frozen=True)
class Role:
    table: str  # its name under [models] and [modes.MODE], or under its format's table
    window: int  # for a model that the catalogue does not know
    max_output: int  # includes the model's reasoning
    temperature: float = 0.2
    embedded_temperature: float = 0.2
    optional: bool = False  # a run goes on without it
    stand_in: str | None = None  # the role whose models serve when this one names none


ROLES = {
    "enricher": Role("enricher", window=128_000, max_output=3_000, optional=True),
    # One small model fills every seat, so only sampling makes its drafts differ.
    "generator": Role("generators", window=16_000, max_output=8_000, embedded_temperature=0.6),
    "reviewer": Role("reviewers", window=16_000, max_output=5_000),
    "synthesizer": Role("synthesizer", window=200_000, max_output=16_000),
    "judge": Role("judge", window=16_000, max_output=4_000, stand_in="reviewer"),
}
# By the format's table and the role's name there.
DEBATE_ROLES = {
    "debate.proposer": Role("proposer", window=16_000, max_output=5_000, temperature=0.6, embedded_temperature=0.6),
    "debate.challenger": Role("challenger", window=16_000, max_output=5_000, temperature=0.6, embedded_temperature=0.6),
    "debate.judge": Role("judge", window=16_000, max_output=8_000),
    "teams.agent": Role("agent", window=16_000, max_output=3_000, temperature=0.7, embedded_temperature=0.6),
    "teams.judge": Role("judge", window=16_000, max_output=3_000),
    "roundtable.leader": Role("leader", window=16_000, max_output=8_000),
    "roundtable.actor": Role("actor", window=16_000, max_output=4_000, temperature=0.6, embedded_temperature=0.6),
}
KINDS = ROLES | DEBATE_ROLES
