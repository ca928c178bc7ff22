"""What the leader and the participants are shown."""

from dataclasses import dataclass
from typing import Any

from crossfire.domain.prompts import Cut, Part, Prompt, Question
from crossfire.formats.roundtable.minutes import Minutes
from crossfire.formats.roundtable.moves import Choice, Move, speech_in
from crossfire.formats.roundtable.table import ROLES, Actor, RoundtableOptions

MOVE_TOKENS, ANSWER_TOKENS, SUMMARY_TOKENS, SYNTHESIS_TOKENS = 350, 450, 300, 1000


@dataclass(frozen=True)
class Questions:
    table: RoundtableOptions
    minutes: Minutes

    def move(self, choice: Choice, left: int) -> Question[Move]:
        prompt = self._prompt("leader", opening=choice.is_opening, actions=choice.actions, left=left)
        return Question(
            prompt,
            Move,
            choice.read,
            choice.sample,
            MOVE_TOKENS,
            inputs=self.minutes.texts(),
            schema=choice.schema,
            salvage=lambda text: Move(participants=choice.names),
        )

    def answer(self, actor: Actor, asked: str) -> Question[str]:
        return Question(
            self._prompt("actor", further=asked, you=self._described(actor), asked=Part("leader_question", asked)),
            str,
            self._speech_in,
            lambda tag: f"Simulated answer {tag}. No model was called.",
            ANSWER_TOKENS,
            inputs=(*self.minutes.texts(), asked),
            may_search=True,
            continues=True,
        )

    def synthesis(self) -> Question[str]:
        return Question(
            self._prompt("synthesis"),
            str,
            self._speech_in,
            lambda tag: f"Simulated synthesis {tag}. No model was called.",
            SYNTHESIS_TOKENS,
            tool_free=True,
            inputs=self.minutes.texts(),
        )

    def summary(self) -> Question[str]:
        return Question(
            self._prompt("summary"),
            str,
            self._speech_in,
            lambda tag: f"Simulated summary {tag}.",
            SUMMARY_TOKENS,
            inputs=self.minutes.texts(),
            optional="always",
            tool_free=True,
        )

    def _speech_in(self, reply: str) -> str:
        return speech_in(reply, self.table.names)

    def _described(self, actor: Actor) -> dict[str, Any]:
        custom = self.table.custom_roles.get(actor.role)
        instructions = custom and Part("role", custom, attributes={"of": actor.name})
        return {"name": actor.name, "role": actor.role, "does": ROLES.get(actor.role), "custom": instructions}

    def _prompt(self, template: str, further: str = "", **values: Any) -> Prompt:
        table, minutes = self.table, self.minutes
        asked, reply = minutes.clarification or ("", "")
        common = {
            "question": Part("user_question", table.question),
            "actors": [self._described(actor) for actor in table.actors],
            "transcript": minutes.transcript(),
            "summary": minutes.summary and Part("summary", minutes.summary, Cut.CANDIDATE),
            "clarification": asked and Part("asked_of_user", asked),
            "user_reply": reply and Part("user_reply", reply),
        }
        growth = table.limit * (MOVE_TOKENS + ANSWER_TOKENS * len(table.actors))
        return Prompt(f"roundtable/{template}", common | values, table.question, further, growth)
