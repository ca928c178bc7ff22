"""`crossfire replay`."""

import click


@click.command("replay", short_help="Play a run back, with no network.")
@click.argument("run")
@click.option("--speed", type=click.FloatRange(min=0, min_open=True), default=1.0, metavar="N", help="Times as fast.")
@click.option("--from-round", type=click.IntRange(min=1), metavar="N", help="Skip the rounds before this one.")
def command(run: str, speed: float, from_round: int | None) -> None:
    """Play back the run in the folder RUN, or `last`: what each model said, at the pace at which it said it."""
    import asyncio
    import math
    import sys

    from crossfire.app.replaying import Replay
    from crossfire.cli.driver import print_text
    from crossfire.cli.streams import program_name
    from crossfire.views.plain import PlainProgress
    from crossfire.views.speeches import Transcript

    if math.isnan(speed):
        raise click.BadParameter("is not a number.", param_hint="--speed")
    replay = Replay(run, speed, from_round)
    asyncio.run(replay.play([Transcript(print_text), PlainProgress(sys.stderr, program_name())]))
    if replay.state.outcome is None:
        click.echo("The journal ends here: the run is live, or its process died.", err=True)
