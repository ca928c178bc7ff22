"""The leader's move between rounds, and how replies are read."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from crossfire.domain.errors import Unreadable
from crossfire.domain.record import Record
from crossfire.text.lenient_json import find_object, strings
from crossfire.text.refusal import raise_if_refusal
from crossfire.text.schemas import TEXT, Schema, list_of, one_of, titled

Action = Literal["ask", "clarify", "conclude"]

_ECHO = re.compile(r'^<turn(?:-\d+)? speaker="', re.MULTILINE)
_OPENING_TAG = re.compile(r"<([\w-]+)[^>\n]{0,200}>")
_TAG_WORDS = ("turn", "summary", "answer", "leader")
_SUMMARY_ORDER = "at most 200 words"  # a small model may give the prompt's words back as its summary


class Move(Record):
    action: Action = "ask"
    question: str = ""  # empty if the leader concludes, or gave none that could be read
    participants: tuple[str, ...] = ()
    summary: str = ""


@dataclass(frozen=True)
class Choice:
    """What the leader may do now."""

    names: tuple[str, ...]
    is_opening: bool
    may_clarify: bool
    may_conclude: bool

    @property
    def actions(self) -> list[Action]:
        allowed: dict[Action, bool] = {"ask": True, "clarify": self.may_clarify, "conclude": self.may_conclude}
        return [action for action, is_allowed in allowed.items() if is_allowed]

    @property
    def schema(self) -> Schema:
        fields = {"action": one_of(*self.actions), "question": TEXT, "participants": list_of(one_of(*self.names))}
        return titled("move", **({} if self.is_opening else {"summary": TEXT}), **fields)

    def read(self, reply: str) -> Move:
        data = find_object(reply, ["action", "question"])
        if data is None:
            raise_if_refusal(reply)
            raise Unreadable('it held no JSON object with an "action" and a "question"')
        wanted = str(data.get("action") or "ask").strip().lower()
        action = next((action for action in self.actions if action == wanted), None)
        if action is None:
            raise Unreadable(f'"action" must be {" or ".join(map(json.dumps, self.actions))} at this point')
        summary = _text(data.get("summary"))
        if self.is_opening or _SUMMARY_ORDER in summary:
            summary = ""
        if action == "conclude":
            return Move(action=action, summary=summary)
        if not (question := _text(data.get("question"))):
            raise Unreadable('"question" is empty')
        chosen = _named(strings(data.get("participants")), self.names)
        return Move(action=action, question=question, participants=chosen, summary=summary)

    def sample(self, tag: str) -> str:
        """The longest course: it clarifies if it may, asks everyone, and never concludes."""
        action = "clarify" if self.may_clarify else "ask"
        texts = {"summary": f"Simulated summary {tag}.", "question": f"Simulated question {tag}?"}
        return json.dumps({**texts, "action": action, "participants": self.names})


def speech_in(reply: str, names: Sequence[str]) -> str:
    """An answer, a summary or the synthesis. Small models make up a tag for it, or go on with the transcript."""
    text = reply.strip()
    if (tag := _OPENING_TAG.match(text)) and {*tag[1].lower().split("_")} & {*_TAG_WORDS, *names}:
        text = text[tag.end() :].replace(f"</{tag[1]}>", "").strip()
    if not text:
        raise Unreadable("it was empty")
    raise_if_refusal(text)
    if _ECHO.search(text):
        raise Unreadable("it wrote out turns of the discussion in place of your own words")
    return text


def _text(value: object) -> str:
    """A model that is held to no schema may give a list, or leave the form's dots in."""
    text = "\n".join(strings(value))
    return text if text.strip(".… ") else ""


def _named(written: Sequence[str], names: tuple[str, ...]) -> tuple[str, ...]:
    """In the table's order. Naming nobody who is there means everyone."""
    given = {"-".join(name.lower().replace("_", " ").split()) for item in written for name in item.split(",")}
    return tuple(name for name in names if name in given) or names
