"""Prepares a debate."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from crossfire import service
from crossfire.domain.errors import UsageError
from crossfire.formats.debate.flow import FORMAT
from crossfire.formats.debate.options import DebateOptions
from crossfire.service.inputs import Request

ROLES = ("proposer", "challenger", "judge")
NUMBERS = ("max_rounds", "judge_every_n_rounds", "convergence_threshold")


def prepare(request: Request) -> service.Session:
    flags = request.flags
    words = request.text("topic", {"--topic": flags["topic"]}, "--topic-file", flags["topic_file"])
    motion = motion_of(words, flags, request.settings.options_of("debate"))
    return request.start(FORMAT, motion, request.read(request.context_files))


def motion_of(topic: str, flags: Mapping[str, Any], config: Mapping[str, Any]) -> DebateOptions:
    """Any flag beats the config, and in each a role's own setting beats the one for all. Raises UsageError."""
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
        motion = DebateOptions(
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
