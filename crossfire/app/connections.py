"""The backends and the search that a setup calls for, each with its own key."""

import os
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from crossfire.app.agents import connect_agents
from crossfire.app.choices import Caller, RunSettings
from crossfire.backends.chat import ChatBackend
from crossfire.backends.payloads import endpoint_payload, openrouter_payload
from crossfire.backends.simulated import SimulatedBackend
from crossfire.backends.switchboard import Router
from crossfire.config.schema import service_url
from crossfire.domain.errors import UsageError
from crossfire.domain.ports import Backend, Search
from crossfire.domain.seats import EMBEDDED, OPENROUTER
from crossfire.domain.spec import Setup
from crossfire.tools import search as tavily

if TYPE_CHECKING:
    from crossfire.backends.agents import AgentBackend


@dataclass(frozen=True)
class Connections:
    setup: Setup  # with the windows that embedded models turned out to have
    backend: Backend
    search: Search | None
    agents: "AgentBackend | None" = None  # also behind `backend`


def connect(setup: Setup, choices: RunSettings, caller: Caller) -> Connections:
    """Checks every key and agent program, and then fetches any embedded model. Raises UsageError."""
    if choices.dry_run:
        return Connections(setup, SimulatedBackend(), None)
    backends: dict[str, Backend] = {}
    for name, endpoint in setup.endpoints.items():
        variable = endpoint.api_key_env
        if name == OPENROUTER:
            payload = partial(openrouter_payload, private=setup.private, session=f"crossfire-{os.urandom(8).hex()}")
            backends[name] = ChatBackend(endpoint, openrouter_key(variable or ""), payload)
        else:
            key = variable and _key(variable, f"The endpoint {name} needs its key there.")
            backends[name] = ChatBackend(endpoint, key, endpoint_payload)
    search = None
    if setup.search:
        key = _key(tavily.KEY_VARIABLE, "Search needs a Tavily key: set it, or add --no-search.")
        search = tavily.TavilySearch(key, service_url("TAVILY_BASE_URL", tavily.BASE_URL), setup.limits.search_timeout)
    if agents := connect_agents(setup, choices, caller):
        backends |= {seat.provider: agents for seat in setup.seats if seat.agent}
    if any(seat.provider == EMBEDDED for seat in setup.seats):
        from crossfire.backends.embedded import EmbeddedBackend

        backends[EMBEDDED] = embedded = EmbeddedBackend(caller.say)
        roster = {
            role: tuple(embedded.prepare(seat) if seat.provider == EMBEDDED else seat for seat in pool)
            for role, pool in setup.roster.items()
        }
        setup = setup.model_copy(update={"roster": roster})
    return Connections(setup, Router(backends), search, agents)


def openrouter_key(variable: str) -> str:
    return _key(
        variable,
        "Set it to a key from https://openrouter.ai/keys,\n"
        "or add --local to run a small model on this machine, or --dry-run to see the plan and its cost.",
    )


def _key(variable: str, remedy: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise UsageError(f"{variable} is not set. {remedy}")
    if not key.isascii() or not key.isprintable() or " " in key:
        raise UsageError(f"{variable} holds characters that no key has. Copy the key again.")
    return key
