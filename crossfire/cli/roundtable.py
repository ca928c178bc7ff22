"""`crossfire roundtable`."""

from typing import TYPE_CHECKING, Any

import click

from crossfire.cli.flags import combined, context_flag, model_flags, new_run_flags, session_flags, workspace_flag

if TYPE_CHECKING:
    from crossfire.service import Session
    from crossfire.service.inputs import Request

SEATING_FLAGS = ("actors", "clis", "single_cli", "leader", "model", "local", "actor_model", "leader_model")
UNATTENDED_FLAGS = ("as_json", "verbose", "dry_run")

program_flags = combined(
    click.option(
        "--clis", metavar="PROGRAM,...", help="Seat these agent programs as peers: claude,codex,gemini,cursor."
    ),
    click.option("--single-cli", metavar="PROGRAM:ROLE,...", help="One agent program in all these roles, and leading."),
    *(
        click.option(f"--{program}-model", metavar="MODEL", help=f"The model of the {program} seats.")
        for program in ("claude", "codex", "gemini", "cursor")
    ),
)


@click.command("roundtable", short_help="A leader questions a table of peers, and writes one answer.")
@click.argument("question")
@click.option(
    "--actors",
    metavar="SEAT[:ROLE],...",
    multiple=True,
    help="The participants. Roles: peer, proposer, critic, verifier, contrarian, pragmatist, or your own.",
)
@click.option("--leader", metavar="SEAT", help="The model that asks the questions and writes the synthesis.")
@program_flags
@click.option("--limit", type=int, metavar="N", help="The most questions that the leader may ask. Default: 5.")
@click.option("--human-in-the-loop", type=bool, metavar="true|false", help="Let the leader ask you one question.")
@context_flag
@workspace_flag
@model_flags(("leader", "actor"))
@new_run_flags
@session_flags
def command(**flags: Any) -> int:
    """Put QUESTION to a roundtable: a leader asks, the participants whom it picks answer, and it writes a synthesis.

    @path in the question attaches a file or folder. `crossfire init roundtable` saves who sits at your table.

    \b
      crossfire roundtable "What could sink this launch? @docs/plan.md"
      crossfire roundtable "Queue or cron?" --actors proposer,critic,verifier --limit 3
      crossfire roundtable "Queue or cron?" --actors ollama:qwen3:8b:proposer,x-ai/grok-4.7:critic
      crossfire roundtable "Queue or cron?" --clis codex,gemini --leader claude
    """
    from crossfire.cli.driver import Driver

    return Driver(flags).carry_out(_prepare)


def _prepare(request: "Request") -> "Session":
    """Adds what only a command has: the @ of a question, and the wizard."""
    from crossfire.cli.mentions import mentioned_paths, unescaped
    from crossfire.library.preparing.roundtable import prepare
    from crossfire.service.inputs import Request

    def ask_who_sits() -> dict[str, Any]:
        from crossfire.cli.wizard import first_table

        return first_table(caller.warn)

    flags, caller = request.flags, request.caller
    files = [*mentioned_paths(flags["question"]), *request.context_files]
    attached = Request({**flags, "question": unescaped(flags["question"]), "context_files": files}, caller)
    is_decided = any(flags[name] for name in (*SEATING_FLAGS, *UNATTENDED_FLAGS))
    return prepare(attached, ask_who_sits if caller.consent and not is_decided else None)
