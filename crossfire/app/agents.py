"""Wires a run to the agent programs that hold its seats."""

from contextlib import suppress
from typing import TYPE_CHECKING

from crossfire.app.choices import Caller, RunSettings
from crossfire.config.settings import load_own_settings, load_settings
from crossfire.domain.errors import UsageError
from crossfire.domain.spec import RunSpec, Setup
from crossfire.store.folder import RunFolder

if TYPE_CHECKING:
    from crossfire.backends.agents import AgentBackend


def connect_agents(setup: Setup, choices: RunSettings, caller: Caller) -> "AgentBackend | None":
    """Raises UsageError if a program is missing or not logged in."""
    seats = [seat for seat in setup.seats if seat.agent]
    if not seats:
        return None
    from crossfire.backends.agents import AgentBackend

    backend = AgentBackend(_key_variables(setup, choices))
    for seat in seats:
        backend.check(seat)
    limits = {"the cap": setup.limits.max_cost is not None, "--private": setup.private}
    if outside := " and outside ".join(name for name, is_set in limits.items() if is_set):
        names = ", ".join(dict.fromkeys(seat.provider for seat in seats))
        caller.warn(f"Agent seats ({names}) use their own accounts, and are outside {outside}.")
    return backend


def lend_workspace(agents: "AgentBackend | None", folder: RunFolder, spec: RunSpec) -> None:
    """Programs get copies of the frozen workspace, never the user's folder."""
    if agents and spec.workspace and spec.workspace.root:
        from crossfire.tools.workspace.frozen import Vault

        vault = Vault(folder.path)
        agents.furnish = lambda copy: vault.fill(copy, vault.manifest(), {})


def _key_variables(setup: Setup, choices: RunSettings) -> set[str]:
    """Those of every configured endpoint, whether or not this run uses it."""
    names = {endpoint.api_key_env for endpoint in setup.endpoints.values()}
    for load in (load_own_settings, lambda: choices.settings or load_settings(choices.config)):
        with suppress(UsageError):  # a resume needs no config, so a broken one does not stop it
            settings = load()
            names |= {settings.key_variable, *(endpoint.api_key_env for endpoint in settings.endpoints.values())}
    return {name for name in names if name}
