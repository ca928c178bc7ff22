"""From settings, catalogue and flags to the Setup of a run."""

from collections.abc import Callable, Sequence
from functools import cache

from crossfire.config.catalogue import Catalogue
from crossfire.config.choosing import LOCAL_MODEL, Choice, Chooser
from crossfire.config.equipment import program_settings_for
from crossfire.config.facts import Facts
from crossfire.config.overrides import Overrides
from crossfire.config.roles import KINDS
from crossfire.config.seating import make_agent_seat, make_seat, seat_settings_for
from crossfire.config.settings import Settings
from crossfire.config.urls import openrouter_base_url, require_safe_for_key, service_url
from crossfire.domain.errors import UsageError
from crossfire.domain.seats import EMBEDDED, OPENROUTER, RoleSpec, Seat
from crossfire.domain.spec import Endpoint, Limits, Setup, is_loopback

__all__ = [
    "LOCAL_MODEL",
    "Overrides",
    "build_setup",
    "key_variable",
    "openrouter_base_url",
    "require_prices",
    "service_url",
    "uses_openrouter",
]


def build_setup(
    settings: Settings,
    catalogue: Catalogue,
    overrides: Overrides,
    *,
    roles: Sequence[str | RoleSpec],
    mode: str | None,
    warn: Callable[[str], None],
) -> Setup:
    warn_once = cache(warn)  # one model may sit in several roles
    chooser = Chooser(settings, overrides, mode)
    roster = {
        role_spec.role: _pool(role_spec, choice, chooser, catalogue, warn_once)
        for role_spec, choice in chooser.choose(roles).items()
    }
    seats = [seat for pool in roster.values() for seat in pool]
    limits = _limits(settings, overrides)
    require_prices(seats, limits.max_cost)
    search = settings.value(lambda file: file.search.enabled) if overrides.search is None else overrides.search
    servers = [seat.provider for seat in seats if seat.provider != EMBEDDED and not seat.agent]
    return Setup(
        roster=roster,
        endpoints={provider: _endpoint(provider, settings) for provider in servers},
        limits=limits,
        private=overrides.private or settings.private,
        search=bool(search),
        prompt_dirs=settings.prompt_dirs,
    )


def require_prices(seats: Sequence[Seat], cap: float | None) -> None:
    """Agent programs spend from their own accounts, outside the cap."""
    unpriced = dict.fromkeys(seat.id for seat in seats if seat.price is None and not seat.agent)
    if unpriced and cap is not None:
        raise UsageError(
            f"The cap of ${cap:g} cannot be kept, since no price is known for {', '.join(unpriced)}.\n"
            "Choose models that `crossfire models` lists with a price, or run without --max-cost or limits.max_cost."
        )


def uses_openrouter(
    settings: Settings, overrides: Overrides, *, roles: Sequence[str | RoleSpec], mode: str | None
) -> bool:
    choices = Chooser(settings, overrides, mode).choose(roles).values()
    return any(model.provider == OPENROUTER for choice in choices for model in choice.models)


def key_variable(settings: Settings) -> str:
    return settings.key_variable


def _pool(
    role_spec: RoleSpec, choice: Choice, chooser: Chooser, catalogue: Catalogue, warn: Callable[[str], None]
) -> tuple[Seat, ...]:
    settings, overrides, role = chooser.settings, chooser.overrides, role_spec.kind
    program_settings, inherited = program_settings_for(role, chooser.mode, settings), overrides.inherited_programs(role)
    temperature = settings.value(lambda file: file.limits.temperature_default)
    seats, retired = [], []
    for model, written in choice.models.items():
        if kept := inherited.get(":".join(model)):
            seats.append(kept)
            continue
        if program := settings.programs.get(model.provider):
            if role in overrides.inherited:  # its consent went by the stored seat, and not by its name
                raise UsageError(f"The run stores {written} as no agent program. Seat its role with a flag.")
            wanted = seat_settings_for(model, choice.source, catalogued=True)
            seats.append(
                make_agent_seat(written, model, KINDS[role], wanted, program_settings.fit(model.provider, program))
            )
            continue
        hosted = model.provider == OPENROUTER
        facts = catalogue.find(model.model) if hosted else None
        wanted = seat_settings_for(model, choice.source, catalogued=facts is not None)
        if hosted and facts is None:
            match = catalogue.nearest(model.model)
            hint = f"The nearest id is {match}." if match else "See `crossfire models`."
            if catalogue.live:
                retired.append((written, hint))
                continue
            warn(f"{written} is not in the stored model list, so its price is unknown. {hint}")
        free = model.provider == EMBEDDED or (not hosted and is_loopback(_endpoint(model.provider, settings).base_url))
        seats.append(
            make_seat(written, model, KINDS[role], wanted, facts or Facts(), temperature=temperature, free=free)
        )
    if retired and not seats and not KINDS[role].optional:
        names = ", ".join(written for written, _ in retired)
        raise UsageError(f"{choice.origin}: OpenRouter does not list {names}, so no {role} is left. {retired[0][1]}")
    for written, hint in retired:
        warn(f"OpenRouter does not list {written}, so it is left out. {hint}")
    return overrides.presets.apply(tuple(seats), role_spec, program_settings.preset_source)


def _endpoint(provider: str, settings: Settings) -> Endpoint:
    if provider == OPENROUTER:
        return Endpoint(base_url=openrouter_base_url(), api_key_env=settings.key_variable)
    if (endpoint := settings.endpoints.get(provider)) is None:
        raise UsageError(f"The config has no endpoint {provider!r}.")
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
