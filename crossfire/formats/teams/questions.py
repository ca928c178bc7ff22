"""What each seat is shown. Teams appear as A and B and agents by role, since a name or an id may give a model away."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from zlib import crc32

from crossfire.domain.events.teams import HIGHEST, LABELS, LOWEST, TEAMS, JudgeKind, TeamId, TeamSpoke, title_of
from crossfire.domain.prompts import Cut, Part, Prompt, Question
from crossfire.formats.teams.memory import SPEECH_TOKENS, SUMMARY_TOKENS, Memory
from crossfire.formats.teams.options import Agent, TeamsOptions
from crossfire.formats.teams.reading import Scorecard, left_out, own_words, scorecard_in, scorecard_schema, speech_in
from crossfire.formats.teams.rounds import Round

SCORECARD_TOKENS = 200
SIDES = {"for": "For the motion.", "against": "Against the motion."}
SHORT_TOPIC = 300  # characters; such a one is repeated after the transcript


@dataclass(frozen=True)
class Questions:
    match: TeamsOptions
    memory: Memory

    def speak(self, team: TeamId, agent: Agent, now: Round, earlier: Sequence[Round]) -> Question[str]:
        past, present = self._past(earlier), self._speeches(now, now.speeches, Cut.CANDIDATE)
        mates = [mate.role for mate in self.match.teams[team].agents if mate.id != agent.id]
        other = next(other for other in TEAMS if other != team)
        argued = other if now.kind in ("steelman", "position_swap") else team
        side, topic = self.match.teams[argued].side.lower(), self.match.topic
        prompt = self._prompt(
            "agent",
            team=LABELS[team],
            other_team=LABELS[other],
            is_swapped=argued != team,
            side=side in SIDES and side,
            position=self._position(argued),
            reminder=len(topic) <= SHORT_TOPIC and Part("motion", topic),
            role=Part("role", agent.role),
            mates=mates and Part("teammates", ", ".join(mates)),
            transcript=[*past, *present],
            speaks_second=bool(present),
            follows_questions=bool(earlier) and earlier[-1].kind == "cross_examination",
            **self._round(now),
        )
        return Question(
            prompt,
            str,
            speech_in,
            _simulated_speech,
            SPEECH_TOKENS,
            _texts(past, present),
            salvage=own_words,
            may_search=True,
            continues=True,
            shorter_after_stall=True,
        )

    def judge(
        self, judge: JudgeKind, shown: Sequence[TeamId], now: Round, earlier: Sequence[Round]
    ) -> Question[Scorecard]:
        past = self._past(earlier) if judge == "adversarial" else []
        in_order = sorted(now.speeches, key=lambda speech: shown.index(speech.team))
        present = self._speeches(now, in_order, Cut.CANDIDATE)
        prompt = self._prompt(
            "judge",
            further="\n".join(_texts(present)) if judge == "evidence" else "",
            judge=judge,
            transcript=past,
            speeches=present,
            shown=list(shown),
            spoke_first=LABELS[now.order[0]],
            **self._round(now),
        )
        return Question(
            prompt,
            Scorecard,
            scorecard_in,
            partial(_simulated_scorecard, shown=shown),
            SCORECARD_TOKENS,
            _texts(past, present),
            schema=scorecard_schema(shown),
            salvage=left_out,
            may_search=judge == "evidence",
            shorter_after_stall=True,
        )

    def summarize(self, rounds: Sequence[Round]) -> Question[str]:
        transcript = [*self._summary(), *(part for held in rounds for part in self._speeches(held, held.speeches))]
        return Question(
            self._prompt("summarizer", transcript=transcript),
            str,
            speech_in,
            lambda tag: f"Simulated summary {tag}.",
            SUMMARY_TOKENS,
            _texts(transcript),
            shorter_after_stall=True,
            optional="always",
            tool_free=True,
        )

    def _prompt(self, template: str, further: str = "", **values: Any) -> Prompt:
        common = {
            "topic": Part("motion", self.match.topic),
            "is_question": self.match.topic.endswith("?"),
            "positions": [self._position(team) for team in TEAMS],
            "lowest": LOWEST,
            "highest": HIGHEST,
        }
        focus = "\n".join([self.match.topic, *self.match.claims])
        return Prompt(f"teams/{template}", common | values, focus, further, growth=self.memory.room)

    def _position(self, team: TeamId) -> Part:
        side = self.match.teams[team].side
        return Part("position", SIDES.get(side.lower(), side), attributes={"of": LABELS[team]})

    def _round(self, now: Round) -> dict[str, Any]:
        claims = [Part("claim", claim) for claim in self.match.claims if now.kind == "fact_check"]
        return {"number": now.number, "kind": now.kind, "round_title": title_of(now.kind), "claims": claims}

    def _past(self, rounds: Sequence[Round]) -> list[Part]:
        verbatim = self.memory.verbatim(rounds)
        return [*self._summary(), *(part for held in verbatim for part in self._speeches(held, held.speeches))]

    def _summary(self) -> list[Part]:
        covers = {"rounds": f"1 to {self.memory.through}"}
        return [Part("summary", self.memory.summary, Cut.CANDIDATE, covers)] if self.memory.summary else []

    def _speeches(self, held: Round, speeches: Sequence[TeamSpoke], cut: Cut = Cut.REVIEW) -> list[Part]:
        roles = {agent.id: agent.role for team in self.match.teams.values() for agent in team.agents}
        when = f"{held.number}, {title_of(held.kind)}"
        return [
            Part("speech", speech.text, cut, {"round": when, "by": f"{LABELS[speech.team]}, {roles[speech.role]}"})
            for speech in speeches
        ]


def _texts(*groups: Sequence[Part]) -> tuple[str, ...]:
    return tuple(part.text for group in groups for part in group)


def _simulated_speech(tag: str) -> str:
    return f"Simulated speech {tag}. No model was called."


def _simulated_scorecard(tag: str, shown: Sequence[TeamId]) -> str:
    scores = {team: 4 + crc32(f"{team}{tag}".encode()) % 5 for team in shown}
    return json.dumps({team: {"reason": f"Simulated reason {tag}.", "score": scores[team]} for team in shown})
