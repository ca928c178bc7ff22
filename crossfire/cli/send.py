"""`crossfire send`."""

import click


@click.command("send", short_help="Steer a live run.", context_settings={"ignore_unknown_options": True})
@click.argument("run")
@click.argument("words", metavar="COMMAND", nargs=-1, required=True)
def command(run: str, words: tuple[str, ...]) -> None:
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
    from crossfire.service.service import send

    click.echo(send(run, " ".join(words).encode(errors="replace").decode()), err=True)
