"""What the config gives the agent programs of one role: a preset, MCP servers and further options."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from crossfire.config.hints import printable, suggest
from crossfire.config.settings import RoleSource, Settings
from crossfire.domain.agents import Agent, McpServer
from crossfire.domain.errors import UsageError


@dataclass(frozen=True)
class ProgramSettings:
    preset_source: RoleSource | None
    servers: Mapping[str, McpServer]
    options: Mapping[str, list[str]]  # by program

    def fit(self, name: str, program: Agent) -> Agent:
        return program.model_copy(
            update={"mcp_servers": dict(self.servers), "options": tuple(self.options.get(name, ()))}
        )


def program_settings_for(kind: str, mode: str | None, settings: Settings) -> ProgramSettings:
    """Each key comes from the strongest table that has it. Raises UsageError."""
    sources = list(_in_force(kind, mode, settings))
    trusted = [source for source in sources if source.layer.trusted]
    preset = next((x for x in sources if x.table.preset and (x.layer.trusted or x.table.preset != "dangerous")), None)
    return ProgramSettings(
        preset,
        _servers(next((x for x in trusted if x.table.mcp_servers is not None), None), settings),
        _options(next((x for x in trusted if x.table.program_options is not None), None), settings),
    )


def _in_force(kind: str, mode: str | None, settings: Settings) -> Iterator[RoleSource]:
    """What a table grants its own seats does not pass to those that a stronger table puts in their place."""
    is_seated = False
    for source in settings.tables(kind, mode):
        if not (is_seated and source.table.names):
            yield source
        is_seated = is_seated or bool(source.table.names)


def _servers(source: RoleSource | None, settings: Settings) -> dict[str, McpServer]:
    known, names = settings.mcp_servers, (source and source.table.mcp_servers) or []
    for name in names:
        if name not in known:
            waiting = next((layer for layer in settings.layers if name in layer.file.mcp_servers), None)
            hint = waiting.how_to_trust if waiting else suggest(name, known) if known else ""
            problem = "needs your consent" if waiting else f"has no [mcp_servers.{name}] table"
            raise UsageError(printable(f"{source}.mcp_servers names {name!r}, which {problem}. {hint}".strip()))
    return {name: known[name] for name in names}


def _options(source: RoleSource | None, settings: Settings) -> Mapping[str, list[str]]:
    options = (source and source.table.program_options) or {}
    for name in options:
        if name not in settings.programs:
            hint = suggest(name, settings.programs)
            raise UsageError(f"{source}.program_options has {name!r}, which is no agent program. {hint}")
    return options
