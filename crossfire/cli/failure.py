"""An error that ends a command: a line or two in the form that the flags ask for, and no traceback."""

import json
import os
import sys
from collections.abc import Sequence

import click

from crossfire.cli.hints import explained
from crossfire.cli.streams import shares_one_pipe
from crossfire.domain.errors import CrossfireError, describe_error
from crossfire.views.words import harmless


def report_failure(error: Exception | KeyboardInterrupt, arguments: Sequence[str]) -> int:
    """Returns the exit code."""
    if os.environ.get("CROSSFIRE_TRACEBACK"):
        raise error
    message, code = _describe(error, arguments)
    verbose = "-v" in arguments or "--verbose" in arguments
    if verbose:
        # This and the imports below load pydantic, which a mistyped flag or an early Ctrl-C should not wait for.
        from crossfire.views.log import log_entry

        entry = log_entry("ERROR", {"event": "error", "message": message, "exit_code": code})
        click.echo(json.dumps(entry), err=True)
    else:
        click.echo(harmless(message if code == 130 else f"Error: {message}"), err=True)
    if "--json" in arguments and not (verbose and shares_one_pipe()):
        from crossfire.domain.money import Cost
        from crossfire.domain.results import Outcome

        outcome = Outcome(
            state="interrupted" if code == 130 else "failed",
            exit_code=code,
            stop_reason={2: "bad_input", 130: "interrupted"}.get(code, "error"),
            message=harmless(message),
            cost=Cost(),
            run_dir=None,
        )
        sys.stdout.write(outcome.model_dump_json() + "\n")
    return code


def _describe(error: Exception | KeyboardInterrupt, arguments: Sequence[str]) -> tuple[str, int]:
    # Python 3.11 wraps a Ctrl-C that comes while a class is being made.
    if isinstance(error, click.Abort | KeyboardInterrupt) or isinstance(error.__cause__, KeyboardInterrupt):
        return "Interrupted.", 130
    if isinstance(error, click.UsageError):
        command = error.ctx.command_path if error.ctx else "crossfire"
        return f"{explained(error, arguments)}\nSee `{command} --help`.", 2
    if isinstance(error, click.ClickException):
        return error.format_message(), error.exit_code
    code = error.exit_code if isinstance(error, CrossfireError) else 1
    return describe_error(error), code
