"""What a debate stores of its request."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field, ValidationError

from crossfire.domain.errors import UsageError
from crossfire.domain.format import FormatOptions, Inputs
from crossfire.domain.results import WorkspaceSpec
from crossfire.domain.seats import RoleSpec
from crossfire.domain.spec import Document
from crossfire.formats.debate.events import DEBATERS, JUDGE, PROPOSER
from crossfire.formats.debate.request import MAX_ROUNDS, ROLES, DebateRequest, Template

NUMBERS = ("max_rounds", "judge_every_n_rounds", "convergence_threshold")


class DebateOptions(FormatOptions):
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

    @property
    def last_round(self) -> int:
        return self.max_rounds

    def roles(self) -> list[RoleSpec]:
        return [RoleSpec(role=role, kind=f"debate.{role}") for role in self.seated]

    def with_inputs(self, documents: Sequence[Document], workspace: WorkspaceSpec | None) -> "DebateOptions":
        return self.model_copy(update={"workspace": bool(workspace and workspace.root)})


def from_request(request: DebateRequest, config: Mapping[str, Any], inputs: Inputs) -> DebateOptions:
    """Any flag beats the config, and in each a role's own setting beats the one for all. Raises UsageError."""
    for name in ("judge_every_n_rounds", "judge_model", "judge_template"):
        if request.no_judge and getattr(request, name):
            raise UsageError(f"--{name.replace('_', '-')} needs a judge. Leave out that flag or --no-judge.")
    templates: dict[str, Any] = {}
    prompts: dict[str, str] = {}
    for role in ROLES:
        own = config.get(role, {})
        from_flags = getattr(request, f"{role}_template") or request.template
        templates[role] = from_flags or own.get("template") or config.get("template") or "auto"
        prompt = own.get("system_prompt", "").strip()
        if prompt:
            prompts[role] = prompt
    given = {name: config[name] for name in NUMBERS if name in config} | DebateOptions.copied_from(request)
    given |= {"topic": inputs.task, "judge": not request.no_judge}
    try:
        options = DebateOptions(**given, templates=templates, system_prompts=prompts)
    except ValidationError as error:  # the request is checked already
        first = error.errors()[0]
        raise UsageError(f"debate.{first['loc'][0]} in the config {first['msg'].removeprefix('Input ')}.") from None
    every = request.judge_every_n_rounds
    if every and every >= options.max_rounds:
        raise UsageError(f"--judge-every-n-rounds ({every}) must be less than --max-rounds ({options.max_rounds}).")
    return options
