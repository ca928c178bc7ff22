"""Prepares a roundtable, from the config's [roundtable] and the flags."""

from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from crossfire import service
from crossfire.config.settings import Settings
from crossfire.domain.errors import UsageError
from crossfire.formats.roundtable.flow import FORMAT
from crossfire.formats.roundtable.options import (
    DEFAULT_ACTORS,
    DEFAULT_LIMIT,
    MAX_ACTORS,
    MAX_LIMIT,
    RESERVED,
    ROLES,
    ActorSpec,
    RoundtableOptions,
    parse_actor,
    seat_actors,
)
from crossfire.service.inputs import Request, argument_text
from crossfire.text.phrases import suggest

UNSET: dict[str, Any] = {
    **dict.fromkeys(("clis", "single_cli", "leader", "limit", "human_in_the_loop")),
    **dict.fromkeys(("actors", "leader_model"), ()),
}


def prepare(request: Request, choose_table: Callable[[], Mapping[str, Any]] | None = None) -> service.Session:
    """`choose_table` is asked who sits, if no config says."""
    flags, warn = UNSET | dict(request.flags), request.caller.warn
    question = argument_text("question", flags["question"])
    documents = request.read(request.context_files)
    saved = saved_options(request.settings)
    request.workspace_changes()  # a bad flag is reported before anyone is asked
    flags = with_programs_seated(flags, saved, request.settings.programs)
    table = table_from(question, saved, flags, warn)
    if choose_table and not _has_saved_table(request.settings):
        table = table_from(question, {**saved, **choose_table()}, flags, warn)
    has_terminal = request.caller.consent is not None
    table = table.model_copy(update={"may_clarify": table.may_clarify and has_terminal})
    return request.start(FORMAT, table, documents)


def _has_saved_table(settings: Settings) -> bool:
    tables = [layer.file.roundtable for layer in settings.layers[:-1]]
    return any(table.actors or table.leader or table.actor for table in tables)


def saved_options(settings: Settings) -> dict[str, Any]:
    """A file that names a pool has seated that role, so the models that a weaker file saved for it do not count."""
    options = settings.options_of("roundtable")
    tables = [layer.file.roundtable for layer in settings.layers]
    leader = next(
        (table.leader for table in tables if table.leader and (table.leader.model or table.leader.names)), None
    )
    options["leader"] = {"model": leader and leader.model}
    seating = next((table for table in tables if table.actors or (table.actor and table.actor.names)), None)
    if "actors" in options and not (seating and seating.actors):
        options["actors"] = [{"role": actor["role"]} for actor in options["actors"]]
    return options


def with_programs_seated(
    flags: Mapping[str, Any], saved: Mapping[str, Any], programs: Collection[str]
) -> dict[str, Any]:
    """The flags, with --clis or --single-cli spelt out as --actors and --leader. Raises UsageError."""
    clis, single = flags["clis"], flags["single_cli"]
    if (clis is not None) + (single is not None) + bool(flags["actors"]) > 1:
        raise UsageError("Name the participants in one way: --actors, --clis or --single-cli.")
    if clis is None and single is None:
        return dict(flags)
    flag, roles = "--clis" if single is None else "--single-cli", [*ROLES, *saved.get("custom_roles", {})]
    entries = [entry.strip() for entry in (clis or single or "").split(",") if entry.strip()] or [""]
    for entry in entries if single is None else entries[:1]:
        if _program(entry) not in programs:
            raise UsageError(f"{flag}: {_program(entry)!r} is no agent program. {suggest(_program(entry), programs)}")
    if single is None:
        return {**flags, "actors": entries}
    program, _, first = entries[0].partition(":")
    parts = [part.strip().lower() for part in (first, *entries[1:]) if part.strip()]
    for part in (part for part in parts if part not in roles):
        raise UsageError(f"--single-cli has the unknown role {part!r}. {suggest(part, roles)}")
    if any(_program(leader) != program for leader in (flags["leader"] or program, *flags["leader_model"])):
        raise UsageError(f"With --single-cli the leader is {program} too. Leave the leader out, or use --actors.")
    actors = [f"{program}:{part}" for part in parts or [spec.role for spec in DEFAULT_ACTORS]]
    return {**flags, "actors": actors, "leader": flags["leader"] or (None if flags["leader_model"] else program)}


def _program(seat: str) -> str:
    return seat.strip().partition(":")[0]


def table_from(
    question: str, saved: Mapping[str, Any], flags: Mapping[str, Any], warn: Callable[[str], None]
) -> RoundtableOptions:
    """Raises UsageError."""
    custom = _checked_roles(saved.get("custom_roles", {}))
    roles = [*ROLES, *custom]
    specs = _flagged_actors(flags["actors"], roles, warn) if flags["actors"] else _saved_actors(saved, roles)
    if not 1 <= len(specs) <= MAX_ACTORS:
        origin = "--actors" if flags["actors"] else "roundtable.actors"
        raise UsageError(f"{origin} names {len(specs)} participants. A table seats from 1 to {MAX_ACTORS}.")
    limit = saved.get("limit", DEFAULT_LIMIT) if flags["limit"] is None else flags["limit"]
    if not 1 <= limit <= MAX_LIMIT:
        origin = "roundtable.limit" if flags["limit"] is None else "--limit"
        raise UsageError(f"{origin} is {limit}, but must be from 1 to {MAX_LIMIT}.")
    leader, asks = flags["leader"], flags["human_in_the_loop"]
    if leader is not None and not leader.strip():
        raise UsageError("--leader is empty.")
    return RoundtableOptions(
        question=question,
        limit=limit,
        actors=seat_actors(specs),
        custom_roles={name: text for name, text in custom.items() if name in [spec.role for spec in specs]},
        leader=leader or saved.get("leader", {}).get("model"),
        may_clarify=saved.get("human_in_the_loop", False) if asks is None else asks,
        actors_by_flag=bool(flags["actors"]),
        leader_by_flag=bool(leader),
    )


def _checked_roles(custom: Mapping[str, str]) -> Mapping[str, str]:
    for name, text in custom.items():
        if name in RESERVED:
            raise UsageError(f"roundtable.custom_roles.{name} has a name that is taken. Give the role another.")
        if not text.strip():
            raise UsageError(f"roundtable.custom_roles.{name} is empty. Say how that participant should behave.")
    return custom


def _flagged_actors(values: Sequence[str], roles: Collection[str], warn: Callable[[str], None]) -> list[ActorSpec]:
    specs = [parse_actor(written, roles) for value in values for written in value.split(",") if written.strip()]
    for model in filter(None, (spec.model for spec in specs)):
        last = model.rpartition(":")[2]
        if near := get_close_matches(last.lower(), roles, n=1, cutoff=0.8):
            warn(f"--actors: {last!r} names no role, so it is read as part of a model's id. Did you mean {near[0]!r}?")
    return specs


def _saved_actors(saved: Mapping[str, Any], roles: Collection[str]) -> Sequence[ActorSpec]:
    specs = [ActorSpec(**actor) for actor in saved["actors"]] if "actors" in saved else DEFAULT_ACTORS
    for spec in specs:
        if spec.role not in roles:
            raise UsageError(
                f"roundtable.actors has the unknown role {spec.role!r}. {suggest(spec.role, roles)}\n"
                "A role of your own goes under [roundtable.custom_roles], in a file that you trust."
            )
    return specs
