"""What has been said so far."""

from dataclasses import dataclass, field

from crossfire.domain.prompts import Cut, Part
from crossfire.domain.results import Result


@dataclass(frozen=True)
class Round:
    question: str
    answers: dict[str, str | None]  # by participant; None for one who was asked and failed


@dataclass
class Minutes:
    rounds: list[Round] = field(default_factory=list)
    summary: str = ""
    summarized: int = 0  # the rounds that the summary covers
    clarification: tuple[str, str] | None = None  # the leader's question and the user's reply, which may be empty

    def transcript(self) -> list[Part]:
        """Where room is short, the rounds that the summary covers give way first, but for the latest."""
        turns = []
        for number, held in enumerate(self.rounds, 1):
            cut = Cut.REVIEW if number <= self.summarized and number < len(self.rounds) else Cut.CANDIDATE
            for speaker, text in [("leader", held.question), *held.answers.items()]:
                turns.append(Part("turn", text or "(gave no answer)", cut, {"speaker": speaker, "round": str(number)}))
        return turns

    def texts(self) -> tuple[str, ...]:
        return (self.summary, *(self.clarification or ()), *(turn.text for turn in self.transcript()))

    def interim(self) -> Result:
        """What a halt delivers before there is a synthesis."""
        last, number = self.rounds[-1], len(self.rounds)
        sections = ["The roundtable has not reached its synthesis. This is where it stands."]
        if self.summary:
            sections += [f"## Summary up to round {self.summarized}", self.summary]
        sections += [f"## Round {number}", last.question]
        sections += [f"### {name.capitalize()}\n\n{text}" for name, text in last.answers.items() if text]
        return Result(text="\n\n".join(sections), origin=f"the record of round {number}")
