"""The command line. Command modules import only click until they run, so that `--help` is quick."""

import gc
import os
import sys
from importlib import import_module

import click

from crossfire import __version__, registry

# Each command, with the module that has it.
COMMANDS = {
    **dict.fromkeys([*registry.FORMATS.values(), "resume", "revise"], "run"),
    "apply": "runs",
    "bench": "run",
    **dict.fromkeys(["status", "runs", "report", "replay", "send"], "runs"),
    **dict.fromkeys(["init", "validate-config", "inspect-policy", "inspect-tools", "models", "prices"], "config"),
    "clean": "clean",
    "docs": "config",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = import_module(f"{__name__}.{COMMANDS[cmd_name]}"), cmd_name.replace("-", "_")
        command: click.Command = module.command(name) if COMMANDS[cmd_name] == "run" else getattr(module, name)
        if "_CROSSFIRE_COMPLETE" in os.environ:
            from crossfire.cli.completion import complete_values

            return complete_values(command)
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, "--version", prog_name="crossfire", message="%(prog)s %(version)s")
def crossfire() -> None:
    """Get a better answer out of many language models than out of one.

    \b
    Start with:
      crossfire run --mode write "A toast for a retiring ferry captain" --dry-run
    """


def main() -> None:
    gc.set_threshold(50_000)  # at the usual 700, a tenth of the start goes on searching fresh imports for garbage
    # httpx loads its own command line, and with it rich and pygments, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="replace")
    try:
        code = crossfire.main(prog_name="crossfire", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        code = 2
    except (Exception, KeyboardInterrupt) as error:
        from crossfire.cli.failure import report_failure

        code = report_failure(error, sys.argv[1:])
    sys.exit(code)
