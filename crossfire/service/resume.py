"""Prepares a run from a stored one: a stopped run to go on, or a new run that revises a result."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from crossfire import registry
from crossfire.config.choosing import Overrides
from crossfire.config.model_ids import parse_id
from crossfire.config.schema import openrouter_base_url
from crossfire.config.seats import require_prices
from crossfire.config.settings import carried_cap
from crossfire.domain import events
from crossfire.domain.errors import UsageError
from crossfire.domain.format import format_named, options_of
from crossfire.domain.results import WorkspaceSpec
from crossfire.domain.seats import OPENROUTER, RoleSpec, Seat
from crossfire.domain.spec import Document, Setup
from crossfire.domain.state import RunState
from crossfire.request import ResumeRequest, ReviseRequest
from crossfire.service import consent
from crossfire.service.caller import Caller
from crossfire.service.connections import connect, fill_seats, share_workspace
from crossfire.service.estimate import make_fitter, rehearse
from crossfire.service.inputs import Job, Reader, RunSettings, workspace_changes
from crossfire.service.session import Session, Work
from crossfire.service.workspace import holds_result, open_browser, open_workbench
from crossfire.store.folder import RunFolder, check_output
from crossfire.store.journal import read_journal


async def prepare_resume(request: ResumeRequest, caller: Caller) -> Session:
    """Raises UsageError."""
    settings, folder = RunSettings.of(request), RunFolder.find(os.fspath(request.run))
    with ExitStack() as on_failure:
        lock = await caller.blocking(lambda: on_failure.enter_context(folder.lock()))
        history, state = await caller.blocking(lambda: read_journal(folder.journal))
        session = Session(folder, lock, state, history)
        output = None
        if settings.output and not state.spec.dry_run:
            check_output(settings.output, (), folder.path)
            output = os.path.abspath(settings.output)  # noqa: PTH100
        if state.is_finished:
            session.copy_to = output
        else:
            await _go_on(session, replace(settings, dry_run=state.spec.dry_run), output, caller)
        on_failure.pop_all()
    return session


async def _go_on(session: Session, settings: RunSettings, output: str | None, caller: Caller) -> None:
    state = session.state
    if format_named(state.spec.format).revision < state.spec.revision:
        raise UsageError("This run was started by a Crossfire whose steps differ. Resume it with that version.")
    documents, survey = await caller.blocking(session.folder.inputs)
    connections = await connect(await _setup(state, settings, caller), settings, caller)
    output = output or consent.consented_output(state.spec.output, state.started_at, caller)
    if output:
        check_output(Path(output), (), session.folder.path)
    spec = state.spec.model_copy(update={"setup": connections.setup, "output": output})
    fitter = await caller.blocking(lambda: make_fitter(spec, documents, caller.warn, survey))
    rehearsal = await rehearse(spec, fitter, extra_rounds=state.extra_rounds)
    consent.remember(spec, state.started_at, caller)
    workbench = await caller.blocking(lambda: open_workbench(session.folder, spec, caller))
    share_workspace(connections.agents, session.folder, spec)
    browser = open_browser(session.folder, spec, documents)
    opening = [events.RunResumed(setup=spec.setup, output=output)]
    session.work = Work(opening, connections, fitter, rehearsal, workbench, browser, settings.timeout)


async def _setup(state: RunState, settings: RunSettings, caller: Caller) -> Setup:
    """The frozen setup, but for what the flags name. The cap is never raised by anything but its flag."""

    async def require_consent(items: list[str]) -> None:
        if not settings.dry_run:
            await caller.blocking(lambda: consent.require_consent(items, state.started_at, caller))

    frozen, flags = state.spec.setup, settings.overrides
    everyone = settings.config or flags.model or flags.local
    options = options_of(state.spec)
    role_specs = [RoleSpec.of(role) for role in format_named(state.spec.format).roles(options)]
    presets = replace(flags.presets, earlier=frozen.roster, config_is_new=settings.config is not None)
    settings = replace(settings, overrides=replace(flags, presets=presets))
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
    prompt_dirs = () if settings.config else frozen.prompt_dirs
    setup = frozen.model_copy(update={"roster": kept, "endpoints": endpoints, "prompt_dirs": prompt_dirs})
    items = consent.setup_items(setup) + consent.workspace_items(state.spec.workspace)
    items += consent.preset_items(presets, [role_spec for role_spec in role_specs if role_spec.role in kept])
    await require_consent(items)
    if reseated:
        fresh = (await fill_seats(settings, caller, reseated, options.config_mode)).setup
        programs = [role_spec for role_spec in reseated if any(seat.agent for seat in fresh.roster[role_spec.role])]
        items = consent.preset_items(presets, programs)
        items += consent.role_items([] if flags.model else programs, fresh)
        await require_consent(items)
        changes = {"roster": frozen.roster | kept | fresh.roster, "endpoints": endpoints | fresh.endpoints}
        if settings.config:
            changes |= {"prompt_dirs": fresh.prompt_dirs, "limits": fresh.limits}
        setup = setup.model_copy(update={**changes, "private": frozen.private or fresh.private})
    for warning in presets.idle(role_specs, setup.roster, options.last_round):
        caller.warn(warning)
    cap = carried_cap(flags.max_cost, frozen.limits.max_cost, setup.limits.max_cost)
    require_prices(setup.seats, cap)
    return setup.model_copy(update={"limits": setup.limits.model_copy(update={"max_cost": cap})})


def read_revision(request: ReviseRequest, caller: Caller) -> tuple[Job, RunSettings]:
    """The task, context, models and check are the old run's, but for what the request changes. Blocks."""
    settings, changes = RunSettings.of(request), workspace_changes(request)
    folder = RunFolder.find(os.fspath(request.run))
    state = read_journal(folder.journal)[1]
    form = format_named(state.spec.format)
    if form.name != request.format_name and not form.sequel:
        raise UsageError(f"`revise` cannot go on from {folder.path}, which is a {state.spec.format}.")
    if state.best is None or (folder.is_live and not state.is_finished):
        raise UsageError(
            f"The run in {folder.path} has no result to revise yet. `crossfire status` shows how it stands."
        )
    module: Any = registry.load(request.format_name, "options")
    overrides = _inherited(state.spec.setup, module.revision_pools(state.spec.setup.roster), settings)
    settings = replace(settings, overrides=overrides, dry_run=settings.dry_run or state.spec.dry_run)
    if settings.max_looks is None:
        settings = replace(settings, max_looks=state.spec.max_looks)
    if not settings.dry_run:
        _require_consent(state, settings, changes, caller)
    workspace = None
    if state.spec.workspace or changes:
        workspace = (state.spec.workspace or WorkspaceSpec()).model_copy(update={"apply": False, **changes})
    # Changes that the workspace already holds cannot be applied to it again.
    is_applied = state.best.trial and state.best.trial.files and holds_result(folder, state, workspace)
    documents = folder.inputs()[0]
    if form.sequel:
        sequel = form.sequel(options_of(state.spec), state.best)
        options = module.from_sequel(request, state, sequel)
        documents.append(Document(name=sequel.name, text=sequel.text, pinned=True))
    else:
        options = module.from_revision(request, state, "" if is_applied else state.best.reply or state.best.text)
    reader = Reader(caller, keeps_markup=options.keeps_markup)
    context = _context(documents, reader.read([os.fspath(name) for name in request.context_files]))
    files = [Path(document.source) for document in (*options.own_documents, *context) if document.source]
    return Job(format_named(request.format_name), options, context, workspace, [*files, *reader.files], state), settings


def _inherited(setup: Setup, pools: Mapping[str, tuple[Seat, ...]], settings: RunSettings) -> Overrides:
    """A run that was private or local stays so, unless a flag says otherwise."""
    flags = settings.overrides
    if flags.model or flags.local or settings.config:
        pools = {}
    pools = {role: pool for role, pool in pools.items() if role not in flags.role_models}
    models = {role: tuple(map(_name_of, pool)) for role, pool in pools.items()}
    return replace(
        flags,
        role_models={**models, **flags.role_models},
        inherited=pools,
        presets=replace(flags.presets, earlier=setup.roster, config_is_new=settings.config is not None),
        private=flags.private or setup.private,
        search=setup.search if flags.search is None else flags.search,
        max_cost=carried_cap(flags.max_cost, setup.limits.max_cost),
        max_context_tokens=setup.limits.max_context_tokens
        if flags.max_context_tokens is None
        else flags.max_context_tokens,
    )


def _name_of(seat: Seat) -> str:
    """As it was written, unless that could now mean another model: consent goes by what the seat holds."""
    is_faithful = not seat.is_in_process and parse_id(seat.id, Path()).provider == seat.provider
    return seat.id if is_faithful else seat.address


def _require_consent(state: RunState, settings: RunSettings, changes: Mapping[str, Any], caller: Caller) -> None:
    items = consent.setup_items(Setup(roster=dict(settings.overrides.inherited)))
    items += consent.preset_items(settings.overrides.presets, map(RoleSpec.of, state.spec.setup.roster))
    if state.spec.workspace:
        given = {name: None for name in ("root", "verify") if name in changes}
        items += consent.workspace_items(state.spec.workspace.model_copy(update=given))
    consent.require_consent(items, state.started_at, caller)


def _context(documents: Sequence[Document], added: Sequence[Document]) -> list[Document]:
    """The workspace is looked at afresh; a file of it that the user named is named again. A file that is given a second
    time replaces its earlier text."""
    from crossfire.text.code.project import LISTING

    again = {document.source or document.name for document in added if document.source or "://" in document.name}
    kept = [
        document
        for document in documents
        if (document.source if document.in_workspace else document.name != LISTING)
        and (document.source or document.name) not in again
    ]
    for document in added:
        name = document.name
        while any(name == other.name for other in kept):
            name += " (added)"
        kept.append(document.model_copy(update={"name": name}))
    return kept
