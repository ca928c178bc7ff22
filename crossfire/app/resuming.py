"""Prepares a stopped run to go on."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from crossfire.app import provenance
from crossfire.app.agents import lend_workspace
from crossfire.app.choices import Caller, RunSettings
from crossfire.app.connections import connect
from crossfire.app.rehearsing import make_fitter, rehearse
from crossfire.app.seating import fill_seats
from crossfire.app.session import Session, Work
from crossfire.app.workspaces import open_workbench
from crossfire.config.schema import openrouter_base_url
from crossfire.config.seats import require_prices
from crossfire.domain import events
from crossfire.domain.errors import UsageError
from crossfire.domain.format import format_named
from crossfire.domain.seats import OPENROUTER, RoleSpec
from crossfire.domain.spec import Setup
from crossfire.domain.state import RunState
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
    output = output or provenance.vetted_output(state.spec.output, state.started_at, caller)
    if output:
        check_output(Path(output), (), session.folder.path)
    spec = state.spec.model_copy(update={"setup": connections.setup, "output": output})
    fitter = make_fitter(spec, documents)
    rehearsal = rehearse(spec, fitter)
    provenance.remember(spec, state.started_at)
    workbench = open_workbench(session.folder, spec, caller)
    lend_workspace(connections.agents, session.folder, spec)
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
    provenance.vet([] if choices.dry_run else items, state.started_at, caller)
    if reseated:
        fresh = fill_seats(choices, caller, reseated, state.spec.options.get("mode")).setup
        programs = [role_spec for role_spec in reseated if any(seat.agent for seat in fresh.roster[role_spec.role])]
        items = provenance.preset_items(presets, programs)
        items += provenance.role_items([] if flags.model else programs, fresh)
        provenance.vet([] if choices.dry_run else items, state.started_at, caller)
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
