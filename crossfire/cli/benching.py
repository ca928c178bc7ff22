"""Carries a bench out for its command: what is said on stderr, and the report on stdout."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import click

from crossfire import service
from crossfire.bench.contest import Contest
from crossfire.bench.folder import PLOT, BenchFolder
from crossfire.bench.measuring import Measured, estimate, measure, total_of
from crossfire.bench.tasks import BenchTask, read_tasks
from crossfire.cli.run import ROLES
from crossfire.cli.streams import consent_prompt
from crossfire.domain import events
from crossfire.domain.errors import Stop, UsageError
from crossfire.domain.events import Event
from crossfire.domain.files import runs_dir
from crossfire.domain.money import Estimate, dollars
from crossfire.domain.spec import Document
from crossfire.service.inputs import Request
from crossfire.text.phrases import counted
from crossfire.tools.readers import read_documents
from crossfire.views.words import columns, harmless

SHAPE = ("num_generators", "num_reviewers_per_candidate", "num_rounds", "enrich", "early_stop", "final_pick")
SEATING = ("model", *(f"{role}_model" for role in ROLES), "local", "search", "private", "config")
EXIT_CODES = {Stop.INTERRUPTED: 130, Stop.BAD_KEY: 2, Stop.ERROR: 1}
# A run says these of its own check, and a bench would say them for every task.
ROUTINE = ("The check fails on the untouched", "There is no --workspace", "Running the check", "The check takes")


def run_bench(file: str, flags: Mapping[str, Any]) -> int:
    if flags["bench_dir"] is not None and not flags["bench_dir"].strip():
        raise UsageError("--bench-dir is empty.")
    path, caller = Path(file).expanduser(), _operator()
    choices = Request(flags, caller).choices

    def read(task: BenchTask, names: Sequence[str]) -> list[Document]:
        return read_documents(names, warn=caller.warn, say=caller.say, keep_html=task.mode in ("code", "edit"))

    contests = [Contest(task, {name: flags[name] for name in SHAPE}, read) for task in read_tasks(path)]
    if choices.dry_run:
        _print_estimate(estimate(contests, choices, caller), len(contests), flags)
        return 0
    place = Path(flags["bench_dir"] or runs_dir() / f"bench-{path.stem}").expanduser()
    frozen = {name: flags[name] for name in (*SHAPE, *SEATING)} | {
        "config": choices.config and choices.config.resolve()
    }
    with BenchFolder.open(place, frozen, flags["max_cost"]) as folder:
        measured = measure(contests, folder, choices, caller, _say)
    return _conclude(measured, place, as_json=flags["as_json"])


def _say(line: str) -> None:
    click.echo(harmless(line), err=True)


def _operator() -> service.Caller:
    once = cache(_say)

    def tell(event: Event) -> None:
        if isinstance(event, events.Notice | events.Status) and not event.message.startswith(ROUTINE):
            once(f"Warning: {event.message}" if isinstance(event, events.Notice) else event.message)

    return service.Caller(tell, consent_prompt())


def _conclude(measured: Measured, folder: Path, *, as_json: bool) -> int:
    report, halt = measured.report, measured.halt
    code = EXIT_CODES.get(halt.reason, 3) if halt else 0
    if as_json:
        ending = {"exit_code": code, "stop_reason": halt.reason.value if halt else "completed"}
        data = {**ending, "message": str(halt or ""), "bench_dir": str(folder.absolute())}
        click.echo(json.dumps(data | {"report": report and report.model_dump(mode="json")}))
    elif report:
        _say("")
        click.echo("\n".join(report.lines()))
    if report:
        _say(f"Plot: {folder / PLOT}")
    if halt:
        higher = " with a higher --max-cost" if halt.reason == Stop.CAP else ""
        _say(f"Stopped short. {halt}\nTo go on, run the same command again{higher}.")
    return code


def _print_estimate(parts: Mapping[str, Estimate], tasks: int, flags: Mapping[str, Any]) -> None:
    total = total_of(list(parts.values()))
    if flags["as_json"]:
        click.echo(json.dumps({"tasks": tasks, "estimate": total.model_dump(mode="json", exclude={"lines"})}))
        return
    rows = [[name, dollars(part.likely), dollars(part.upper)] for name, part in {**parts, "In all": total}.items()]
    lines = [f"Estimate for {counted(tasks, 'task')}; no request was made.", ""]
    lines += columns([["", "Likely", "Upper bound"], *rows], left=1)
    if total.unknown:
        lines.append(f"Left out, as no price is known: {', '.join(total.unknown)}.")
    if flags["max_cost"] is not None and flags["max_cost"] < total.likely:
        lines.append(f"The cap of {dollars(flags['max_cost'])} will probably stop the bench short.")
    click.echo(harmless("\n".join(lines)))
