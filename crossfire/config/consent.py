"""What a config asks for that needs consent, and what this user has agreed to."""

import hashlib
import shlex
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from crossfire.config.model_ids import absolute, parse_id
from crossfire.config.schema import ConfigFile
from crossfire.domain.agents import McpServer
from crossfire.domain.files import user_config_dir
from crossfire.domain.seats import EMBEDDED
from crossfire.text.phrases import printable


def config_items(file: ConfigFile, folder: Path, usual_keys: Collection[str], programs: Collection[str]) -> list[str]:
    """Consent is tied to these words, so they hold every value that matters."""
    items = [
        f"send prompts{f' and the key in {table.api_key_env}' if table.api_key_env else ''} to {table.base_url}"
        f" (endpoints.{name})"
        for name, table in sorted(file.endpoints.items())
    ]
    if file.openrouter.api_key_env not in (None, *usual_keys):
        items.append(f"send {file.openrouter.api_key_env} to OpenRouter as the key (openrouter.api_key_env)")
    if file.prompts_dir:
        items.append(f"replace the prompts with those in {absolute(file.prompts_dir, folder)} (prompts_dir)")
    items += [f"use the prompt {text!r} ({key})" for key, text in file.own_prompts.items()]
    seats = sorted({parse_id(name, folder) for name in file.model_names})
    items += [f"load the model local:{seat.model}" for seat in seats if seat.provider == EMBEDDED]
    items += dict.fromkeys(seating(seat.provider) for seat in seats if seat.provider in programs)
    items += [f"{running(table.command, name)} (programs.{name})" for name, table in file.programs.items()]
    items += [serving(name, table.server(folder)) for name, table in file.mcp_servers.items()]
    for key, role in file.role_tables.items():
        if role.preset == "dangerous":
            items.append(f"let a program run anything without asking ({key}.preset)")
        if role.mcp_servers:
            items.append(f"attach the MCP servers {', '.join(role.mcp_servers)} ({key}.mcp_servers)")
        for name, options in (role.program_options or {}).items():
            items.append(f"{passing(options, name)} ({key}.program_options)")
    return [printable(item) for item in items]


def seating(program: str) -> str:
    return f"seat the program {program}"


def running(command: Collection[str], program: str) -> str:
    return f"run `{shlex.join(command)}` as {program}"


def passing(options: Collection[str], program: str) -> str:
    return f"pass `{shlex.join(options)}` to {program}"


def serving(name: str, server: McpServer) -> str:
    given = f", given {', '.join(server.env)}" if server.env else ""
    return running((server.command, *server.args), f"the MCP server {name}{given}")


def remember_consent(subject: str) -> None:
    """Where nothing can be stored, the user is asked again next time."""
    with suppress(OSError, RuntimeError):
        mark = _mark(subject)
        mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        mark.touch(mode=0o600)


def is_trusted(subject: str) -> bool:
    try:
        return _mark(subject).is_file()
    except (OSError, RuntimeError):
        return False


def _mark(subject: str) -> Path:
    """One empty file a digest, so that processes never contend."""
    return user_config_dir() / "trusted" / hashlib.sha256(subject.encode(errors="surrogatepass")).hexdigest()
