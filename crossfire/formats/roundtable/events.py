"""Events of the roundtable."""

from crossfire.domain.events import Event, SeatEvent, Spoke


class QuestionPut(Spoke):
    name = "roundtable_question"
    participants: tuple[str, ...]


class AnswerGiven(Spoke):
    name = "roundtable_answer"


class AnswerMissed(SeatEvent):
    """If the run halts on it, a resume may still get the answer."""

    name, level = "roundtable_failure", "WARNING"
    error: str


class SummaryUpdated(Event):
    name = "roundtable_summary"
    round: int  # the last one that it covers
    text: str


class ClarificationAsked(Spoke):
    name = "roundtable_clarification"


class UserReplied(Event):
    name = "roundtable_user_reply"
    round: int
    text: str  # empty if the user gave none


class SynthesisGiven(Spoke):
    name = "roundtable_synthesis"
