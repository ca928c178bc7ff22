"""Prepares a new run."""

import math
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from crossfire import __version__
from crossfire.checks.citations import addresses_in
from crossfire.domain import events
from crossfire.domain.errors import CapTooSmall, Halt, UsageError
from crossfire.domain.events import Event
from crossfire.domain.evidence import MAX_LOOKS
from crossfire.domain.format import FormatOptions
from crossfire.domain.money import dollars
from crossfire.domain.results import CheckRun, WorkspaceSpec
from crossfire.domain.seats import RoleSpec
from crossfire.domain.sources import Source, Sources
from crossfire.domain.spec import RunSpec, Setup
from crossfire.domain.state import RunState
from crossfire.engine.estimate import Rehearsal
from crossfire.engine.fitting import Fitter
from crossfire.engine.tools.results import inherited
from crossfire.service import consent
from crossfire.service.caller import Caller
from crossfire.service.connections import Connections, Seating, connect, fill_seats, share_workspace
from crossfire.service.estimate import make_fitter, rehearse
from crossfire.service.inputs import Job, RunSettings
from crossfire.service.output import original_of
from crossfire.service.session import Session, Work
from crossfire.service.workspace import (
    Inventory,
    open_browser,
    open_workbench,
    survey_workspace,
    take_inventory,
    try_the_check,
)
from crossfire.store.folder import RunFolder, check_output, check_run_dir

if TYPE_CHECKING:
    from crossfire.workspace import Workbench

TITLE_LENGTH = 200
CHECK_FLAGS = {
    "verify_timeout": "--verify-timeout",
    "verify_jobs": "--verify-jobs",
    "verify_env": "--verify-env",
    "sandbox": "--no-sandbox",
}
PATCHES = (".patch", ".diff")  # an earlier run's may lie in the workspace, and may be replaced


class _Plan(NamedTuple):
    spec: RunSpec
    fitter: Fitter
    rehearsal: Rehearsal
    survey: Mapping[str, Any] | None


@dataclass(frozen=True)
class _Start:
    """A run that has been read and seated, and has no folder yet."""

    options: FormatOptions
    spec: RunSpec
    inventory: Inventory
    seating: Seating
    connections: Connections
    caller: Caller

    @classmethod
    async def of(cls, job: Job, settings: RunSettings, caller: Caller) -> "_Start":
        form, options = job.format, job.options
        inventory = await caller.blocking(lambda: _check_places(job, settings, caller))
        if form.with_inputs:
            options = form.with_inputs(options, job.documents, job.workspace)
        seating = await fill_seats(settings, caller, form.roles(options), options.config_mode)
        _warn_of_idle_flags(job, settings, seating.setup, caller)
        connections = await connect(seating.setup, settings, caller)
        spec = RunSpec(
            format=form.name,
            revision=form.revision,
            title=" ".join(form.title(options)[: TITLE_LENGTH * 2].split())[:TITLE_LENGTH],
            options=options.model_dump(mode="json"),
            setup=connections.setup,
            workspace=job.workspace,
            max_looks=MAX_LOOKS if settings.max_looks is None else settings.max_looks,
            sources=_sources(job, inventory),
            addresses=tuple(addresses_in("\n".join([form.title(options), options.afterthoughts]))),
            dry_run=settings.dry_run,
            output=os.path.abspath(settings.output) if settings.output and not settings.dry_run else None,  # noqa: PTH100
        )
        can_find = spec.setup.search or any(seat.agent or seat.pays_search_fee for seat in spec.setup.seats)
        if options.needs_sources and not (can_find or spec.sources or inventory.documents):
            caller.warn("With no search and no context, citations will come from memory, and cannot be checked.")
        return cls(options, spec, inventory, seating, connections, caller)

    async def plan(self, baseline: CheckRun | None) -> _Plan:
        caller, documents, spec = self.caller, self.inventory.documents, self.spec
        informed = await caller.blocking(lambda: self.options.with_project(documents, baseline))
        if informed is not self.options:
            spec = spec.model_copy(update={"options": informed.model_dump(mode="json")})
        survey = await caller.blocking(lambda: survey_workspace(spec, documents, baseline))
        fitter = await caller.blocking(lambda: make_fitter(spec, documents, caller.warn, survey))
        rehearsal = await rehearse(spec, fitter, self.seating.catalogue)
        _check_cap(spec, rehearsal, caller)
        return _Plan(spec, fitter, rehearsal, survey)


async def estimate_start(job: Job, settings: RunSettings, caller: Caller) -> RunState:
    plan = await (await _Start.of(job, settings, caller)).plan(None)
    state = RunState(events.RunStarted(at=time.time(), crossfire_version=__version__, spec=plan.spec))
    state.apply(events.CostEstimate(at=state.started_at, **dict(plan.rehearsal.estimate())))
    return state


async def prepare_start(job: Job, settings: RunSettings, caller: Caller) -> Session:
    """Raises UsageError."""
    start, workspace = await _Start.of(job, settings, caller), job.workspace
    spec, documents, connections = start.spec, start.inventory.documents, start.connections

    # What models are shown of a project depends on how its check fails. All else that can be wrong is found first.
    if workspace and workspace.root and workspace.verify and not spec.dry_run:
        bare = await caller.blocking(lambda: make_fitter(spec, (), lambda message: None))
        planned, checks = None, (await rehearse(spec, bare, start.seating.catalogue)).trials
    else:
        planned = await start.plan(None)
        checks = planned.rehearsal.trials

    folder, baseline = RunFolder.create(settings.run_dir), None
    try:
        workbench = await caller.blocking(lambda: _freeze_workspace(folder, spec, start.inventory, caller))
        if workbench and workspace and workspace.verify:
            baseline = await try_the_check(workbench, workspace, checks, caller)
        browser = open_browser(folder, spec, documents)
        spec, fitter, rehearsal, survey = planned or await start.plan(baseline)
        if earlier := job.earlier:
            evidence = await caller.blocking(lambda: inherited(earlier.steps, earlier.spec.evidence, browser))
            spec = spec.model_copy(update={"evidence": evidence})
        await caller.blocking(lambda: folder.freeze_inputs(documents, survey, job.original or original_of(job.options)))
    except BaseException as error:
        folder.discard()
        if isinstance(error, Halt):  # there is no run yet to halt
            raise UsageError(str(error)) from None
        raise
    share_workspace(connections.agents, folder, spec)
    started = events.RunStarted(at=time.time(), crossfire_version=__version__, spec=spec)
    consent.remember(spec, started.at, caller)
    opening: list[Event] = [events.CostEstimate(**dict(rehearsal.estimate()))]
    opening += [events.Notice(message=message, degraded=True) for message in start.seating.retired]
    session = Session(folder, folder.lock(), RunState(started), history=[])
    session.work = Work([started, *opening], connections, fitter, rehearsal, workbench, browser, settings.timeout)
    return session


def _sources(job: Job, inventory: Inventory) -> tuple[Source, ...]:
    """A workspace's files are none, but for those that the user named."""
    sources = Sources(job.earlier.sources if job.earlier else ())
    listing = inventory.documents[0] if inventory.snapshot else None
    for document in (*inventory.documents, *job.options.own_documents):
        if (document.pinned or not document.in_workspace) and document is not listing:
            sources.add_document(document.name)
    return tuple(sources)


def _check_places(job: Job, settings: RunSettings, caller: Caller) -> Inventory:
    """Finds out whether the run can write where it must, and what its workspace holds."""
    workspace, output = job.workspace, settings.output
    check_run_dir(settings.run_dir)
    if output:
        check_output(output, job.files, settings.run_dir)
    if workspace and workspace.apply and not workspace.root:
        raise UsageError("--apply needs a --workspace to write into.")
    inventory = take_inventory(workspace, job.documents, caller, job.overlay)
    if output and output.suffix not in PATCHES and workspace and workspace.root:
        shown = [Path(workspace.root, one.name) for one in inventory.documents if one.in_workspace]
        check_output(output, shown, settings.run_dir)
    return inventory


def _warn_of_idle_flags(job: Job, settings: RunSettings, setup: Setup, caller: Caller) -> None:
    roles = [RoleSpec.of(role) for role in job.format.roles(job.options)]
    for warning in settings.overrides.presets.idle(roles, setup.roster, job.options.last_round):
        caller.warn(warning)
    if (workspace := job.workspace) and not workspace.verify:
        for name, flag in CHECK_FLAGS.items():
            if getattr(workspace, name) != WorkspaceSpec.model_fields[name].default:
                caller.warn(f"{flag} has no effect without --verify.")
    for program, model in settings.overrides.program_models.items():
        if (program, model) not in [(seat.provider, seat.model) for seat in setup.seats]:
            caller.warn(f"--{program}-model has no effect, since no {program} seat takes its model from it.")


def _freeze_workspace(folder: RunFolder, spec: RunSpec, inventory: Inventory, caller: Caller) -> "Workbench | None":
    if inventory.snapshot and not spec.dry_run:
        inventory.snapshot.freeze(folder.path)
    return open_workbench(folder, spec, caller)


def _check_cap(spec: RunSpec, rehearsal: Rehearsal, caller: Caller) -> None:
    cap, needed = spec.setup.limits.max_cost, rehearsal.first_round()
    if cap is None or cap >= needed:
        return
    message = (
        f"The cap of {dollars(cap)} cannot be sure to pay for one round. "
        f"--max-cost {math.ceil(needed * 100) / 100:.2f} would; so would fewer seats or cheaper models."
    )
    if not spec.dry_run:
        raise CapTooSmall(message)
    caller.warn(message)
