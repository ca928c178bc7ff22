"""What to type instead, for a slip or for a habit from another tool."""

import re
from collections.abc import Sequence

import click

from crossfire.cli import COMMANDS
from crossfire.text.phrases import nearest

MORE = "`crossfire docs coming-from` maps the rest."
OTHER_COMMANDS = {
    "start": "A debate starts with `crossfire debate --topic TEXT`.",
    "simulate": "Add --dry-run to a command, as in `crossfire teams --topic TEXT --dry-run`.",
    "inspect": "`crossfire status RUN` shows a run, and `crossfire validate-config` the config.",
    "setup": "`crossfire init roundtable` sets up your table.",
}
_SAVED = "Every step is saved as it ends. --run-dir DIR says where, and `crossfire resume DIR` goes on."
_TOPIC = "A topic goes to `crossfire teams` or `crossfire debate`; `run` takes --mode and --instruction."
_TABLE = "That is a flag of `crossfire roundtable`."
OTHER_FLAGS = {
    **dict.fromkeys(("--save-session", "--save-interval"), _SAVED),
    **dict.fromkeys(("--topic", "--topic-file"), _TOPIC),
    **dict.fromkeys(("--actors", "--clis", "--single-cli", "--leader", "--limit", "--human-in-the-loop"), _TABLE),
    **{f"--{role}": f"Seat it with --{role}-model, such as claude:." for role in ("proposer", "challenger", "judge")},
    "--history-file": "Give an earlier exchange as --context-file.",
}
BARE_TASK = """A task follows a command:
  crossfire run --mode research "TASK"    (or code, edit, check, write)
  crossfire roundtable "QUESTION"
  crossfire debate --topic "DECISION\""""


def explained(error: click.UsageError, arguments: Sequence[str]) -> str:
    message, command = " ".join(error.format_message().split()), error.ctx.command if error.ctx else None
    if message.startswith("No such command"):
        return _for_command(next((word for word in arguments if word != "--"), ""))
    if isinstance(error, click.NoSuchOption):
        flags = {flag for parameter in (command.params if command else ()) for flag in parameter.opts}
        for found in filter(None, (re.match(r"-[a-z][a-z-]+", word) for word in arguments)):
            if found[0].startswith(error.option_name) and f"-{found[0]}" in {*flags, *OTHER_FLAGS}:
                where = "" if f"-{found[0]}" in flags else f" {OTHER_FLAGS[f'-{found[0]}']}"
                return f"Write -{found[0]}, with two dashes.{where}"
        if hint := OTHER_FLAGS.get(error.option_name):
            return f"No such option '{error.option_name}'. {hint}\n{MORE}"
    if message.startswith("Got unexpected extra argument") and command:
        takes_topic = any(parameter.name == "topic" for parameter in command.params)
        return message + (". Give the topic with --topic." if takes_topic else ". Put text of several words in quotes.")
    return message


def _for_command(word: str) -> str:
    if word in OTHER_COMMANDS:
        return f"No such command {word!r}. {OTHER_COMMANDS[word]}\n{MORE}"
    if len(word.split()) > 1:
        return BARE_TASK
    near = nearest(word, COMMANDS)
    return f"No such command {word!r}. " + (f"Did you mean {near!r}?" if near else BARE_TASK)
