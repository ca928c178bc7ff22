"""What a run of the loop stores of its request."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from pydantic import Field

from crossfire.checks.citations import addresses_in
from crossfire.checks.damage import gaps, lost_facts
from crossfire.checks.length import (
    Target,
    asks_for_cut,
    asks_for_other_length,
    ordered_length,
    parse_length,
)
from crossfire.domain.errors import BadFlag
from crossfire.domain.format import FormatOptions, Inputs, Sequel
from crossfire.domain.results import WorkspaceSpec
from crossfire.domain.seats import OPENROUTER, Seat
from crossfire.domain.spec import Document
from crossfire.domain.state import RunState
from crossfire.edits.blocks import files_named
from crossfire.formats.refine.request import (
    MAX_GENERATORS,
    MAX_REVIEWERS,
    MAX_ROUNDS,
    Mode,
    RefineRequest,
    RevisionRequest,
    keeps_markup,
)
from crossfire.text.tokens import rough_count

USUAL_TOKENS = {"research": 2500, "code": 2500, "edit": 1500, "check": 1500, "write": 1500}
SHORT_INSTRUCTION = 400  # characters


class RefineOptions(FormatOptions):
    mode: Mode
    instruction: str = Field(pattern=r"\S")
    num_generators: int = Field(1, ge=1, le=MAX_GENERATORS)
    num_reviewers_per_candidate: int = Field(3, ge=0, le=MAX_REVIEWERS)
    num_rounds: int = Field(3, ge=1, le=MAX_ROUNDS)
    enrich: bool = True
    early_stop: bool = True
    early_stop_threshold: int = Field(1, ge=0)
    final_pick: bool = True
    subject: tuple[Document, ...] = ()  # the text being edited or checked, if it is not in the instruction
    sources: tuple[str, ...] = ()  # the addresses in the context, which a citation may name
    workspace: bool = False
    verify: str | None = None
    starting_text: str = ""  # the result that is being revised
    starting_patch: str = ""  # what it makes of the workspace; with no `starting_text`, the workspace holds it already
    feedback: tuple[str, ...] = ()
    length: Target | None = None  # as --length gave it

    @property
    def original(self) -> str:
        """The user's own text, where a reply can be edits to it."""
        is_one_text = self.mode == "edit" and len(self.subject) == 1 and not self.has_files
        return self.subject[0].text if is_one_text else ""

    def lost_in(self, text: str) -> tuple[str, ...]:
        """What a text has lost of the user's own, which in `edit` mode may also stand in the task."""
        given, orders = self.original, [self.instruction]
        if self.mode == "edit" and not self.subject:
            first, *rest = self.instruction.strip().split("\n\n")
            last = [rest.pop()] if rest[1:] and len(rest[-1]) <= SHORT_INSTRUCTION else []
            if len(first) <= SHORT_INSTRUCTION < sum(map(len, rest)):
                given, orders = "\n\n".join(rest), [first, *last]
        lost = lost_facts(given, text, task="\n".join([*orders, *self.feedback]), target=self.target) if given else []
        return (*gaps(text, [self.instruction, *(document.text for document in self.subject)]), *lost)

    def roles(self) -> list[str]:
        wanted = {
            "enricher": self.enrich,
            "generator": True,
            "reviewer": self.num_reviewers_per_candidate > 0,
            "synthesizer": True,
            "judge": self.final_pick or (self.cites and self.num_reviewers_per_candidate > 0),
        }
        return [role for role, needed in wanted.items() if needed]

    def with_inputs(self, documents: Sequence[Document], workspace: WorkspaceSpec | None) -> "RefineOptions":
        """A format reads no files, so it is told here what it needs to know of them."""
        texts = [self.instruction, *self.feedback, *(document.text for document in (*self.subject, *documents))]
        found = [address for text in texts for address in addresses_in(text)] if self.cites else []
        facts = {"workspace": bool(workspace and workspace.root), "verify": workspace and workspace.verify}
        return RefineOptions(**{**self.model_dump(), **facts, "sources": tuple(dict.fromkeys([*self.sources, *found]))})

    @property
    def config_mode(self) -> str:
        return self.mode

    @property
    def own_documents(self) -> Sequence[Document]:
        return self.subject

    @property
    def afterthoughts(self) -> str:
        changed = [line[6:] for line in self.starting_patch.split("\n") if line.startswith("+++ b/")]
        return "\n".join([*self.feedback, *changed])

    @property
    def keeps_markup(self) -> bool:
        return keeps_markup(self.mode)

    @property
    def writes_code(self) -> bool:
        return self.mode == "code"

    @property
    def has_files(self) -> bool:
        return self.mode == "code" or self.workspace or self.verify is not None

    @cached_property
    def names_one_file(self) -> bool:
        """Then a block needs no path."""
        return self.verify is not None and len(files_named(self.instruction)) == 1

    @property
    def cites(self) -> bool:
        return self.mode in ("research", "check")

    @property
    def needs_sources(self) -> bool:
        return self.mode == "research"

    @property
    def edited_document(self) -> Document | None:
        return self.subject[0] if self.original else None

    @cached_property
    def target(self) -> Target | None:
        """The length that the user last asked for."""
        words = next(filter(asks_for_other_length, reversed(self.feedback)), self.instruction)
        return None if self.has_files else self.length or ordered_length(words)

    @cached_property
    def least_tokens(self) -> int:
        """The shortest reply that can do the task, where that is known."""
        if self.target and self.target.bound != "at most":
            return self.target.likely_tokens
        if self.mode != "edit" or self.workspace:
            return 0
        whole = sum(rough_count(document.text) for document in self.subject) or rough_count(self.instruction)
        if self.target:
            return min(whole, self.target.likely_tokens)
        return whole // 2 if asks_for_cut(self.instruction) else whole

    @property
    def likely_tokens(self) -> int:
        if self.mode == "edit" and self.subject and self.least_tokens:
            return self.least_tokens
        usual = USUAL_TOKENS[self.mode]
        return max(self.least_tokens, min(usual, self.target.likely_tokens) if self.target else usual)


def from_request(request: RefineRequest, config: Mapping[str, Any], inputs: Inputs) -> RefineOptions:
    read = {"instruction": inputs.task, "subject": inputs.subject, "length": None}
    options = RefineOptions.model_validate(RefineOptions.copied_from(request) | read)
    return options.model_copy(update={"length": _given_length(request, options)})


def from_revision(request: RevisionRequest, earlier: RunState, starting_text: str) -> RefineOptions:
    old = RefineOptions.model_validate(earlier.spec.options)
    changes = {
        "enrich": False,
        "starting_text": starting_text,
        "starting_patch": earlier.best.text if earlier.best and earlier.best.reply else "",
        "feedback": (*old.feedback, request.feedback),
        "sources": tuple(dict.fromkeys([*old.sources, *earlier.found_addresses])),
        "length": None,
    }
    options = RefineOptions.model_validate(old.model_dump() | RefineOptions.copied_from(request) | changes)
    kept = None if asks_for_other_length(request.feedback) else old.length
    return options.model_copy(update={"length": _given_length(request, options) or kept})


def from_sequel(request: RevisionRequest, earlier: RunState, sequel: Sequel) -> RefineOptions:
    task = {"mode": sequel.mode, "instruction": f"{sequel.task}\n\n{request.feedback}", "feedback": (), "length": None}
    given = RefineOptions.copied_from(request) | task | {"enrich": False, "sources": earlier.found_addresses}
    options = RefineOptions.model_validate(given)
    return options.model_copy(update={"length": _given_length(request, options)})


def _given_length(request: RefineRequest | RevisionRequest, options: RefineOptions) -> Target | None:
    if request.length is None:
        return None
    if options.has_files or request.workspace or request.verify:
        raise BadFlag("--length is for a text, and this run's result is files. Say the length in the task.")
    try:
        return parse_length(request.length)
    except ValueError as error:
        raise BadFlag(f"--length: {error}") from None


def revision_pools(earlier: Mapping[str, tuple[Seat, ...]]) -> dict[str, tuple[Seat, ...]]:
    """A revision may need judges or reviewers that the earlier run did without.

    After another format the config seats the writers, unless that would send a run to hosts that it had kept from.
    """
    if "generator" not in earlier:
        seats = tuple({seat.address: seat for pool in earlier.values() for seat in pool}.values())
        if any(seat.provider != OPENROUTER for seat in seats):
            return dict.fromkeys(("generator", "reviewer", "synthesizer", "judge"), seats)
        return {role: earlier[role] for role in ("reviewer", "judge") if "reviewer" in earlier}
    judges = earlier.get("judge", earlier.get("reviewer") or earlier["generator"])
    return {**earlier, "judge": judges, "reviewer": earlier.get("reviewer", judges)}
