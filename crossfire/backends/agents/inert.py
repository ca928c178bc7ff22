"""Keeps a prompt from being read as anything but text. Prompts quote models and files, which may hold anything."""

import re
from collections.abc import Collection

JOINER = "\u2060"  # invisible, and no white space
MENTION = re.compile(r"(?<!\w)@(?=\S)")
COMMAND = re.compile(r"(?<!\S)/(?=[\w:-]+(?!\S))")
SKILL_LINK = r"(?<=\[)\$(?=[\w:-]+\]\s*\()"
ADDED = re.compile(f"{JOINER}(?=[@/])|(?<=[@$]){JOINER}")


def prompt_text(system: str, message: str) -> str:
    """The system text goes on stdin with the rest. Programs take a leading /, $ or ! for a command."""
    text = f"{system}\n\n{message}" if system else message
    return f"Message:\n{text}" if text.lstrip().startswith(("/", "$", "!")) else text


def escape_mentions(text: str) -> str:
    """For a program with no known switch that stops it from expanding @path and /command."""
    return COMMAND.sub(f"{JOINER}/", MENTION.sub(f"{JOINER}@{JOINER}", text))


def escape_skills(text: str, names: Collection[str]) -> str:
    """Codex attaches a skill for `$name` or `[$any](its path)`. Any other $ is left alone: code is full of them."""
    mentions = [SKILL_LINK, *(rf"\$(?={re.escape(name)})" for name in names)]
    return re.sub("|".join(mentions), f"${JOINER}", text)


def unescape(reply: str) -> str:
    """A model may copy the marks, and a decorator in its code must still be one."""
    return ADDED.sub("", reply)
