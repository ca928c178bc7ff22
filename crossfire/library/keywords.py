"""The keywords of each call. Type checkers read these annotations, and so does `checking`, as the call is made."""

import os
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, Required, TypedDict

from pydantic import AfterValidator, Field, PlainValidator

from crossfire.domain.agents import Preset
from crossfire.formats.debate.options import Template
from crossfire.formats.refine.options import MAX_GENERATORS, MAX_REVIEWERS, MAX_ROUNDS, Mode
from crossfire.service.validation import as_argument, as_path

File = Annotated[str | os.PathLike[str], PlainValidator(as_path)]
Argument = Annotated[str, AfterValidator(as_argument)]
Arguments = Sequence[Argument]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Rounds = Annotated[int, Field(ge=1, le=MAX_ROUNDS)]
Count = Annotated[int, Field(ge=1)]
TurnPreset = tuple[Literal["proposer", "challenger", "judge"], Annotated[int, Field(ge=1, le=999)], Preset]
Listener = Callable[[dict[str, Any]], object]


class _AnyRun(TypedDict, total=False):
    on_event: Listener | None
    model: Argument | None
    local: bool
    max_cost: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None
    timeout: Seconds | None
    output: File | None
    config: File | None
    preset: Preset | None


class _NewRun(_AnyRun, total=False):
    context_files: Sequence[File]
    workspace: File | None
    run_dir: File | None
    dry_run: bool
    search: bool | None
    hedge: bool
    private: bool
    max_context_tokens: Annotated[int, Field(ge=0)] | None


class _LoopModels(TypedDict, total=False):
    enricher_model: Arguments
    generator_model: Arguments
    reviewer_model: Arguments
    synthesizer_model: Arguments


class _DebateSeats(TypedDict, total=False):
    proposer_model: Arguments
    challenger_model: Arguments
    proposer_preset: Preset | None
    challenger_preset: Preset | None
    judge_preset: Preset | None
    turn_presets: Sequence[TurnPreset]


class _TableModels(TypedDict, total=False):
    leader_model: Arguments
    actor_model: Arguments


class RunKeywords(_NewRun, _LoopModels, total=False):
    mode: Required[Mode]
    instruction_file: File | None
    num_generators: Annotated[int, Field(ge=1, le=MAX_GENERATORS)]
    num_reviewers_per_candidate: Annotated[int, Field(ge=0, le=MAX_REVIEWERS)]
    num_rounds: Rounds
    enrich: bool
    early_stop: bool
    early_stop_threshold: Annotated[int, Field(ge=0, le=1000)]
    final_pick: bool
    judge_model: Arguments
    verify: Argument | None
    verify_timeout: Seconds | None
    verify_jobs: Annotated[int, Field(ge=1, le=64)] | None
    verify_env: Arguments
    no_sandbox: bool
    allow_edit: Arguments
    protect: Arguments
    apply: bool


class DebateKeywords(_NewRun, _DebateSeats, total=False):
    topic_file: File | None
    max_rounds: Rounds | None
    judge_every_n_rounds: Count | None
    convergence_threshold: Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)] | None
    no_judge: bool
    judge_model: Arguments
    template: Template | None
    proposer_template: Template | None
    challenger_template: Template | None
    judge_template: Template | None


class TeamsKeywords(_NewRun, total=False):
    topic_file: File | None
    sequence: Annotated[Arguments, Field(min_length=1)] | None
    cycles: Rounds | None
    judges: Annotated[Arguments, Field(min_length=1)] | None
    team_size: Count | None
    claims: Sequence[str]
    agent_model: Arguments
    judge_model: Arguments


class RoundtableKeywords(_NewRun, _TableModels, total=False):
    actors: Arguments
    leader: Argument | None
    limit: int | None
    clis: Annotated[Arguments, Field(min_length=1)] | None
    single_cli: Argument | None
    claude_model: Argument | None
    codex_model: Argument | None
    gemini_model: Argument | None
    cursor_model: Argument | None


class ResumeKeywords(_AnyRun, _LoopModels, _DebateSeats, _TableModels, total=False):
    agent_model: Arguments
    judge_model: Arguments
