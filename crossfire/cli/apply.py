"""`crossfire apply`."""

import click


@click.command("apply", short_help="Write a run's files into its workspace.")
@click.argument("run")
def command(run: str) -> None:
    """Write the files of RUN, a folder or `last`, into its workspace: all of them, or none.

    Nothing is written if one of them has changed there since the run began.
    """
    import sys

    from crossfire.cli.streams import consent_prompt
    from crossfire.service import Caller
    from crossfire.service.workspace import apply
    from crossfire.views.narration import PlainProgress
    from crossfire.views.words import harmless

    files = apply(run, Caller(PlainProgress(sys.stderr).tell, consent_prompt()))
    click.echo(
        harmless(f"Applied: {', '.join(files)}" if files else "The workspace already holds the result."), err=True
    )
