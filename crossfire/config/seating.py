"""One model in one role: from what the config wrote and the catalogue knows to a Seat."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from crossfire.config.facts import Facts
from crossfire.config.hints import suggest
from crossfire.config.model_ids import OLLAMA, ModelId, parse_id
from crossfire.config.roles import Role
from crossfire.config.settings import RoleSource
from crossfire.domain.agents import Agent
from crossfire.domain.errors import UsageError
from crossfire.domain.seats import EMBEDDED, FREE, OPENROUTER, Seat

# Ollama cuts a longer prompt without a word unless it was started with a larger window.
SMALL_WINDOWS = {OLLAMA: 4_096, EMBEDDED: 8_192}
EMBEDDED_MAX_OUTPUT = 1_024
EMBEDDED_OUTPUT_CEILING = 2_048  # a small model that is still writing by then is going in circles
MAX_OUTPUT_SHARE = 0.8
AGENT_WINDOW = 128_000  # short of the models' own, since a program adds its instructions and its tools' output

T = TypeVar("T")


@dataclass(frozen=True)
class SeatSettings:
    """What the config says about one seat."""

    window: int | None = None
    max_output: int | None = None
    temperature: float | None = None
    effort: str | None = None


def seat_settings_for(model: ModelId, source: RoleSource | None, *, catalogued: bool) -> SeatSettings:
    if source is None:
        return SeatSettings()
    table = source.table
    listed = [parse_id(name, source.layer.path.parent) for name in table.names]
    shared = SeatSettings(table.context_window, table.max_output_tokens, table.temperature, table.reasoning_effort)
    if model not in listed:
        return _inherited(shared, model, listed, catalogued=catalogued)

    def own(key: str, by_model: Mapping[str, T], default: T | None) -> T | None:
        values = {parse_id(name, source.layer.path.parent): value for name, value in by_model.items()}
        for name in by_model:
            if parse_id(name, source.layer.path.parent) not in listed:
                raise UsageError(f"{source}.{key} has {name!r}, which is not in names. {suggest(name, table.names)}")
        return values.get(model, default)

    wanted = SeatSettings(
        own("context_windows", table.context_windows, shared.window),
        own("max_output_tokens_by_model", table.max_output_tokens_by_model, shared.max_output),
        own("temperature_by_model", table.temperature_by_model, shared.temperature),
        own("reasoning_effort_by_model", table.reasoning_effort_by_model, shared.effort),
    )
    if wanted.window and wanted.max_output and wanted.max_output >= MAX_OUTPUT_SHARE * wanted.window:
        raise UsageError(
            f"{source}.max_output_tokens is {wanted.max_output} for {model.model}, "
            f"but must be below {MAX_OUTPUT_SHARE:.0%} of its context_window of {wanted.window}."
        )
    return wanted


def _inherited(shared: SeatSettings, model: ModelId, listed: list[ModelId], *, catalogued: bool) -> SeatSettings:
    """What a model given by flag keeps of a table that was written for others."""
    same_server = any(other.provider == model.provider for other in listed)
    if catalogued or (model.provider in SMALL_WINDOWS and not same_server):
        shared = replace(shared, window=None, max_output=None)
    if model.provider != OPENROUTER:  # other servers reject an effort for a model that does not reason
        shared = replace(shared, effort=None)
    return shared


def make_seat(
    written: str,
    model: ModelId,
    role: Role,
    wanted: SeatSettings,
    facts: Facts,
    *,
    temperature: float | None,
    free: bool,
) -> Seat:
    """`temperature` is limits.temperature_default; `free` is for a model that runs on this machine."""
    embedded = model.provider == EMBEDDED
    known_windows = [window for window in (wanted.window, facts.window) if window]
    window = min(known_windows, default=SMALL_WINDOWS.get(model.provider, role.window))
    ceiling = max(EMBEDDED_OUTPUT_CEILING, wanted.max_output or 0) if embedded else facts.output_ceiling

    max_output = wanted.max_output or (EMBEDDED_MAX_OUTPUT if embedded else role.max_output)
    if not wanted.max_output or max_output >= MAX_OUTPUT_SHARE * window:
        max_output = min(max_output, max(1, window // 2))

    temperatures = (wanted.temperature, temperature, role.embedded_temperature if embedded else role.temperature)
    effort = None if embedded else _effort(wanted.effort, facts)
    return Seat(
        id=written,
        provider=model.provider,
        model=model.model,
        window=window,
        max_output=min(max_output, ceiling or max_output),
        output_ceiling=ceiling,
        temperature=None if facts.temperature is False else next(t for t in temperatures if t is not None),
        reasoning_effort=effort,
        reasons=effort != "none" and bool(effort or facts.reasons),
        structured=model.provider != OPENROUTER or bool(facts.structured),
        price=FREE if free else facts.price,
    )


def make_agent_seat(written: str, model: ModelId, role: Role, wanted: SeatSettings, agent: Agent) -> Seat:
    role, facts = replace(role, window=AGENT_WINDOW), Facts(temperature=False)
    seat = make_seat(written, model, role, wanted, facts, temperature=None, free=False)
    return seat.model_copy(update={"structured": False, "agent": agent})


def _effort(wanted: str | None, facts: Facts) -> str | None:
    if facts.reasons is False:
        return None
    if wanted == "none" and facts.reasons and facts.must_reason is not False:
        return "minimal"  # OpenRouter moves this to the model's lowest level, where "none" would be an error
    return wanted
