"""Gives the floor to a team, to the judges or to the summarizer, and notes what is said."""

from collections.abc import Mapping, Sequence
from functools import partial

from crossfire.domain.errors import Unanswered
from crossfire.domain.events import teams as events
from crossfire.domain.events.run import Notice
from crossfire.domain.events.teams import LABELS, TEAMS, TeamId, TeamJudged, TeamSpoke
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Place
from crossfire.domain.seats import Seat
from crossfire.formats.dealing import in_turn
from crossfire.formats.teams.memory import Memory, room_for_history
from crossfire.formats.teams.options import SUMMARIZER, Agent, TeamsOptions, role_of
from crossfire.formats.teams.questions import Questions
from crossfire.formats.teams.reading import Scorecard
from crossfire.formats.teams.rounds import Round


class Floor:
    def __init__(self, run: Run, match: TeamsOptions, pools: Mapping[str, Sequence[Seat]]) -> None:
        self._run, self._match, self._pools = run, match, pools
        self._hands = {role: in_turn(role, pool, 0) for role, pool in pools.items()}
        self._memory = Memory(room_for_history(pool[0] for pool in pools.values()))
        self._questions = Questions(match, self._memory)

    def announce(self, now: Round) -> None:
        event = events.TeamRoundStarted(round=now.number, cycle=now.cycle, kind=now.kind, order=now.order)
        self._run.note(f"r{now.number}/start", event)

    async def hear(self, team: TeamId, now: Round, earlier: Sequence[Round]) -> list[TeamSpoke]:
        """The team's agents speak side by side. One is enough for the debate to go on."""
        key, agents = f"r{now.number}/{team}", self._match.teams[team].agents

        async def speak(slot: int, agent: Agent) -> TeamSpoke:
            place, question = (
                Place(f"{key}/{slot}", now.number, now.kind),
                self._questions.speak(team, agent, now, earlier),
            )
            answer = await self._run.ask(place, self._hands[agent.id], question)
            speech = TeamSpoke(
                round=now.number,
                phase=now.kind,
                role=agent.id,
                model=answer.model,
                replaced=answer.replaced,
                speaker=f"{self._match.teams[team].name}, {agent.role}",
                text=answer.value,
                team=team,
            )
            self._run.note(f"{place.key}/spoke", speech)
            return speech

        speeches = await self._run.each(key, [partial(speak, *seat) for seat in enumerate(agents)], need=1)
        for agent, speech in zip(agents, speeches, strict=True):
            if speech is None:
                self._warn(f"{key}/{agent.id}/absent", f"{agent.id} missed a round, since no model answered.")
        return [speech for speech in speeches if speech]

    async def judge(self, now: Round, earlier: Sequence[Round]) -> list[TeamJudged]:
        """If no judge can be reached the run halts, so that a resume can still have the round scored."""
        key, judges = f"r{now.number}/judges", self._match.judges
        lanes = [
            partial(
                self._run.ask,
                Place(f"{key}/{judge}", now.number, "judging"),
                self._hands[role_of(judge)],
                self._questions.judge(judge, now.shown_to(slot), now, earlier),
            )
            for slot, judge in enumerate(judges)
        ]
        verdicts = []
        for slot, answer in enumerate(await self._run.each(key, lanes, need=1)):
            judge, card = judges[slot], answer.value if answer else Scorecard(problem="no model answered")
            verdict = TeamJudged(
                round=now.number,
                phase="judging",
                role=role_of(judge),
                model=answer.model if answer else self._pools[role_of(judge)][0].id,
                replaced=answer.replaced if answer else None,
                speaker=f"{judge.capitalize()} judge",
                text=_in_words(card),
                judge=judge,
                shown=now.shown_to(slot),
                marks=card.marks,
                problem=card.problem,
            )
            self._run.note(f"{key}/{judge}/verdict", verdict)
            if card.problem:
                message = f"Round {now.number}: the {judge} judge's scores were left out: {card.problem}."
                self._warn(f"{key}/{judge}/left-out", message)
            verdicts.append(verdict)
        return verdicts

    async def summarize_if_long(self, rounds: Sequence[Round]) -> None:
        if not (overflow := self._memory.overflow(rounds)):
            return
        place = Place(f"r{len(rounds) + 1}/summary", len(rounds) + 1, "summary")
        try:
            answer = await self._run.ask(place, self._hands[SUMMARIZER], self._questions.summarize(overflow))
        except Unanswered:
            self._warn(f"{place.key}/failed", "Earlier rounds could not be summarized, so they were cut to fit.")
            return
        self._memory.summary, self._memory.through = answer.value, overflow[-1].number
        event = events.TeamSummaryWritten(through_round=self._memory.through, model=answer.model, text=answer.value)
        self._run.note(f"{place.key}/written", event)

    def _warn(self, key: str, message: str) -> None:
        self._run.note(key, Notice(message=message, degraded=True))


def _in_words(card: Scorecard) -> str:
    if not card.marks:
        return f"Left out: {card.problem}."
    return "\n\n".join(
        f"{LABELS[team]}: {card.marks[team].score:g}. {card.marks[team].reason}".strip() for team in TEAMS
    )
