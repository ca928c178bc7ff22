"""What users agreed to under 0.1.0 stays agreed to.

A mark is a hash of the very words, so the sentences here are never edited: a change would ask everyone again.
"""

import json
import os
import pty

import pytest

from tests.released.marks import config_mark, marks_of, put_marks, run_marks
from tests.support.command import KEY
from tests.support.projects import block, write
from tests.support.server import Reply
from tests.support.stand_ins import StandIns

CONFIG = """
prompts_dir = "prompts"
openrouter.api_key_env = "OTHER_KEY"
endpoints.open.base_url = "{url}/open/v1"
endpoints.box = {{ base_url = "{url}/box/v1", api_key_env = "BOX_KEY" }}
programs.helper.command = ["replayed-claude-acp", "two words"]
mcp_servers.notes = {{ command = "serve-notes", args = ["--read", "my notes"], env = ["NOTES_A", "NOTES_B"] }}
mcp_servers.clock.command = "serve-time"
debate.proposer = {{ names = ["local:tiny.gguf"], system_prompt = "Don't yield." }}
roundtable.custom_roles.pilot = "Mind the rocks."
models.reviewers.names = ["elm/critic"]
models.synthesizer.names = ["hazel/editor"]

[models.generators]
names = ["birch/writer", "box:large", "open:small", "claude:opus", "helper:any"]
context_window = 100000
preset = "dangerous"
mcp_servers = ["notes", "clock"]
program_options.claude = ["--effort", "very high"]
"""
CONFIG_ASKS = (
    "send prompts and the key in BOX_KEY to {url}/box/v1 (endpoints.box)",
    "send prompts to {url}/open/v1 (endpoints.open)",
    "send OTHER_KEY to OpenRouter as the key (openrouter.api_key_env)",
    "replace the prompts with those in {folder}/prompts (prompts_dir)",
    "use the prompt 'Mind the rocks.' (roundtable.custom_roles.pilot)",
    'use the prompt "Don\'t yield." (debate.proposer.system_prompt)',
    "load the model local:{folder}/tiny.gguf",
    "seat the program claude",
    "seat the program helper",
    "run `replayed-claude-acp 'two words'` as helper (programs.helper)",
    "run `serve-notes --read 'my notes'` as the MCP server notes, given NOTES_A, NOTES_B",
    "run `serve-time` as the MCP server clock",
    "let a program run anything without asking (models.generators.preset)",
    "attach the MCP servers notes, clock (models.generators.mcp_servers)",
    "pass `--effort 'very high'` to claude (models.generators.program_options)",
)
RUN_ASKS = (
    "send prompts and the key in BOX_KEY to {url}/box/v1",
    "send prompts to {url}/open/v1",
    "send OTHER_KEY to OpenRouter as the key",
    "let the generator's program run anything without asking (the dangerous preset)",
    "use the prompts in {folder}/prompts",
    "seat the program claude",
    "seat the program helper",
    "run `replayed-claude-acp 'two words'` as helper",
    "pass `--effort 'very high'` to claude",
    "run `serve-notes --read 'my notes'` as the MCP server notes, given NOTES_A, NOTES_B",
    "run `serve-time` as the MCP server clock",
    "use {folder}/project as its workspace",
    "run `true`, given NOTES_A, NOTES_B, with no sandbox",
    "write {folder}/out.patch",
)


@pytest.fixture
def asking(crossfire, server, tmp_path):
    """Writes a config that asks for every kind of consent, and returns what fills in a list of sentences."""
    places = {"url": server.url, "folder": crossfire.folder}
    write(crossfire.folder, {"crossfire.toml": CONFIG.format(**places), "tiny.gguf": "", "project/a.txt": "a\n"})
    (crossfire.folder / "prompts").mkdir()
    crossfire.env |= dict.fromkeys(("OTHER_KEY", "BOX_KEY", "NOTES_A", "NOTES_B"), KEY)
    crossfire.env["PATH"] = StandIns(tmp_path / "programs").path
    return lambda sentences: [sentence.format(**places) for sentence in sentences]


def agree(crossfire, *arguments):
    """Runs the command on a terminal, and answers yes."""
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, b"y\n")
        crossfire(*arguments, stdin=terminal, stderr=terminal)
    finally:
        os.close(terminal)
        os.close(keyboard)


def test_agreeing_to_a_config_leaves_the_same_mark(crossfire, asking):
    agree(crossfire, "inspect-policy")
    assert marks_of(crossfire) == {config_mark(crossfire.folder / "crossfire.toml", asking(CONFIG_ASKS))}


def test_a_config_that_was_agreed_to_is_trusted(crossfire, asking):
    assert crossfire("validate-config").code == 2
    put_marks(crossfire, [config_mark(crossfire.folder / "crossfire.toml", asking(CONFIG_ASKS))])
    ended = crossfire("validate-config")
    assert (ended.code, "MCP server notes" in ended.out) == (0, True), ended.err


def test_starting_a_run_leaves_the_same_marks(crossfire, server, asking):
    server.answer(Reply(block("a.txt", "a\nb\n")))
    check = ("--verify", "true", "--verify-env", "NOTES_A", "--verify-env", "NOTES_B", "--no-sandbox")
    flags = ("--config", "crossfire.toml", "--workspace", "project", *check, "--output", "out.patch")
    ended = crossfire.run(*flags, "--no-enrich", reviewers=0)
    assert ended.code == 0, ended.err
    assert marks_of(crossfire) == run_marks(crossfire, asking(RUN_ASKS))


def test_agreeing_to_the_embedded_model_of_a_run_leaves_the_same_mark(crossfire):
    """Only a real model can start such a run, so the seat is written into another's journal."""
    assert crossfire.run().code == 0
    started, model = crossfire.journal()[0], str(crossfire.folder / "tiny.gguf")
    started["spec"]["setup"]["roster"]["generator"][0] |= {"id": f"local:{model}", "provider": "local", "model": model}
    write(crossfire.run_dir, {"events.jsonl": f"{json.dumps(started)}\n"})
    agree(crossfire, "resume", "run")
    assert marks_of(crossfire) == run_marks(crossfire, [f"load the model {model}"])
