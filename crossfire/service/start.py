"""Prepares a new run."""

import math
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from crossfire import __version__
from crossfire.domain import events
from crossfire.domain.errors import CapTooSmall, UsageError
from crossfire.domain.events import Event
from crossfire.domain.format import Format
from crossfire.domain.money import dollars
from crossfire.domain.ports import Workbench
from crossfire.domain.record import Record
from crossfire.domain.results import WorkspaceSpec
from crossfire.domain.seats import RoleSpec
from crossfire.domain.spec import Document, RunSpec, Setup
from crossfire.domain.state import RunState
from crossfire.engine.estimate import Rehearsal
from crossfire.service import consent as provenance
from crossfire.service.caller import Caller, RunSettings
from crossfire.service.connections import connect, fill_seats, share_workspace
from crossfire.service.estimate import make_fitter, rehearse
from crossfire.service.session import Session, Work
from crossfire.service.workspace import Inventory, open_workbench, take_inventory, try_the_check
from crossfire.store.folder import RunFolder, check_output, check_run_dir

TITLE_LENGTH = 200
CHECK_FLAGS = {
    "verify_timeout": "--verify-timeout",
    "verify_jobs": "--verify-jobs",
    "verify_env": "--verify-env",
    "sandbox": "--no-sandbox",
}
PATCHES = (".patch", ".diff")  # an earlier run's may lie in the workspace, and may be replaced


def start(
    form: Format[Any],
    options: Record,
    documents: Sequence[Document],
    choices: RunSettings,
    caller: Caller,
    inputs: Sequence[Path] = (),
) -> Session:
    """Blocks, and raises UsageError. `inputs` are the files that were read, which the output may not replace."""
    check_run_dir(choices.run_dir)
    if choices.output:
        check_output(choices.output, inputs, choices.run_dir)
    if choices.workspace and choices.workspace.apply and not choices.workspace.root:
        raise UsageError("--apply needs a --workspace to write into.")
    if form.with_inputs:
        options = form.with_inputs(options, documents, choices.workspace)
    inventory = take_inventory(choices.workspace, documents, caller)
    if choices.output and choices.output.suffix not in PATCHES and choices.workspace and choices.workspace.root:
        shown = [Path(choices.workspace.root, one.name) for one in inventory.documents if one.in_workspace]
        check_output(choices.output, shown, choices.run_dir)
    stored = options.model_dump(mode="json")
    seating = fill_seats(choices, caller, form.roles(options), stored.get("mode"))
    _warn_of_idle_flags(choices, form.roles(options), seating.setup, stored.get("max_rounds"), caller)
    connections = connect(seating.setup, choices, caller)
    spec = RunSpec(
        format=form.name,
        revision=form.revision,
        title=" ".join(form.title(options)[: TITLE_LENGTH * 2].split())[:TITLE_LENGTH],
        options=stored,
        setup=connections.setup,
        workspace=choices.workspace,
        dry_run=choices.dry_run,
        output=os.path.abspath(choices.output) if choices.output and not choices.dry_run else None,  # noqa: PTH100
    )
    fitter = make_fitter(spec, inventory.documents)
    rehearsal = rehearse(spec, fitter, seating.catalogue)
    _check_cap(spec, rehearsal, caller)

    folder = RunFolder.create(choices.run_dir)
    try:
        workbench = _freeze_inputs(folder, spec, inventory, rehearsal, caller)
    except BaseException:
        folder.discard()
        raise
    share_workspace(connections.agents, folder, spec)
    started = events.RunStarted(at=time.time(), crossfire_version=__version__, spec=spec)
    provenance.remember(spec, started.at)
    opening: list[Event] = [events.CostEstimate(**dict(rehearsal.estimate()))]
    opening += [events.Notice(message=message, degraded=True) for message in seating.retired]
    session = Session(folder, folder.lock(), RunState(started), history=[])
    session.work = Work([started, *opening], connections, fitter, rehearsal, workbench, choices.timeout)
    return session


def _warn_of_idle_flags(
    choices: RunSettings, roles: Sequence[str | RoleSpec], setup: Setup, rounds: int | None, caller: Caller
) -> None:
    for warning in choices.overrides.presets.idle([RoleSpec.of(role) for role in roles], setup.roster, rounds):
        caller.warn(warning)
    if (workspace := choices.workspace) and not workspace.verify:
        for name, flag in CHECK_FLAGS.items():
            if getattr(workspace, name) != WorkspaceSpec.model_fields[name].default:
                caller.warn(f"{flag} has no effect without --verify.")
    for program, model in choices.overrides.program_models.items():
        if (program, model) not in [(seat.provider, seat.model) for seat in setup.seats]:
            caller.warn(f"--{program}-model has no effect, since no {program} seat takes its model from it.")


def _freeze_inputs(
    folder: RunFolder, spec: RunSpec, inventory: Inventory, rehearsal: Rehearsal, caller: Caller
) -> Workbench | None:
    folder.freeze_documents(inventory.documents)
    if inventory.snapshot and not spec.dry_run:
        inventory.snapshot.freeze(folder.path)
    workbench = open_workbench(folder, spec, caller)
    if workbench and spec.workspace and spec.workspace.verify:
        try_the_check(workbench, spec.workspace, rehearsal.trials, caller)
    return workbench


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
