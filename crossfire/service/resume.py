"""Prepares a stopped run to go on."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from crossfire.config.schema import openrouter_base_url
from crossfire.config.seats import require_prices
from crossfire.config.settings import carried_cap
from crossfire.domain import events
from crossfire.domain.errors import UsageError
from crossfire.domain.format import format_named, options_of
from crossfire.domain.seats import OPENROUTER, RoleSpec
from crossfire.domain.spec import Setup
from crossfire.domain.state import RunState
from crossfire.request import ResumeRequest
from crossfire.service import consent
from crossfire.service.caller import Caller
from crossfire.service.connections import connect, fill_seats, share_workspace
from crossfire.service.estimate import make_fitter, rehearse
from crossfire.service.inputs import RunSettings
from crossfire.service.session import Session, Work
from crossfire.service.workspace import open_browser, open_workbench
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
