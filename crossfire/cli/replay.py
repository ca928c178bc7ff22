"""`crossfire replay`."""

import click

from crossfire.cli.flags import headless_flag


@click.command("replay", short_help="Play a run back, with no network.")
@click.argument("run")
@click.option("--speed", type=click.FloatRange(min=0, min_open=True), default=1.0, metavar="N", help="Times as fast.")
@click.option("--from-round", type=click.IntRange(min=1), metavar="N", help="Skip the rounds before this one.")
@headless_flag
def command(run: str, speed: float, from_round: int | None, headless: bool | None) -> int:
    """Play back the run in the folder RUN, or `last`: what each model said, at the pace at which it said it."""
    import math

    from crossfire.cli.playback import play_back

    if math.isnan(speed):
        raise click.BadParameter("is not a number.", param_hint="--speed")
    return play_back(run, speed, from_round, headless)
