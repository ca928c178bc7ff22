"""`crossfire report`."""

import click


@click.command("report", short_help="Write a run's reports again, from its journal.")
@click.argument("run")
def command(run: str) -> None:
    """Write the reports of the run in the folder RUN, or `last`, and print their paths.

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
