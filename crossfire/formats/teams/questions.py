"""What each seat is shown, how its reply is read, and what it replies in a dry run."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from zlib import crc32

from crossfire.domain.errors import Unreadable
from crossfire.domain.prompts import Cut, Part, Prompt, Question
from crossfire.domain.record import Record
from crossfire.formats.teams.events import HIGHEST, LABELS, LOWEST, TEAMS, JudgeKind, Mark, TeamId, TeamSpoke, title_of
from crossfire.formats.teams.options import Agent, TeamsOptions
from crossfire.formats.teams.rounds import SPEECH_TOKENS, SUMMARY_TOKENS, Memory, Round
from crossfire.replies.control_lines import read_draft
from crossfire.replies.refusal import raise_if_refusal
from crossfire.replies.structured_output import TEXT, Schema, closed, find_object, one_of, strings, titled

SCORECARD_TOKENS = 200
SIDES = {"for": "For the motion.", "against": "Against the motion."}
SHORT_TOPIC = 300  # characters; such a one is repeated after the transcript

_WRAPPED = re.compile(r"<(speech|summary)\b[^>\n]*>(.*)</\1>", re.DOTALL)
_PROMPT_PART = re.compile(r"^<(role|position|motion)\b.*>\n.*\n</\1>$\n*", re.MULTILINE)
_ECHO = re.compile(r'^<speech(?:-\d+)? round=".*|^</speech(?:-\d+)?>|^This is round \d+: ', re.MULTILINE)
_SCORE = re.compile(rf"(-?\d{{1,6}}(?:\.\d+)?)(?:\s*(?:/|out of)\s*{HIGHEST})?")
_SPELLINGS = {team: (team, team.replace("_", " "), team.replace("_", ""), team[-1]) for team in TEAMS}


class Scorecard(Record):
    """Judges differ in harshness, so one team's score never counts without the other's."""

    marks: dict[TeamId, Mark] = {}
    problem: str = ""


@dataclass(frozen=True)
class Questions:
    """Teams appear as A and B and agents by role, since a name or an id may give a model away."""

    options: TeamsOptions
    memory: Memory

    def speak(self, team: TeamId, agent: Agent, now: Round, earlier: Sequence[Round]) -> Question[str]:
        past, present = self._past(earlier), self._speeches(now, now.speeches, Cut.CANDIDATE)
        mates = [mate.role for mate in self.options.teams[team].agents if mate.id != agent.id]
        other = next(other for other in TEAMS if other != team)
        argued = other if now.kind in ("steelman", "position_swap") else team
        side, topic = self.options.teams[argued].side.lower(), self.options.topic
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
        transcript = [
            *self._summary(),
            *(part for played in rounds for part in self._speeches(played, played.speeches)),
        ]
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
            "topic": Part("motion", self.options.topic),
            "is_question": self.options.topic.endswith("?"),
            "positions": [self._position(team) for team in TEAMS],
            "lowest": LOWEST,
            "highest": HIGHEST,
        }
        focus = "\n".join([self.options.topic, *self.options.claims])
        return Prompt(f"teams/{template}", common | values, focus, further, growth=self.memory.room)

    def _position(self, team: TeamId) -> Part:
        side = self.options.teams[team].side
        return Part("position", SIDES.get(side.lower(), side), attributes={"of": LABELS[team]})

    def _round(self, now: Round) -> dict[str, Any]:
        claims = [Part("claim", claim) for claim in self.options.claims if now.kind == "fact_check"]
        return {"number": now.number, "kind": now.kind, "round_title": title_of(now.kind), "claims": claims}

    def _past(self, rounds: Sequence[Round]) -> list[Part]:
        verbatim = self.memory.verbatim(rounds)
        return [*self._summary(), *(part for played in verbatim for part in self._speeches(played, played.speeches))]

    def _summary(self) -> list[Part]:
        covers = {"rounds": f"1 to {self.memory.through}"}
        return [Part("summary", self.memory.summary, Cut.CANDIDATE, covers)] if self.memory.summary else []

    def _speeches(self, played: Round, speeches: Sequence[TeamSpoke], cut: Cut = Cut.REVIEW) -> list[Part]:
        roles = {agent.id: agent.role for team in self.options.teams.values() for agent in team.agents}
        when = f"{played.number}, {title_of(played.kind)}"
        return [
            Part("speech", speech.text, cut, {"round": when, "by": f"{LABELS[speech.team]}, {roles[speech.role]}"})
            for speech in speeches
        ]


def _texts(*groups: Sequence[Part]) -> tuple[str, ...]:
    return tuple(part.text for group in groups for part in group)


def speech_in(reply: str) -> str:
    text = _PROMPT_PART.sub("", read_draft(reply)).strip()
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[2].strip()
    if not text.strip():
        raise Unreadable("it was empty")
    if _ECHO.search(text):
        raise Unreadable("it went on with the transcript in place of giving your own words alone")
    raise_if_refusal(text)
    return text


def own_words(reply: str) -> str:
    """For the second reply that goes on with the prompt: what stands before it does so."""
    return speech_in(next((piece for piece in _ECHO.split(read_draft(reply)) if piece.strip()), "").strip())


def scorecard_schema(shown: Sequence[TeamId]) -> Schema:
    # Providers disagree on bounds for numbers, and all of them take a list of strings.
    mark = closed(reason=TEXT, score=one_of(*map(str, range(LOWEST, HIGHEST + 1))))
    return titled("scorecard", **dict.fromkeys(shown, mark))


def scorecard_in(reply: str) -> Scorecard:
    data = find_object(reply, [*(key for keys in _SPELLINGS.values() for key in keys), "scores"])
    if data is None:
        raise_if_refusal(reply)
        raise Unreadable("the reply held no JSON object with the scores")
    if isinstance(data.get("scores"), dict):
        data = data["scores"]
    given = {team: next((data[key] for key in _SPELLINGS[team] if key in data), None) for team in TEAMS}
    return Scorecard(marks={team: _mark(team, entry) for team, entry in given.items()})


def left_out(reply: str) -> Scorecard:
    """For the second reply that cannot be used."""
    try:
        return scorecard_in(reply)
    except Unreadable as error:
        return Scorecard(problem=str(error))


def _mark(team: TeamId, entry: object) -> Mark:
    fields = entry if isinstance(entry, dict) else {"score": entry}
    if not (number := _SCORE.fullmatch(str(fields.get("score")).strip())):
        raise Unreadable(f"{LABELS[team]} had no score that is a number from {LOWEST} to {HIGHEST}")
    if not LOWEST <= (score := float(number[1])) <= HIGHEST:
        raise Unreadable(f"{LABELS[team]}'s score of {score:g} is outside {LOWEST} to {HIGHEST}")
    return Mark(score=score, reason=" ".join(strings(fields.get("reason"))))


def _simulated_speech(tag: str) -> str:
    return f"Simulated speech {tag}. No model was called."


def _simulated_scorecard(tag: str, shown: Sequence[TeamId]) -> str:
    scores = {team: 4 + crc32(f"{team}{tag}".encode()) % 5 for team in shown}
    return json.dumps({team: {"reason": f"Simulated reason {tag}.", "score": scores[team]} for team in shown})
