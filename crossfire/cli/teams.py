"""`crossfire teams`."""

from typing import Any, get_args

import click

from crossfire.cli.flags import context_flag, model_flags, new_run_flags, session_flags, workspace_flag
from crossfire.cli.run import workspace_changes


@click.command("teams", short_help="Have two teams debate a motion, with judges who score each round.")
@click.option("--topic", metavar="TEXT", help="The motion. Default: teams.topic in the config.")
@click.option("--topic-file", metavar="FILE", help="Read the motion from a file.")
@click.option(
    "--sequence",
    metavar="ROUND,...",
    help="The rounds of a cycle. Default: opening, steelman, rebuttal, cross_examination, fact_check, "
    "position_swap, closing.",
)
@click.option("--cycles", type=click.IntRange(1, 100), metavar="N", help="Times through the sequence. Default: 1.")
@click.option("--judges", metavar="JUDGE,...", help="Default: logic, evidence, clarity, adversarial.")
@click.option("--team-size", type=click.IntRange(min=1), metavar="N", help="Seat only each team's first N agents.")
@click.option("--claim", "claims", metavar="TEXT", multiple=True, help="A claim for the fact-check. Repeatable.")
@context_flag
@workspace_flag
@model_flags(("agent", "judge"))
@new_run_flags
@session_flags
def command(topic: str | None, topic_file: str | None, **flags: Any) -> int:
    """Have two teams debate a motion. Judges score every round, and the higher mean wins.

    The verdict goes to stdout. The run folder gets report.html, transcript.md and result.json.

    \b
      crossfire teams --topic "Cities should abolish parking minimums" --dry-run
      crossfire teams --topic-file motion.md --sequence opening,rebuttal,closing --team-size 1
    """
    from crossfire.cli.driver import Driver, argument_text
    from crossfire.domain.events.teams import JudgeKind, RoundKind
    from crossfire.formats.teams import FORMAT
    from crossfire.formats.teams.options import Match

    driver = Driver(flags)
    configured = driver.settings.options_of("teams")
    if topic is None and topic_file is None:
        topic = configured.get("topic")
    given = {
        "sequence": _names("--sequence", flags["sequence"], get_args(RoundKind)),
        "judges": _names("--judges", flags["judges"], get_args(JudgeKind)),
        "cycles": flags["cycles"],
        "claims": [argument_text("claim", claim) for claim in flags["claims"]],
        "topic": driver.text("topic", {"--topic": topic}, "--topic-file", topic_file),
    }
    match = Match.of(configured | {key: value for key, value in given.items() if value}, flags["team_size"])
    if match.claims and "fact_check" not in match.sequence:
        if flags["claims"]:
            raise click.UsageError("--claim needs a fact_check round. Add one to --sequence.")
        driver.operator.warn("The sequence has no fact_check round, so teams.claims is not used.")
    return driver.start(FORMAT, match, driver.read(flags["context_files"]), workspace_changes(flags))


def _names(flag: str, listed: str | None, valid: tuple[str, ...]) -> list[str]:
    from crossfire.config.hints import suggest

    names = [] if listed is None else [name.strip().lower().replace("-", "_") for name in listed.split(",")]
    for name in names:
        if name not in valid:
            raise click.UsageError(f"{flag} has an unknown name {name!r}. {suggest(name, valid)}")
    return names
