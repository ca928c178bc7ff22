"""The file that `crossfire init` writes: the seats in force now, with the other keys as comments."""

from typing import Any

import tomli_w

from crossfire.config.roles import MODES, ROLES
from crossfire.config.settings import Settings

_HEADER = """\
# Crossfire's settings for this folder and those below it. What is left out, or left as a comment, comes from
# your user config or the shipped defaults. `crossfire validate-config` shows the outcome.
#
# A model is vendor/model on OpenRouter (see `crossfire models`), ollama:MODEL, local:FILE.gguf or ENDPOINT:MODEL.
# A role also takes context_window, max_output_tokens, temperature and reasoning_effort.
"""

_ROLE_NOTES = {
    "enricher": "Expands the instruction into a brief. An empty list skips that step.",
    "generator": "The first --num-generators write the drafts; the rest are spares, in order.",
    "reviewer": "Best from other vendors than the generators. They also judge, unless there is a [models.judge].",
    "synthesizer": "Merges drafts and findings into the result. Several take turns.",
}


def starter_config(settings: Settings) -> str:
    sections = [
        _HEADER,
        _section("Use only hosts that keep no prompts.", {"private": True}, active=False),
        *(
            _section(note, {"models": {ROLES[role].table: source.table.model_dump(exclude_unset=True)}}, active=True)
            for role, note in _ROLE_NOTES.items()
            if (source := settings.role(role, None))
        ),
        _section(
            f"A mode ({', '.join(MODES)}) may have seats of its own.",
            {"modes": {"code": {"generators": {"names": ["ollama:qwen3-coder"], "context_window": 32_768}}}},
            active=False,
        ),
        _section("The most that one run may spend, in USD.", {"limits": {"max_cost": 2.0}}, active=False),
        _section("Let models search the web. Needs TAVILY_API_KEY.", {"search": {"enabled": True}}, active=False),
        _section(
            "Any OpenAI-compatible server; seat its models as lab:MODEL. Crossfire asks once before it uses one.",
            {"endpoints": {"lab": {"base_url": "http://127.0.0.1:8080/v1", "api_key_env": "LAB_API_KEY"}}},
            active=False,
        ),
    ]
    return "\n".join(sections)


def _section(note: str, values: dict[str, Any], *, active: bool) -> str:
    lines = tomli_w.dumps(values).removesuffix("\n").split("\n")
    return "".join([f"# {note}\n", *(f"{line}\n" if active else f"# {line}\n" for line in lines)])
