"""Reads speeches and scorecards, or says why they cannot be used."""

import re
from collections.abc import Sequence

from crossfire.domain.errors import Unreadable
from crossfire.domain.events.teams import HIGHEST, LABELS, LOWEST, TEAMS, Mark, TeamId
from crossfire.domain.record import Record
from crossfire.text.lenient_json import find_object, strings
from crossfire.text.refusal import raise_if_refusal
from crossfire.text.replies import read_draft
from crossfire.text.schemas import TEXT, Schema, closed, one_of, titled

_WRAPPED = re.compile(r"<(speech|summary)\b[^>\n]*>(.*)</\1>", re.DOTALL)
_PROMPT_PART = re.compile(r"^<(role|position|motion)\b.*>\n.*\n</\1>$\n*", re.MULTILINE)
_ECHO = re.compile(r'^<speech(?:-\d+)? round=".*|^</speech(?:-\d+)?>|^This is round \d+: ', re.MULTILINE)
_SCORE = re.compile(rf"(-?\d{{1,6}}(?:\.\d+)?)(?:\s*(?:/|out of)\s*{HIGHEST})?")
_SPELLINGS = {team: (team, team.replace("_", " "), team.replace("_", ""), team[-1]) for team in TEAMS}


class Scorecard(Record):
    """Judges differ in harshness, so one team's score never counts without the other's."""

    marks: dict[TeamId, Mark] = {}
    problem: str = ""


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
    return Mark(score=score, reason=" ".join(strings(fields.get("reason") or fields.get("reasoning"))))
