"""`crossfire status`."""

import click


@click.command("status", short_help="Show how a run stands, or how it ended.")
@click.argument("run")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(run: str, as_json: bool) -> None:
    """Show how the run in the folder RUN, or `last`, stands. It may be live, stopped or finished."""
    import json
    from pathlib import Path

    from crossfire.cli.streams import program_name
    from crossfire.store.folder import RunFolder
    from crossfire.store.journal import read_journal
    from crossfire.views.status import RunStatus
    from crossfire.views.words import harmless

    folder = RunFolder.find(run)
    is_live = folder.is_live  # asked first, so that a run which ends meanwhile is not taken for dead
    state = read_journal(folder.journal)[1]
    workspace, trial = state.spec.workspace, state.best and state.best.trial
    if workspace and workspace.root and trial and not state.applied:  # `apply` and `git apply` leave no record
        from crossfire.tools.workspace import is_applied

        state.applied = is_applied(folder.path, Path(workspace.root), trial.tree)
    status = RunStatus(folder.path, state, is_live)
    if as_json:
        click.echo(json.dumps(status.as_json()))
    else:
        click.echo(harmless("\n".join(status.lines(program_name()))))
