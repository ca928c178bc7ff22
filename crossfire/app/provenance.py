"""A run folder may come from a stranger. What it would send elsewhere, run or overwrite counts only if this user
started that run, or agrees."""

import json
from collections.abc import Iterable, Sequence

from crossfire.app.choices import Operator
from crossfire.config import trust
from crossfire.config.hints import printable
from crossfire.config.presets import Presets
from crossfire.config.settings import DEFAULT_KEY_VARIABLE
from crossfire.config.wishes import passing, running, seating, serving
from crossfire.domain.errors import UsageError
from crossfire.domain.seats import EMBEDDED, OPENROUTER, Casting, Seat
from crossfire.domain.spec import RunSpec, Setup
from crossfire.domain.trials import WorkspaceSpec


def remember(spec: RunSpec, started_at: float) -> None:
    if not spec.dry_run:
        for wish in [
            *wishes_of(spec.setup),
            *workspace_wishes(spec.workspace),
            *([_writing(spec.output)] if spec.output else []),
        ]:
            trust.remember(_subject(wish, started_at))


def vet(wishes: list[str], started_at: float, operator: Operator) -> None:
    """Raises UsageError."""
    unknown = [wish for wish in dict.fromkeys(wishes) if not trust.is_trusted(_subject(wish, started_at))]
    if not unknown:
        return
    shown = [printable(wish) for wish in unknown]
    question = "\n".join(["This run was made elsewhere, and asks to:", *(f"  - {w}" for w in shown), "Trust it?"])
    if not (operator.consent and operator.consent(question)):
        raise UsageError(
            f"This run was made elsewhere, and asks to: {'; '.join(shown)}.\n"
            "Run the command on a terminal to agree. Models and endpoints can also be replaced with --config."
        )
    for wish in unknown:
        trust.remember(_subject(wish, started_at))


def vetted_output(output: str | None, started_at: float, operator: Operator) -> str | None:
    if output is None or trust.is_trusted(_subject(_writing(output), started_at)):
        return output
    operator.warn(f"This run was made elsewhere, so {output} is not written. Name a file with --output.")
    return None


def wishes_of(setup: Setup) -> list[str]:
    wishes = []
    for name, endpoint in setup.endpoints.items():
        if name != OPENROUTER:
            key = f" and the key in {endpoint.api_key_env}" if endpoint.api_key_env else ""
            wishes.append(f"send prompts{key} to {endpoint.base_url}")
        elif endpoint.api_key_env != DEFAULT_KEY_VARIABLE:
            wishes.append(f"send {endpoint.api_key_env} to OpenRouter as the key")
    wishes += [f"load the model {seat.model}" for seat in setup.seats if seat.provider == EMBEDDED]
    wishes += [_unleashing(role) for role, pool in setup.roster.items() if any(map(_is_dangerous, pool))]
    wishes += [f"use the prompts in {folder}" for folder in setup.prompt_dirs]
    for seat in setup.seats:
        if agent := seat.agent:
            wishes.append(seating(seat.provider))
            wishes += [running(agent.command, seat.provider)] if agent.command else []
            wishes += [passing(agent.options, seat.provider)] if agent.options else []
            wishes += [serving(name, server) for name, server in agent.mcp_servers.items()]
    return list(dict.fromkeys(wishes))


def preset_wishes(presets: Presets, castings: Iterable[Casting]) -> list[str]:
    """A preset outlives a change of seats, so these stand apart from what the seats ask for."""
    return [_unleashing(casting.role) for casting in castings if presets.inherits_dangerous(casting)]


def casting_wishes(castings: Sequence[Casting], setup: Setup) -> list[str]:
    """A format's stored options can name seats too, and those are seated afresh under --config."""
    holders = [(casting.model, seat) for casting in castings for seat in setup.roster[casting.role][:1]]
    return [seating(seat.provider) for model, seat in holders if seat.agent and model and seat.id == model.strip()]


def workspace_wishes(workspace: WorkspaceSpec | None) -> list[str]:
    wishes = [using(workspace.root)] if workspace and workspace.root else []
    if workspace and workspace.verify:
        given = f", given {', '.join(workspace.verify_env)}" if workspace.verify_env else ""
        wishes.append(f"run `{workspace.verify}`{given}{'' if workspace.sandbox else ', with no sandbox'}")
    return wishes


def using(root: str) -> str:
    return f"use {root} as its workspace"


def _is_dangerous(seat: Seat) -> bool:
    return seat.agent is not None and "dangerous" in (seat.agent.preset, *seat.agent.turn_presets.values())


def _unleashing(role: str) -> str:
    return f"let the {role}'s program run anything without asking (the dangerous preset)"


def _writing(output: str) -> str:
    return f"write {output}"


def _subject(wish: str, started_at: float) -> str:
    return json.dumps(["run", started_at, wish])
