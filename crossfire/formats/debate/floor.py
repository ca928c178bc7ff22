"""Gives the floor to one speaker at a time, and keeps the record."""

from contextlib import suppress
from typing import Any

from crossfire.domain.errors import Unanswered
from crossfire.domain.events.debate import JUDGE, TurnTaken, Verdict, VerdictGiven
from crossfire.domain.events.run import Notice
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Answer, Place
from crossfire.domain.seats import ModelChain
from crossfire.formats.dealing import in_turn
from crossfire.formats.debate.history import History
from crossfire.formats.debate.local_plan import local_plan
from crossfire.formats.debate.questions import Questions


class Floor:
    def __init__(self, run: Run, questions: Questions) -> None:
        self._run, self._questions = run, questions
        self.history = History()

    async def speak(self, role: str, number: int) -> None:
        place = Place(f"r{number}/{role}", number, "argument")
        chain = await self._hand(place, role)
        answer = await self._run.ask(place, chain, self._questions.argue(role, number, self.history))
        text, report = answer.value.text, answer.value.report
        if report is None:  # the argument is sound work, so only its report is asked for again
            author = ModelChain(role=role, addresses=tuple(dict.fromkeys([answer.address, *chain.addresses])))
            again = Place(f"{place.key}/report", number, "report")
            with suppress(Unanswered):
                report = (await self._run.ask(again, author, self._questions.report(role, text))).value.report
        if report is None:
            self._warn(place, f"A turn of the {role} has no valid stance, so its round could not converge.")
        self._enter(place, TurnTaken(**_credit(place, role, answer), text=text, report=report))

    async def judge(self, number: int, *, on_request: bool = False) -> None:
        phase = "requested verdict" if on_request else "verdict"
        place = Place(f"r{number}/{phase.replace(' ', '-')}", number, phase)
        try:
            answer = await self._run.ask(place, await self._hand(place, JUDGE), self._questions.judge(self.history))
        except Unanswered:
            self._warn(place, f"The debate went on without a verdict on round {number}.")
            return
        verdict = answer.value
        self._enter(place, VerdictGiven(**_credit(place, JUDGE, answer), text=_spoken(verdict), verdict=verdict))

    def measure_convergence(self, number: int) -> None:
        measured = self.history.measure(number, self._questions.motion.convergence_threshold)
        self._run.note(f"r{number}/convergence", measured)

    async def _hand(self, place: Place, role: str) -> ModelChain:
        return in_turn(role, await self._run.pool(f"{place.key}/deal", role), 0)

    def _enter(self, place: Place, speech: TurnTaken | VerdictGiven) -> None:
        self.history.speeches.append(speech)
        self._run.note(place.key, speech)
        self._run.keep(f"{place.key}/best", local_plan(self.history, "the run has not finished"))

    def _warn(self, place: Place, message: str) -> None:
        self._run.note(f"{place.key}/warning", Notice(message=message, degraded=True))


def _credit(place: Place, role: str, answer: Answer[Any]) -> dict[str, Any]:
    seat = {"role": role, "speaker": role.capitalize(), "model": answer.model, "replaced": answer.replaced}
    return {"round": place.round, "phase": place.phase, **seat}


def _spoken(verdict: Verdict) -> str:
    """The verdict as the debaters and the transcript's readers get it."""
    paragraphs = [verdict.reasoning]
    for title, items in (("Unsupported claims", verdict.unsupported_claims), ("Unresolved", verdict.unresolved)):
        if items:
            paragraphs += [f"{title}:", "\n".join(f"- {item}" for item in items)]
    stagnation = "The debate is stagnating: the sides are repeating themselves. " * verdict.stagnant
    ruling = "There is more to settle." if verdict.should_continue else "The debate can end."
    return "\n\n".join(filter(None, [*paragraphs, f"Scores: {verdict.scores}. {stagnation}{ruling}"]))
