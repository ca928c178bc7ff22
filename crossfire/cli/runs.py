"""`crossfire runs`."""

import click


@click.command("runs")
def command() -> None:
    """List the runs under runs/, the newest last."""
    from crossfire.domain.errors import UsageError
    from crossfire.domain.files import runs_dir
    from crossfire.store.folder import RunFolder
    from crossfire.store.journal import read_journal
    from crossfire.views.status import RunStatus
    from crossfire.views.words import columns, harmless

    rows = [["Run", "Kind", "State", "Cost", "Task"]]
    for folder in RunFolder.all():
        is_live = folder.is_live
        try:
            rows.append(RunStatus(folder.path, read_journal(folder.journal)[1], is_live).row())
        except UsageError:
            rows.append([str(folder.path), "", "unreadable", "", ""])
    if rows[1:]:
        click.echo(harmless("\n".join(columns(rows, left=len(rows[0])))))
    else:
        click.echo(f"There are no runs in {runs_dir().absolute()}.", err=True)
