"""What the user asks to have debated, and on which terms."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from crossfire.domain.record import Record
from crossfire.domain.results import WorkspaceSpec
from crossfire.domain.seats import RoleSpec
from crossfire.domain.spec import Document
from crossfire.formats.debate.events import DEBATERS, JUDGE, PROPOSER

Template = Literal["auto", "general", "code"]
MAX_ROUNDS = 100


class DebateOptions(Record):
    topic: str = Field(pattern=r"\S")
    max_rounds: int = Field(10, ge=1, le=MAX_ROUNDS)
    judge_every_n_rounds: int = Field(3, ge=1)
    convergence_threshold: float = Field(0.3, ge=0, le=1)
    judge: bool = True
    templates: dict[str, Template] = {}  # by role; "auto" where left out
    system_prompts: dict[str, str] = {}  # by role
    workspace: bool = False

    @property
    def seated(self) -> tuple[str, ...]:
        return (*DEBATERS, JUDGE) if self.judge else DEBATERS

    @property
    def planner(self) -> str:
        """The role whose model classifies the topic and writes the plan."""
        return JUDGE if self.judge else PROPOSER

    def roles(self) -> list[RoleSpec]:
        return [RoleSpec(role=role, kind=f"debate.{role}") for role in self.seated]

    def with_inputs(self, documents: Sequence[Document], workspace: WorkspaceSpec | None) -> "DebateOptions":
        return self.model_copy(update={"workspace": bool(workspace and workspace.root)})
