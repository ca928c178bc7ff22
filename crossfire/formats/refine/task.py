"""What the user asks of the loop."""

from functools import cached_property
from typing import Literal

from pydantic import Field

from crossfire.domain.record import Record
from crossfire.text.length import Target, stated_length

Mode = Literal["research", "code", "edit", "check", "write"]
MAX_GENERATORS, MAX_REVIEWERS, MAX_ROUNDS = 256, 32, 100


class Task(Record):
    mode: Mode
    instruction: str = Field(pattern=r"\S")
    num_generators: int = Field(1, ge=1, le=MAX_GENERATORS)
    num_reviewers_per_candidate: int = Field(3, ge=0, le=MAX_REVIEWERS)
    num_rounds: int = Field(3, ge=1, le=MAX_ROUNDS)
    enrich: bool = True
    early_stop: bool = True
    early_stop_threshold: int = Field(1, ge=0)

    def roles(self) -> list[str]:
        wanted = {
            "enricher": self.enrich,
            "generator": True,
            "reviewer": self.num_reviewers_per_candidate > 0,
            "synthesizer": True,
        }
        return [role for role, needed in wanted.items() if needed]

    @cached_property
    def target(self) -> Target | None:
        """The length that the instruction asks for."""
        return None if self.mode == "code" else stated_length(self.instruction)
