"""Events of the proposer's debate with the challenger."""

from typing import Literal, get_args

from pydantic import Field

from crossfire.domain.events import Event, Spoke
from crossfire.domain.record import Record

Stance = Literal["strongly_disagree", "disagree", "neutral", "agree", "strongly_agree"]
STANCES: tuple[Stance, ...] = get_args(Stance)
PROPOSER, CHALLENGER, JUDGE = "proposer", "challenger", "judge"
DEBATERS = (PROPOSER, CHALLENGER)
TOP_SCORE = 10
META = "debate_meta"  # the name of the JSON block in which a debater gives their Report


class Report(Record):
    """Where a debater stands after a turn, by their own account."""

    stance: Stance  # on the proposal as it then stands
    confidence: float = Field(ge=0, le=1)
    key_points: tuple[str, ...] = ()
    concessions: tuple[str, ...] = ()
    wants_to_conclude: bool = False

    @property
    def agreement(self) -> float:
        """The stance on a scale from 0 to 1."""
        return STANCES.index(self.stance) / (len(STANCES) - 1)


class Verdict(Record):
    reasoning: str
    unsupported_claims: tuple[str, ...] = ()
    unresolved: tuple[str, ...] = ()
    proposer_score: float = Field(ge=0, le=TOP_SCORE)
    challenger_score: float = Field(ge=0, le=TOP_SCORE)
    stagnant: bool = False
    should_continue: bool = True

    @property
    def scores(self) -> str:
        return f"proposer {self.proposer_score:g}, challenger {self.challenger_score:g}, out of {TOP_SCORE}"


class TemplatesChosen(Event):
    name = "debate_templates"
    families: dict[str, str]  # by role
    chosen_by: Literal["user", "classifier", "local_rule"]


class TurnTaken(Spoke):
    name = "debate_turn"
    report: Report | None  # None if the debater gave no valid one


class VerdictGiven(Spoke):
    name = "debate_verdict"
    verdict: Verdict


class ConvergenceMeasured(Event):
    name = "debate_convergence"
    round: int
    distance: float | None  # between the two stances; None if a report is missing
    concessions: int  # so far, by both sides
    both_want_to_conclude: bool
    converged: bool


class DebateEnded(Event):
    name = "debate_ended"
    round: int
    reason: str


class PlanWritten(Event):
    name = "debate_plan"
    model: str | None  # None if the plan was built from the record
    error: str = ""
