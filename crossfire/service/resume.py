"""Prepares a run from a stored one: a stopped run to go on, or a new run that revises a result."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from crossfire.config.choosing import Overrides
from crossfire.config.model_ids import parse_id
from crossfire.config.schema import openrouter_base_url
from crossfire.config.seats import require_prices
from crossfire.domain import events
from crossfire.domain.errors import UsageError
from crossfire.domain.format import format_named
from crossfire.domain.results import WorkspaceSpec
from crossfire.domain.seats import EMBEDDED, OPENROUTER, RoleSpec, Seat
from crossfire.domain.spec import Document, Setup
from crossfire.domain.state import RunState
from crossfire.formats.refine.flow import FORMAT
from crossfire.formats.refine.options import RefineOptions
from crossfire.service import consent as provenance
from crossfire.service.caller import Caller, RunSettings
from crossfire.service.connections import connect, fill_seats, share_workspace
from crossfire.service.estimate import make_fitter, rehearse
from crossfire.service.session import Session, Work
from crossfire.service.start import start
from crossfire.service.workspace import open_workbench
from crossfire.store.folder import RunFolder, check_output
from crossfire.store.journal import read_journal


def resume(name: str, choices: RunSettings, caller: Caller) -> Session:
    """Blocks, and raises UsageError."""
    folder = RunFolder.find(name)
    with ExitStack() as on_failure:
        lock = on_failure.enter_context(folder.lock())
        history, state = read_journal(folder.journal)
        session = Session(folder, lock, state, history)
        output = None
        if choices.output and not state.spec.dry_run:
            check_output(choices.output, (), folder.path)
            output = os.path.abspath(choices.output)  # noqa: PTH100
        if state.is_finished:
            session.copy_to = output
        else:
            _go_on(session, replace(choices, dry_run=state.spec.dry_run), output, caller)
        on_failure.pop_all()
    return session


def _go_on(session: Session, choices: RunSettings, output: str | None, caller: Caller) -> None:
    state = session.state
    if format_named(state.spec.format).revision != state.spec.revision:
        raise UsageError("This run was started by a Crossfire whose steps differ. Resume it with that version.")
    documents = session.folder.documents()
    connections = connect(_setup(state, choices, caller), choices, caller)
    output = output or provenance.consented_output(state.spec.output, state.started_at, caller)
    if output:
        check_output(Path(output), (), session.folder.path)
    spec = state.spec.model_copy(update={"setup": connections.setup, "output": output})
    fitter = make_fitter(spec, documents)
    rehearsal = rehearse(spec, fitter)
    provenance.remember(spec, state.started_at)
    workbench = open_workbench(session.folder, spec, caller)
    share_workspace(connections.agents, session.folder, spec)
    opening = [events.RunResumed(setup=spec.setup, output=output)]
    session.work = Work(opening, connections, fitter, rehearsal, workbench, choices.timeout)


def _setup(state: RunState, choices: RunSettings, caller: Caller) -> Setup:
    """The frozen setup, but for what the flags name. The cap is never raised by anything but its flag."""
    frozen, flags = state.spec.setup, choices.overrides
    everyone = choices.config or flags.model or flags.local
    form = format_named(state.spec.format)
    role_specs = [RoleSpec.of(role) for role in form.roles(form.options.model_validate(state.spec.options))]
    presets = replace(flags.presets, earlier=frozen.roster, config_is_new=choices.config is not None)
    choices = replace(choices, overrides=replace(flags, presets=presets))
    if role := min(flags.role_models.keys() - {role_spec.flag for role_spec in role_specs}, default=None):
        raise UsageError(f"This run began with no {role}, and a resume cannot add one. Leave out --{role}-model.")
    reseated = [
        role_spec.model_copy(update={"by_flag": False})
        for role_spec in role_specs
        if everyone or flags.role_models.get(role_spec.flag)
    ]
    kept = {
        role: pool for role, pool in frozen.roster.items() if role not in [role_spec.role for role_spec in reseated]
    }
    kept |= {
        role_spec.role: presets.apply(kept[role_spec.role], role_spec)
        for role_spec in role_specs
        if role_spec.role in kept
    }
    providers = {seat.provider for pool in kept.values() for seat in pool}
    endpoints = {name: endpoint for name, endpoint in frozen.endpoints.items() if name in providers}
    if OPENROUTER in endpoints:
        endpoints[OPENROUTER] = endpoints[OPENROUTER].model_copy(update={"base_url": openrouter_base_url()})
    prompt_dirs = () if choices.config else frozen.prompt_dirs
    setup = frozen.model_copy(update={"roster": kept, "endpoints": endpoints, "prompt_dirs": prompt_dirs})
    items = provenance.setup_items(setup) + provenance.workspace_items(state.spec.workspace)
    items += provenance.preset_items(presets, [role_spec for role_spec in role_specs if role_spec.role in kept])
    provenance.require_consent([] if choices.dry_run else items, state.started_at, caller)
    if reseated:
        fresh = fill_seats(choices, caller, reseated, state.spec.options.get("mode")).setup
        programs = [role_spec for role_spec in reseated if any(seat.agent for seat in fresh.roster[role_spec.role])]
        items = provenance.preset_items(presets, programs)
        items += provenance.role_items([] if flags.model else programs, fresh)
        provenance.require_consent([] if choices.dry_run else items, state.started_at, caller)
        changes = {"roster": frozen.roster | kept | fresh.roster, "endpoints": endpoints | fresh.endpoints}
        if choices.config:
            changes |= {"prompt_dirs": fresh.prompt_dirs, "limits": fresh.limits}
        setup = setup.model_copy(update={**changes, "private": frozen.private or fresh.private})
    for warning in presets.idle(role_specs, setup.roster, state.spec.options.get("max_rounds")):
        caller.warn(warning)
    caps = [cap for cap in (frozen.limits.max_cost, setup.limits.max_cost) if cap is not None]
    cap = flags.max_cost if flags.max_cost is not None else min(caps, default=None)
    require_prices(setup.seats, cap)
    return setup.model_copy(update={"limits": setup.limits.model_copy(update={"max_cost": cap})})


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
        _require_consent(state, choices, workspace_changes, caller)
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


def _require_consent(
    state: RunState, choices: RunSettings, workspace_changes: Mapping[str, Any], caller: Caller
) -> None:
    items = provenance.setup_items(Setup(roster=dict(choices.overrides.inherited)))
    items += provenance.preset_items(choices.overrides.presets, map(RoleSpec.of, state.spec.setup.roster))
    if state.spec.workspace:
        given = {name: None for name in ("root", "verify") if name in workspace_changes}
        items += provenance.workspace_items(state.spec.workspace.model_copy(update=given))
    provenance.require_consent(items, state.started_at, caller)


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
