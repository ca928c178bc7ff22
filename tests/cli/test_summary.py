"""The closing words say each thing once, and name the next step."""

import shlex
from pathlib import Path

import pytest

from tests.support.server import Reply, error

FIX = "```python path=calc.py\nTWO = 2\n```"


def test_a_failure_is_quoted_once_in_the_summary_and_empty_figures_are_left_out(crossfire, server):
    server.answer(error(403, "Your input was flagged"))
    ended = crossfire.run("--no-enrich", "--model", "birch/writer")
    assert (ended.code, ended.err.count("Your input was flagged")) == (1, 2)  # as it happens, and at the end
    assert ended.err.splitlines()[-3] == "Nothing was spent."
    assert "0 rounds" not in ended.err


def test_a_failure_after_a_paid_call_still_shows_its_cost(crossfire, server):
    server.answer(error(403, "Your input was flagged"), role="generator")
    ended = crossfire.run()
    assert f"There is no result yet.\nCost: ${server.billed:.4f}" in ended.err
    assert "The generator cedar/writer failed" in ended.err.partition("Failed: ")[2]


def test_the_summary_gives_the_command_that_applies_and_status_sees_that_it_did(crossfire, server):
    (crossfire.folder / "calc.py").write_text("TWO = 3\n")
    server.answer(Reply(FIX), role="synthesizer")
    ended = crossfire.run("--workspace", ".")
    _, *arguments = shlex.split(ended.err.rpartition("To apply: ")[2])
    assert (crossfire(*arguments).code, (crossfire.folder / "calc.py").read_text()) == (0, "TWO = 2\n")
    status = crossfire("status", crossfire.run_dir).out
    assert ("Applied to the workspace: calc.py" in status, "To apply" in status) == (True, False)


def test_an_edit_that_changes_no_file_of_the_workspace_says_so(crossfire, server):
    (crossfire.folder / "essay.md").write_text("A very very long essay.\n")
    ended = crossfire.run("--mode", "edit", "--context-file", "essay.md", "--workspace", ".", "--apply")
    assert "If the text to edit is a file of the project" in server.calls_by("synthesizer")[0].prompt
    assert "The result changes no file of the workspace." in ended.err
    assert "The code was not run" not in ended.err


@pytest.mark.parametrize(
    "command",
    [("run", "--mode", "write", "A toast"), ("debate", "--topic", "Ferries"), ("teams", "--topic", "Ferries")],
)
def test_the_summary_names_a_report_that_exists(crossfire, command):
    ended = crossfire(*command, "--dry-run")
    assert Path(ended.err.partition("Report: ")[2].splitlines()[0]).is_file()
