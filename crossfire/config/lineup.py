"""From settings, catalogue and flags to the Setup of a run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from crossfire.config.catalogue import Catalogue
from crossfire.config.facts import Facts
from crossfire.config.hints import suggest
from crossfire.config.model_ids import ModelId, parse_id
from crossfire.config.roles import KINDS
from crossfire.config.seating import make_seat, wishes_for
from crossfire.config.settings import RoleSource, Settings
from crossfire.config.urls import openrouter_base_url, require_safe_for_key, service_url
from crossfire.domain.addresses import is_loopback
from crossfire.domain.agents import Agent
from crossfire.domain.errors import UsageError
from crossfire.domain.seats import EMBEDDED, OPENROUTER, PROGRAM_VENDORS, Casting, Seat
from crossfire.domain.spec import Endpoint, Limits, Setup

__all__ = [
    "Overrides",
    "build_setup",
    "key_variable",
    "openrouter_base_url",
    "require_prices",
    "service_url",
    "uses_openrouter",
]

LOCAL_MODEL = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"


@dataclass(frozen=True)
class Overrides:
    """The flags that beat the config."""

    model: str | None = None
    role_models: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    local: bool = False
    max_cost: float | None = None
    max_context_tokens: int | None = None
    private: bool = False
    search: bool | None = None


@dataclass(frozen=True)
class _Choice:
    """The models wanted for a role, each with the id as it was written."""

    models: dict[ModelId, str]
    source: RoleSource | None
    origin: str  # the flag or table that named them, for messages


def build_setup(
    settings: Settings,
    catalogue: Catalogue,
    overrides: Overrides,
    *,
    roles: Sequence[str | Casting],
    mode: str | None,
    warn: Callable[[str], None],
) -> Setup:
    warn_once = cache(warn)  # one model may sit in several roles
    roster = {
        casting.role: _pool(casting.kind, _cast(casting, settings, overrides, mode), settings, catalogue, warn_once)
        for casting in map(Casting.of, roles)
    }
    seats = [seat for pool in roster.values() for seat in pool]
    limits = _limits(settings, overrides)
    require_prices(seats, limits.max_cost)
    search = settings.value(lambda file: file.search.enabled) if overrides.search is None else overrides.search
    return Setup(
        roster=roster,
        endpoints={
            seat.provider: _endpoint(seat.provider, settings)
            for seat in seats
            if seat.provider != EMBEDDED and not seat.agent
        },
        limits=limits,
        private=overrides.private or settings.private,
        search=bool(search),
        prompt_dirs=settings.prompt_dirs,
    )


def require_prices(seats: Sequence[Seat], cap: float | None) -> None:
    unpriced = dict.fromkeys(seat.id for seat in seats if seat.price is None and not seat.agent)
    if unpriced and cap is not None:
        raise UsageError(
            f"The cap of ${cap:g} cannot be kept, since no price is known for {', '.join(unpriced)}.\n"
            "Choose models that `crossfire models` lists with a price, or run without --max-cost or limits.max_cost."
        )


def uses_openrouter(
    settings: Settings, overrides: Overrides, *, roles: Sequence[str | Casting], mode: str | None
) -> bool:
    choices = [_cast(Casting.of(role), settings, overrides, mode) for role in roles]
    return any(model.provider == OPENROUTER for choice in choices for model in choice.models)


def key_variable(settings: Settings) -> str:
    return settings.key_variable


def _cast(casting: Casting, settings: Settings, overrides: Overrides, mode: str | None) -> _Choice:
    pool = _choose(casting.kind, settings, overrides, mode)
    models = list(pool.models.items())
    if casting.model is None or (_flagged(casting.kind, overrides) and not casting.by_flag):
        turn = casting.turn % (len(models) or 1)
        return replace(pool, models=dict(models[turn:] + models[:turn]))
    home = next((x for x in settings.layers if casting.model in x.file.model_names and not casting.by_flag), None)
    origin = f"The model of {casting.role}"
    holder = _models([casting.model], home.path.parent if home else Path(), origin, settings)
    provider = next(iter(holder)).provider
    if home and home.withholds(provider):
        raise UsageError(f"{home.path} seats {casting.model}, which needs your consent.\n{home.how_to_trust}")
    # Whoever seats a model of their own has not asked for the shipped hosted ones as its spares.
    is_shipped = pool.source and pool.source.layer is settings.layers[-1] and not _flagged(casting.kind, overrides)
    spares = {} if is_shipped and provider != OPENROUTER else pool.models
    return _Choice({**holder, **spares, **holder}, pool.source, origin)


def _choose(role: str, settings: Settings, overrides: Overrides, mode: str | None) -> _Choice:
    source, stand_in = settings.role(role, mode), KINDS[role].stand_in
    if source and source.table.names:
        stand_in = None
    if flagged := _flagged(role, overrides):
        flag, names = flagged
        models = _models(names, Path(), flag, settings)
        return _Choice(models, settings.role(stand_in, mode) if stand_in else source, flag)
    if stand_in:
        return _choose(stand_in, settings, overrides, mode)
    if source is None or not source.table.names:
        if KINDS[role].optional:
            return _Choice({}, source, "")
        raise UsageError(f"{source or f'models.{KINDS[role].table}'}.names is empty. Name at least one model.")
    folder = source.layer.path.parent
    for name in source.table.names:
        # Falling back to the layer below would send text and money where the user did not ask.
        if source.layer.withholds(parse_id(name, folder).provider):
            raise UsageError(f"{source} seats {name}, which needs your consent.\n{source.layer.how_to_trust}")
    return _Choice(_models(source.table.names, folder, str(source), settings), source, str(source))


def _flagged(role: str, overrides: Overrides) -> tuple[str, Sequence[str]] | None:
    flag = Casting.of(role).flag
    if names := overrides.role_models.get(flag):
        return f"--{flag}-model", names
    if overrides.model is not None:
        return "--model", [overrides.model]
    return ("--local", [LOCAL_MODEL]) if overrides.local else None


def _models(names: Sequence[str], folder: Path, origin: str, settings: Settings) -> dict[ModelId, str]:
    providers = [OPENROUTER, EMBEDDED, *settings.endpoints]
    models: dict[ModelId, str] = {}
    for name in (name.strip() for name in names):
        model = parse_id(name, folder)
        if model.provider in PROGRAM_VENDORS and name.isprintable():
            models.setdefault(model, name)
            continue
        if not model.model or not name.isprintable() or (model.provider == OPENROUTER and "/" not in model.model):
            raise UsageError(
                f"{origin}: {name!r} is not a model id. Write vendor/model (see `crossfire models`), "
                "ollama:MODEL, local:FILE.gguf or ENDPOINT:MODEL."
            )
        if model.provider not in providers:
            for layer in settings.layers:
                if layer.withholds(model.provider):
                    raise UsageError(f"{origin}: the endpoint of {name} needs your consent.\n{layer.how_to_trust}")
            hint = suggest(model.provider, providers)
            raise UsageError(f"{origin}: {name!r} names an unknown endpoint {model.provider!r}. {hint}")
        models.setdefault(model, name)
    return models


def _pool(
    role: str, choice: _Choice, settings: Settings, catalogue: Catalogue, warn: Callable[[str], None]
) -> tuple[Seat, ...]:
    temperature = settings.value(lambda file: file.limits.temperature_default)
    seats, retired = [], []
    for model, written in choice.models.items():
        if model.provider in PROGRAM_VENDORS:
            agent = Agent.model_validate({"driver": model.provider})
            sizes = {"window": 128_000, "max_output": KINDS[role].max_output}
            seats.append(Seat.model_validate({"id": written, **model._asdict(), **sizes, "agent": agent}))
            continue
        hosted = model.provider == OPENROUTER
        facts = catalogue.find(model.model) if hosted else None
        wishes = wishes_for(model, choice.source, catalogued=facts is not None)
        if hosted and facts is None:
            match = catalogue.nearest(model.model)
            hint = f"The nearest id is {match}." if match else "See `crossfire models`."
            if catalogue.live:
                retired.append((written, hint))
                continue
            warn(f"{written} is not in the stored model list, so its price is unknown. {hint}")
        free = model.provider == EMBEDDED or (not hosted and is_loopback(settings.endpoints[model.provider].base_url))
        seats.append(
            make_seat(written, model, KINDS[role], wishes, facts or Facts(), temperature=temperature, free=free)
        )
    if retired and not seats and not KINDS[role].optional:
        names = ", ".join(written for written, _ in retired)
        raise UsageError(f"{choice.origin}: OpenRouter does not list {names}, so no {role} is left. {retired[0][1]}")
    for written, hint in retired:
        warn(f"OpenRouter does not list {written}, so it is left out. {hint}")
    return tuple(seats)


def _endpoint(provider: str, settings: Settings) -> Endpoint:
    if provider == OPENROUTER:
        return Endpoint(base_url=openrouter_base_url(), api_key_env=settings.key_variable)
    endpoint = settings.endpoints[provider]
    if endpoint.api_key_env:
        require_safe_for_key(endpoint.base_url, f"endpoints.{provider}")
    return endpoint


def _limits(settings: Settings, overrides: Overrides) -> Limits:
    given = {
        "max_cost": settings.max_cost if overrides.max_cost is None else overrides.max_cost,
        "max_context_tokens": overrides.max_context_tokens,
        "max_concurrent_requests": settings.value(lambda file: file.limits.max_concurrent_requests),
        "http_timeout": settings.value(lambda file: file.limits.http_timeout),
        "search_timeout": settings.value(lambda file: file.limits.search_timeout),
    }
    return Limits.model_validate({name: value for name, value in given.items() if value is not None})
