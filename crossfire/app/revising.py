"""Prepares a new run that starts from a finished one's result. The old run is only read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from crossfire.app import provenance
from crossfire.app.choices import Caller, RunSettings
from crossfire.app.session import Session
from crossfire.app.starting import start
from crossfire.config.choosing import Overrides
from crossfire.config.model_ids import parse_id
from crossfire.domain.errors import UsageError
from crossfire.domain.results import WorkspaceSpec
from crossfire.domain.seats import EMBEDDED, RoleSpec, Seat
from crossfire.domain.spec import Document, Setup
from crossfire.domain.state import RunState
from crossfire.formats.refine.flow import FORMAT
from crossfire.formats.refine.options import RefineOptions
from crossfire.store.folder import RunFolder
from crossfire.store.journal import read_journal


def revise(
    name: str,
    feedback: str,
    changes: Mapping[str, Any],
    workspace_changes: Mapping[str, Any],
    choices: RunSettings,
    caller: Caller,
) -> Session:
    """The task, context, models and check are the old run's, but for `changes` to its Task and WorkspaceSpec."""
    folder = RunFolder.find(name)
    state = read_journal(folder.journal)[1]
    if state.spec.format != FORMAT.name:
        raise UsageError(f"`revise` takes a run of the refinement loop, and {folder.path} is a {state.spec.format}.")
    if state.best is None or (folder.is_live and not state.is_finished):
        raise UsageError(
            f"The run in {folder.path} has no result to revise yet. `crossfire status` shows how it stands."
        )
    choices = replace(
        choices, overrides=_inherited(state.spec.setup, choices), dry_run=choices.dry_run or state.spec.dry_run
    )
    if not choices.dry_run:
        _vet(state, choices, workspace_changes, caller)
    workspace = None
    if state.spec.workspace or workspace_changes:
        workspace = (state.spec.workspace or WorkspaceSpec()).model_copy(update={"apply": False, **workspace_changes})
    old = RefineOptions.model_validate(state.spec.options)
    fresh = {
        "enrich": False,
        "starting_text": _starting_text(folder, state, workspace),
        "feedback": (*old.feedback, feedback),
    }
    sources = tuple(dict.fromkeys([*old.sources, *state.found_addresses]))
    task = RefineOptions(**{**old.model_dump(), **fresh, "sources": sources, **changes})
    context = _context(folder.documents())
    inputs = [Path(document.source) for document in (*task.subject, *context) if document.source]
    return start(FORMAT, task, context, replace(choices, workspace=workspace), caller, inputs)


def _inherited(setup: Setup, choices: RunSettings) -> Overrides:
    """A run that was private or local stays so, unless a flag says otherwise."""
    flags = choices.overrides
    pools = {}
    if not (flags.model or flags.local or choices.config):
        pools = dict(setup.roster)
        pools.setdefault("judge", pools.get("reviewer") or pools["generator"])
        pools.setdefault("reviewer", pools["judge"])
    pools = {role: pool for role, pool in pools.items() if role not in flags.role_models}
    models = {role: tuple(map(_name_of, pool)) for role, pool in pools.items()}
    return replace(
        flags,
        role_models={**models, **flags.role_models},
        inherited=pools,
        presets=replace(flags.presets, earlier=setup.roster, config_is_new=choices.config is not None),
        private=flags.private or setup.private,
        search=setup.search if flags.search is None else flags.search,
        max_cost=setup.limits.max_cost if flags.max_cost is None else flags.max_cost,
        max_context_tokens=setup.limits.max_context_tokens
        if flags.max_context_tokens is None
        else flags.max_context_tokens,
    )


def _name_of(seat: Seat) -> str:
    """As it was written, unless that could now mean another model: consent goes by what the seat holds."""
    is_faithful = seat.provider != EMBEDDED and parse_id(seat.id, Path()).provider == seat.provider
    return seat.id if is_faithful else seat.address


def _vet(state: RunState, choices: RunSettings, workspace_changes: Mapping[str, Any], caller: Caller) -> None:
    items = provenance.setup_items(Setup(roster=dict(choices.overrides.inherited)))
    items += provenance.preset_items(choices.overrides.presets, map(RoleSpec.of, state.spec.setup.roster))
    if state.spec.workspace:
        given = {name: None for name in ("root", "verify") if name in workspace_changes}
        items += provenance.workspace_items(state.spec.workspace.model_copy(update=given))
    provenance.vet(items, state.started_at, caller)


def _starting_text(folder: RunFolder, state: RunState, workspace: WorkspaceSpec | None) -> str:
    """Changes that the workspace already holds cannot be applied to it again."""
    assert state.best
    trial = state.best.trial
    if workspace and workspace.root and trial and trial.files:
        from crossfire.tools.workspace import is_applied

        if is_applied(folder.path, Path(workspace.root), trial.tree):
            return ""
    return state.best.reply or state.best.text


def _context(documents: Sequence[Document]) -> list[Document]:
    """The workspace is looked at afresh; a file of it that the user named is named again."""
    from crossfire.tools.workspace.snapshot import LISTING

    return [
        document for document in documents if (document.source if document.in_workspace else document.name != LISTING)
    ]
