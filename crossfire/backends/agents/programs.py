"""The programs that Crossfire knows by name: where each is, and what to do if it is missing or logged out."""

import os
import shutil
from typing import NamedTuple

from crossfire.domain.agents import Agent


class Program(NamedTuple):
    title: str
    command: str
    install: str
    log_in: str
    key: str = ""  # the variable that it may take a key from


def _from_npm(package: str) -> str:
    return f"Install it with `npm install -g {package}`"


KNOWN = {
    "claude": Program(
        "Claude Code", "claude", _from_npm("@anthropic-ai/claude-code"), "Run `claude auth login`", "ANTHROPIC_API_KEY"
    ),
    "codex": Program("Codex", "codex", _from_npm("@openai/codex"), "Run `codex login`", "OPENAI_API_KEY"),
    "gemini": Program(
        "Gemini CLI", "gemini", _from_npm("@google/gemini-cli"), "Run `gemini` once to sign in", "GEMINI_API_KEY"
    ),
    "cursor": Program(
        "Cursor", "cursor-agent", "Install Cursor's command-line agent", "Run `cursor-agent login`", "CURSOR_API_KEY"
    ),
}


def installed() -> list[str]:
    """The provider names whose programs are on PATH. Nothing is run."""
    return [name for name in KNOWN if _usual(name)]


def describe(agent: Agent) -> Program:
    name = agent.command[0] if agent.command else "The ACP program"
    return KNOWN.get(agent.driver) or Program(name, name, "Install it, or correct its `command`", "Log in with it")


def locate(agent: Agent) -> tuple[str, ...] | None:
    """The command, with an absolute path: it is started in another folder."""
    path = shutil.which(agent.command[0]) if agent.command else _usual(agent.driver)
    return (os.path.abspath(path), *agent.command[1:]) if path else None  # noqa: PTH100


def _usual(driver: str) -> str | None:
    path = shutil.which(KNOWN[driver].command) if driver in KNOWN else None
    if path is None and driver == "cursor":  # its other name is one that many programs have
        generic = shutil.which("agent")
        return generic if generic and "cursor" in os.path.realpath(generic).lower() else None
    return path
