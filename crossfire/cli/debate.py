"""`crossfire debate`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from crossfire.cli.flags import combined, context_flag, model_flags, new_run_flags, session_flags, workspace_flag
from crossfire.cli.preset_flags import debate_preset_flags
from crossfire.cli.run import workspace_changes

if TYPE_CHECKING:
    from crossfire.formats.debate.motion import Motion

ROLES = ("proposer", "challenger", "judge")
NUMBERS = ("max_rounds", "judge_every_n_rounds", "convergence_threshold")
FAMILY = click.Choice(("auto", "general", "code"), case_sensitive=False)

template_flags = combined(
    click.option("--template", type=FAMILY, help="The family of prompts. Default: auto, which asks a model."),
    *(click.option(f"--{role}-template", type=FAMILY, help=f"The {role}'s family of prompts.") for role in ROLES),
)


@click.command("debate", short_help="A proposer against a challenger, ending in an action plan.")
@click.option("--topic", metavar="TEXT", help="The decision to debate.")
@click.option("--topic-file", metavar="FILE", help="Read the topic from a file.")
@context_flag
@workspace_flag
@click.option("--max-rounds", type=click.IntRange(1, 100), metavar="N", help="Rounds, at most. Default: 10.")
@click.option(
    "--judge-every-n-rounds",
    type=click.IntRange(min=1),
    metavar="N",
    help="The judge scores every Nth round, and the last. Below --max-rounds. Default: 3.",
)
@click.option(
    "--convergence-threshold",
    type=click.FloatRange(0, 1),
    metavar="X",
    help="The distance between the stances below which the sides have converged. Default: 0.3.",
)
@click.option("--no-judge", is_flag=True, help="Seat no judge. The proposer's model writes the plan.")
@template_flags
@model_flags(ROLES)
@debate_preset_flags
@new_run_flags
@session_flags
def command(topic: str | None, topic_file: str | None, **flags: Any) -> int:
    """Stress-test a decision: one model proposes, another challenges, a third judges and writes an action plan.

    The plan goes to stdout. The run folder has it and the transcript, in Markdown and HTML.

    \b
      crossfire debate --topic "Should we adopt microservices?" --max-rounds 5
      crossfire debate --topic-file proposal.md --workspace . --template code --max-cost 2
    """
    from crossfire.cli.driver import Driver
    from crossfire.formats.debate import FORMAT

    driver = Driver(flags)
    words = driver.text("topic", {"--topic": topic}, "--topic-file", topic_file)
    motion = motion_of(words, flags, driver.settings.options_of("debate"))
    return driver.start(FORMAT, motion, driver.read(flags["context_files"]), workspace_changes(flags))


def motion_of(topic: str, flags: Mapping[str, Any], config: Mapping[str, Any]) -> "Motion":
    """Any flag beats the config, and in each a role's own setting beats the one for all. Raises UsageError."""
    from pydantic import ValidationError

    from crossfire.domain.errors import UsageError
    from crossfire.formats.debate.motion import Motion

    for name in ("judge_every_n_rounds", "judge_model", "judge_template"):
        if flags["no_judge"] and flags[name]:
            raise UsageError(f"{_flag(name)} needs a judge. Leave out that flag or --no-judge.")
    numbers = {name: config[name] for name in NUMBERS if name in config}
    numbers |= {name: flags[name] for name in NUMBERS if flags[name] is not None}
    templates: dict[str, Any] = {}
    prompts = {}
    for role in ROLES:
        own = config.get(role, {})
        wishes = (flags[f"{role}_template"], flags["template"], own.get("template"), config.get("template"))
        templates[role] = next(filter(None, wishes), "auto")
        if prompt := own.get("system_prompt", "").strip():
            prompts[role] = prompt
    try:
        motion = Motion(
            topic=topic, judge=not flags["no_judge"], templates=templates, system_prompts=prompts, **numbers
        )
    except ValidationError as error:
        name, problem = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"].removeprefix("Input ")
        source = _flag(name) if flags.get(name) is not None else f"debate.{name} in the config"
        raise UsageError(f"{source} {problem}.") from None
    if (every := flags["judge_every_n_rounds"]) and every >= motion.max_rounds:
        raise UsageError(f"--judge-every-n-rounds ({every}) must be less than --max-rounds ({motion.max_rounds}).")
    return motion


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
