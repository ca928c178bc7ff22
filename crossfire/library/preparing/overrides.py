"""From a command's flags to what they lay over the config."""

from collections.abc import Mapping
from typing import Any

from crossfire.config.choosing import Overrides
from crossfire.config.programs import Presets
from crossfire.domain.agents import Preset
from crossfire.domain.errors import UsageError
from crossfire.domain.seats import PROGRAM_VENDORS


def overrides_from(flags: Mapping[str, Any]) -> Overrides:
    models = _ending_in("_model", flags)
    program_models = {name: models.pop(name).strip() for name in PROGRAM_VENDORS if name in models}
    for name in (name for name, model in program_models.items() if not model):
        raise UsageError(f"--{name}-model is empty.")
    turns: dict[str, dict[int, Preset]] = {}
    for role, number, preset in flags.get("turn_presets", ()):
        turns.setdefault(role, {})[number] = preset
    return Overrides(
        model=flags.get("model"),
        role_models=models,
        local=flags.get("local", False),
        max_cost=flags.get("max_cost"),
        max_context_tokens=flags.get("max_context_tokens"),
        private=flags.get("private", False),
        search=flags.get("search"),
        presets=Presets(flags.get("preset"), _ending_in("_preset", flags), turns),
        program_models=program_models,
    )


def _ending_in(suffix: str, flags: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in flags.items() if value not in (None, (), [])}
    return {name.removesuffix(suffix): value for name, value in given.items() if name.endswith(suffix)}
