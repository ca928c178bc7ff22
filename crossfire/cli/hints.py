"""What to type instead, after a slip on the command line."""

import re
from collections.abc import Sequence

import click

from crossfire.cli import COMMANDS
from crossfire.text.phrases import nearest

BARE_TASK = """A task follows a command:
  crossfire run --mode research "TASK"    (or code, edit, check, write)
  crossfire roundtable "QUESTION"
  crossfire debate --topic "DECISION\""""
_ONE_DASH = re.compile(r"-[a-z][a-z-]+")


def explained(error: click.UsageError, arguments: Sequence[str]) -> str:
    message = " ".join(error.format_message().split())
    parameters = error.ctx.command.params if error.ctx else []
    if message.startswith("No such command"):
        typed = next((word for word in arguments if word != "--"), "")
        return _for_command(typed)
    if isinstance(error, click.NoSuchOption):
        flags = {flag for parameter in parameters for flag in parameter.opts}
        for word in arguments:
            found = _ONE_DASH.match(word)
            if found and found[0].startswith(error.option_name) and f"-{found[0]}" in flags:
                return f"Write -{found[0]}, with two dashes."
    if message.startswith("Got unexpected extra argument") and error.ctx:
        if any(parameter.name == "topic" for parameter in parameters):
            return f"{message}. Give the topic with --topic."
        return f"{message}. Put text of several words in quotes."
    return message


def _for_command(word: str) -> str:
    if len(word.split()) > 1:
        return BARE_TASK
    near = nearest(word, COMMANDS)
    if near:
        return f"No such command {word!r}. Did you mean {near!r}?"
    return f"No such command {word!r}. {BARE_TASK}"
