"""The commands that act on stored runs."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

import click

from crossfire.cli.flags import headless_flag

if TYPE_CHECKING:
    from crossfire.service.service import Service

T = TypeVar("T")


@click.command("status")
@click.argument("run", default="last")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def status(run: str, as_json: bool) -> None:
    """Show how the run in the folder RUN, or else the last one, stands. It may be live, stopped or finished."""
    import json

    from crossfire.cli.streams import program_name
    from crossfire.views.words import harmless

    status = _served(lambda service: service.status(run))
    if as_json:
        click.echo(json.dumps(status.as_json()))
    else:
        click.echo(harmless("\n".join(status.lines(program_name()))))


@click.command("runs")
@click.option("--all", "everywhere", is_flag=True, help="Those of every folder in which you have made runs.")
def runs(everywhere: bool) -> None:
    """List the runs under runs/, the newest last."""
    import sys

    from crossfire.domain.files import runs_dir
    from crossfire.domain.money import dollars
    from crossfire.text.phrases import one_line
    from crossfire.views.tables import width_of, with_prose
    from crossfire.views.words import harmless

    rows = [["Run", "Kind", "State", "Cost", "Task"]]
    if everywhere:
        entries = reversed(_served(lambda service: service.history()))
        rows += [[each.path, each.kind, each.state, dollars(each.cost), one_line(each.title, 50)] for each in entries]
    else:
        for path, status in _served(lambda service: service.list()).items():
            rows.append(status.row() if status else [str(path), "", "unreadable", "", ""])
    if rows[1:]:
        click.echo(harmless("\n".join(with_prose(rows, width_of(sys.stdout)))))
    else:
        click.echo(f"There are no runs in {runs_dir().absolute()}.", err=True)


@click.command("report")
@click.argument("run", default="last")
def report(run: str) -> None:
    """Write the reports of the run in the folder RUN, or else the last one, and print their paths.

    The run may be live, stopped or finished. No model is called.
    """
    from crossfire.domain.errors import UsageError
    from crossfire.domain.events import ArchiveWriteFailed, Event
    from crossfire.store.folder import RunFolder
    from crossfire.store.journal import read_journal
    from crossfire.views.files import RunFiles
    from crossfire.views.words import harmless

    def fail(event: Event) -> None:
        assert isinstance(event, ArchiveWriteFailed)
        raise UsageError(f"Cannot write {event.path}: {event.error}.")

    folder = RunFolder.find(run)
    files = RunFiles(folder.path)
    files.on_failure = fail
    was_live = folder.is_live
    state = read_journal(folder.journal)[1]
    paths = files.write_reports(state)
    if was_live and (latest := read_journal(folder.journal)[1]).outcome:  # it ended meanwhile: ours were stale
        paths = files.write_reports(latest)
    if not paths:
        raise UsageError(f"This Crossfire has no report for a run of the format {state.spec.format!r}.")
    click.echo(harmless("\n".join(map(str, paths))))


@click.command("replay")
@click.argument("run", default="last")
@click.option("--speed", type=click.FloatRange(min=0, min_open=True), default=1.0, metavar="N", help="Times as fast.")
@click.option("--from-round", type=click.IntRange(min=1), metavar="N", help="Skip the rounds before this one.")
def replay(run: str, speed: float, from_round: int | None, headless: bool | None) -> int:
    """Play back the run in the folder RUN, or else the last one: what each model said, at its own pace."""
    import math

    from crossfire.cli.playback import play_back

    if math.isnan(speed):
        raise click.BadParameter("is not a number.", param_hint="--speed")
    return play_back(run, speed, from_round, headless)


replay.params.append(headless_flag())


@click.command("send", context_settings={"ignore_unknown_options": True})
@click.argument("run")
@click.argument("words", metavar="COMMAND", nargs=-1, required=True)
def send(run: str, words: tuple[str, ...]) -> None:
    """Send a command to the live run in the folder RUN, or `last`.

    \b
      stop                  Stop short; `crossfire resume` goes on
      pause, resume         Start no more calls, and start again
      extend N              Allow N more rounds
      inject TARGET TEXT    Add guidance to a role's next prompt
      inject! TARGET TEXT   The same, ahead of everything else
      interrupt [TARGET]    End the turns under way, and ask for an answer now
      approve [N|all] [2]   Allow an agent program's request; 2 is for the whole run
      deny [N|all] [2]      Refuse it
    """
    line = " ".join(words).encode(errors="replace").decode()
    click.echo(_served(lambda service: service.send(run, line)), err=True)


@click.command("apply")
@click.argument("run")
def apply(run: str) -> None:
    """Write the files of RUN, a folder or `last`, into its workspace: all of them, or none.

    Nothing is written if one of them has changed there since the run began.
    """
    import sys

    from crossfire.cli.streams import command_caller, consent_prompt
    from crossfire.views.narration import PlainProgress
    from crossfire.views.words import harmless

    caller = command_caller(PlainProgress(sys.stderr).tell, consent_prompt())
    files = _served(lambda service: service.apply(run, caller))
    click.echo(
        harmless(f"Applied: {', '.join(files)}" if files else "The workspace already holds the result."), err=True
    )


def _served(work: "Callable[[Service], Awaitable[T]]") -> T:
    import asyncio

    from crossfire.service.service import Service

    async def serve() -> T:
        async with Service() as service:
            return await work(service)

    return asyncio.run(serve())
