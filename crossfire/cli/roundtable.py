"""`crossfire roundtable`."""

from typing import Any

import click

from crossfire.cli.flags import combined, context_flag, model_flags, new_run_flags, session_flags, workspace_flag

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
def command(question: str, **flags: Any) -> int:
    """Put QUESTION to a roundtable: a leader asks, the participants whom it picks answer, and it writes a synthesis.

    @path in the question attaches a file or folder. `crossfire init roundtable` saves who sits at your table.

    \b
      crossfire roundtable "What could sink this launch? @docs/plan.md"
      crossfire roundtable "Queue or cron?" --actors proposer,critic,verifier --limit 3
      crossfire roundtable "Queue or cron?" --actors ollama:qwen3:8b:proposer,x-ai/grok-4.7:critic
      crossfire roundtable "Queue or cron?" --clis codex,gemini --leader claude
    """
    from crossfire.cli.driver import Driver, argument_text
    from crossfire.cli.mentions import mentioned_paths, unescaped
    from crossfire.cli.roundtable_options import has_saved_table, saved_options, table_from, with_programs_seated
    from crossfire.cli.run import workspace_changes
    from crossfire.formats.roundtable import FORMAT

    driver = Driver(flags)
    words = unescaped(argument_text("question", question))
    documents = driver.read([*mentioned_paths(question), *flags["context_files"]])
    saved, workspace = saved_options(driver.settings), workspace_changes(flags)
    flags = with_programs_seated(flags, saved, driver.settings.programs)
    table = table_from(words, saved, flags, driver.operator.warn)  # a bad flag is reported before the wizard starts
    has_terminal = driver.operator.consent is not None
    is_decided = any(flags[name] for name in (*SEATING_FLAGS, *UNATTENDED_FLAGS)) or has_saved_table(driver.settings)
    if has_terminal and not is_decided:
        from crossfire.cli.wizard import first_table

        table = table_from(words, saved | first_table(driver.operator.warn), flags, driver.operator.warn)
    table = table.model_copy(update={"may_clarify": table.may_clarify and has_terminal})
    return driver.start(FORMAT, table, documents, workspace)
