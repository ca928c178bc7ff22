"""Fills a run's seats from the config, the flags and the provider's list of models."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from crossfire.app.choices import Caller, RunSettings
from crossfire.app.connections import openrouter_key
from crossfire.backends.listing import fetch_models
from crossfire.config.catalogue import Catalogue, load_catalogue
from crossfire.config.schema import openrouter_base_url
from crossfire.config.seats import build_setup, uses_openrouter
from crossfire.config.settings import Settings, load_settings
from crossfire.domain.errors import CrossfireError
from crossfire.domain.seats import RoleSpec
from crossfire.domain.spec import Setup


@dataclass(frozen=True)
class Seating:
    setup: Setup
    catalogue: Catalogue
    retired: tuple[str, ...]  # a message for each model that was left out


def fill_seats(choices: RunSettings, caller: Caller, roles: Sequence[str | RoleSpec], mode: str | None) -> Seating:
    settings = choices.settings or load_settings(choices.config, consent=caller.consent)
    _pass_on_warnings(settings, caller)
    catalogue = None
    if not choices.dry_run and uses_openrouter(settings, choices.overrides, roles=roles, mode=mode):
        openrouter_key(settings.key_variable)  # a missing key is reported before any request
        catalogue = _live_catalogue(caller)
    catalogue = catalogue or load_catalogue(settings)
    _pass_on_warnings(settings, caller)
    warnings: list[str] = []
    setup = build_setup(settings, catalogue, choices.overrides, roles=roles, mode=mode, warn=warnings.append)
    for warning in warnings:
        caller.warn(warning)
    if setup.private and setup.search:
        caller.warn("Searches go to Tavily, which --private does not cover. Add --no-search to keep them back.")
    setup = setup.model_copy(update={"hedge": choices.hedge})
    return Seating(setup, catalogue, tuple(warnings) if catalogue.live else ())


def _live_catalogue(caller: Caller) -> Catalogue | None:
    url = openrouter_base_url()
    try:
        return Catalogue.from_listing(asyncio.run(fetch_models(url)))
    except CrossfireError as error:
        caller.warn(f"{error} Using the stored prices.")
        return None


def _pass_on_warnings(settings: Settings, caller: Caller) -> None:
    while settings.warnings:
        caller.warn(settings.warnings.pop(0))
