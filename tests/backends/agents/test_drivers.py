"""What is particular to one program, and the surroundings that all are given."""

import asyncio
import json
import os
import shutil
import tomllib
from pathlib import Path

import pytest

from crossfire.backends.agents import AgentBackend, installed, policy
from crossfire.backends.agents.conversation import History
from crossfire.backends.agents.driver import escape_mentions, failure, prompt_text, unescape
from crossfire.domain.agents import McpServer
from crossfire.domain.calls import Fault, ModelCall, Trouble
from crossfire.domain.errors import UsageError
from crossfire.text.phrases import quote
from tests.support.agent_path import REAL_PROGRAMS, without_agents
from tests.support.agent_seats import Reports, seat_of
from tests.support.projects import write

SERVERS = {"demo": McpServer(command="serve", args=("--fast",), env=("DEMO_TOKEN",))}
HOSTILE = 'See @notes.txt and (@"a b.txt"), or mail a@example.org.\n/clear\n@property\n/usr/bin/env, 1 / 2'


def params(programs, method):
    return [message["params"] for message in programs.all("received") if message.get("method") == method]


def test_claude_gets_the_flags_that_are_shown_and_expands_nothing(table, programs):
    seat = seat_of("claude", mcp_servers=SERVERS, options=("--add-dir", "/data"))
    table.ask(seat, HOSTILE, system="", stable="/", preset="research")
    (start,), (message,) = programs.entries("arguments"), programs.all("received")
    shown = policy.permissions_for(seat.agent, "research").arguments
    assert tuple(start["arguments"][-len(shown) :]) == shown
    assert start["env"]["CLAUDE_CODE_DISABLE_ATTACHMENTS"] == "1"
    assert (message["client_composed"], message["message"]["content"]) == (True, f"Message:\n/{HOSTILE}")


def test_claude_is_allowed_once_and_writes_no_rule(table, programs):
    table.ask(seat_of("claude"), "DO_TOOL", Reports(True), preset="guarded")
    arguments = {"command": "touch made.txt", "description": "make a file"}
    assert programs.all("received")[-1]["response"]["response"] == {"behavior": "allow", "updatedInput": arguments}


def test_claudes_error_that_calls_itself_a_success_is_a_lost_login(table, programs):
    programs.log_out()
    with pytest.raises(Fault, match="Not logged in · Please run /login") as raised:
        table.ask(seat_of("claude"), "Your turn.")
    assert raised.value.trouble == Trouble.DEAD


@pytest.mark.parametrize("kind", ["claude", "gemini"])
def test_a_turn_cap_is_a_fault_that_is_charged(kind, table):
    with pytest.raises(Fault, match="cap on tool turns") as raised:
        table.ask(seat_of(kind), "DO_CAP", preset="research")
    assert (raised.value.trouble, raised.value.usage.completion_tokens) == (Trouble.REJECTED, 20)


def test_codex_keeps_its_process_until_the_preset_changes(table, programs):
    for preset in ("dangerous", "dangerous", "plan"):
        table.ask(seat_of("codex", mcp_servers=SERVERS), "Your turn.", preset=preset, conversation="proposer")
    assert len(programs.all("arguments")) == 2
    (started,), (resumed,) = params(programs, "thread/start"), params(programs, "thread/resume")
    assert started["config"]["mcp_servers"]["demo"] == {
        "command": "serve",
        "args": ["--fast"],
        "env_vars": ["DEMO_TOKEN"],
    }
    assert resumed["config"] == {"web_search": "disabled", "features": {"shell_tool": False}}
    sandboxes = [turn["sandboxPolicy"]["type"] for turn in params(programs, "turn/start")]
    assert sandboxes == ["dangerFullAccess", "dangerFullAccess", "readOnly"]


def test_gemini_gets_a_policy_file_its_servers_and_its_mode(table, programs, monkeypatch):
    monkeypatch.setenv("DEMO_TOKEN", "made-up")
    for preset in ("plan", "dangerous"):
        table.ask(seat_of("gemini", mcp_servers=SERVERS), "Your turn.", preset=preset, conversation="proposer")
    strict, free = programs.all("policy")
    assert (tomllib.loads(strict), free) == ({"rule": [{"toolName": "*", "decision": "deny", "priority": 900}]}, None)
    assert params(programs, "session/new")[0]["mcpServers"] == []
    assert params(programs, "session/load")[0]["mcpServers"][0]["env"] == [{"name": "DEMO_TOKEN", "value": "made-up"}]
    assert [mode["modeId"] for mode in params(programs, "session/set_mode")] == ["yolo"]


def test_an_acp_program_is_put_in_a_mode_that_asks_and_goes_on_after_a_denial(table, programs):
    reply = table.ask(seat_of("codex-acp"), "DO_TOOL", Reports(False), preset="guarded")
    assert [mode["modeId"] for mode in params(programs, "session/set_mode")] == ["read-only"]
    assert (reply.text, reply.usage.prompt_tokens) == ("Hello from the fake; prompts seen: 2.", 200)


def test_cursor_finds_its_servers_only_while_its_preset_has_them(table, programs):
    seat = seat_of("cursor", mcp_servers=SERVERS)
    table.ask(seat, "Your turn.", preset="dangerous", conversation="proposer")
    listed = json.loads(Path(programs.all("cwd")[0], ".cursor/mcp.json").read_text())
    assert listed["mcpServers"]["demo"]["env"] == {"DEMO_TOKEN": "${env:DEMO_TOKEN}"}
    table.ask(seat, "Your turn.", preset="guarded", conversation="proposer")
    assert ".cursor/mcp.json" not in programs.all("files")[1]


@pytest.mark.parametrize("kind", ["cursor", "acp"])
def test_mentions_and_commands_are_defused_where_no_switch_does_it(kind, table, programs):
    table.ask(seat_of(kind), HOSTILE)
    (prompt,) = programs.all("prompt")
    assert not any(live in prompt for live in ("@notes", '@"a', "\n/clear", " @", "\n@"))
    assert all(harmless in prompt for harmless in ("a@example.org", "\n/usr/bin/env", "1 / 2"))
    assert unescape(prompt).endswith(HOSTILE)


def test_codex_is_not_made_to_attach_a_skill(table, programs):
    text = "Use $recite or [$it](/skills/recite/SKILL.md), and echo $path for $5."
    table.ask(seat_of("codex"), text)
    (prompt,) = programs.all("prompt")
    assert [words in prompt for words in ("$recite", "$it", "echo $path for $5")] == [False, False, True]
    assert unescape(prompt).endswith(text)


@pytest.mark.parametrize(("kind", "is_sent_again"), [("claude", False), ("codex", False), ("gemini", True)])
def test_an_interrupted_prompt_is_sent_again_where_it_may_be_dropped(kind, is_sent_again, table, programs):
    reporter, argument = Reports(), "An argument from the first round."
    shown = quote("turn", argument, {})
    fields = {"conversation": "proposer", "quoted": ((shown, argument),)}
    table.cancel(seat_of(kind), f"{shown} DO_SLOW", reporter, reporter.has_text, **fields)
    for _ in range(2):
        table.ask(seat_of(kind), shown, **fields)
    sent = [("The topic." in prompt, argument in prompt) for prompt in programs.all("prompt")]
    assert sent == [(True, True), (is_sent_again, is_sent_again), (False, False)]
    assert len(set(programs.all("session"))) == 1


def test_a_message_never_begins_as_a_command():
    assert [prompt_text("", text)[0] for text in ("/init", " $x", "!ls", "plain")] == ["M", "M", "M", "p"]
    assert unescape(escape_mentions("a\u2060b @c")) == "a\u2060b @c"


def test_each_call_gets_its_own_copy_without_the_projects_agent_settings(table, programs):
    files = {"a.py": "", ".gemini/settings.json": "{}", ".mcp.json": "{}", ".env": "A=1"}
    table.backend.write_workspace = lambda folder: write(folder, files)
    for preset in ("dangerous", "dangerous", "plan"):
        table.ask(seat_of("cursor"), "DO_TOOL", preset=preset)
    assert programs.all("files") == [["a.py"], ["a.py"], []]


def test_a_conversation_ends_when_its_opening_changes_and_is_not_shared(table):
    calls = [("proposer", "One."), ("challenger", "One."), ("proposer", "One."), ("proposer", "Two.")]
    replies = [table.ask(seat_of("cursor"), "Go.", conversation=name, stable=stable) for name, stable in calls]
    assert [reply.text[-2] for reply in replies] == ["1", "1", "2", "1"]


def test_an_opponent_who_repeats_a_reply_is_still_heard():
    def request(*said):
        quoted = tuple((quote("turn", text, {"by": by}), text) for by, text in said)
        return ModelCall(seat_of("claude"), "", "", "".join(shown for shown, _ in quoted), 1, quoted=quoted)

    words = "Ferries should run at night."
    history = History(request())
    history.record(request(), f'{words}\n{{"debate_meta": {{}}}}')
    unsent_text = history.unsent_text(request(("me", words), ("you", words)))
    assert unsent_text == f'<turn by="me">\n(your earlier reply)\n</turn><turn by="you">\n{words}\n</turn>'


@pytest.mark.parametrize(
    ("said", "trouble"),
    [
        ("You've hit your usage limit.", Trouble.DEAD),
        ("Prompt is too long", Trouble.OVERFLOW),
        ("API Error: 429 rate_limit_error", Trouble.RATE_LIMIT),
        ("API Error: 529 Overloaded", Trouble.TRANSIENT),
        ("Something else", Trouble.REJECTED),
    ],
)
def test_errors_are_sorted_by_what_helps(said, trouble):
    assert failure(said).trouble == trouble


def test_a_server_cannot_have_crossfires_keys(programs):
    seat = seat_of("claude", mcp_servers={"web": McpServer(command="serve", env=("TAVILY_API_KEY",))})
    with pytest.raises(UsageError, match=r"mcp_servers\.web asks for TAVILY_API_KEY"):
        asyncio.run(AgentBackend().check(seat))


def test_a_logged_out_program_is_told_of_the_key_that_was_held_back(programs, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "made-up")
    programs.log_out()
    with pytest.raises(UsageError, match="not given GEMINI_API_KEY"):
        asyncio.run(AgentBackend(keys=["GEMINI_API_KEY"]).check(seat_of("gemini")))


def test_installed_runs_nothing_and_takes_no_stranger_for_cursor(programs):
    assert installed() == ["claude", "codex", "gemini", "cursor"]
    (programs.bin / "cursor-agent").rename(programs.bin / "agent")
    (programs.bin / "codex").unlink()
    assert installed() == ["claude", "gemini"]
    assert programs.all("arguments") == []


def test_no_test_can_find_a_real_program(tmp_path):
    assert [name for name in REAL_PROGRAMS if shutil.which(name)] == []
    for name in ("claude", "other"):
        (tmp_path / name).touch(mode=0o755)
    path = without_agents(os.pathsep.join([str(tmp_path), "."]))
    assert [entry.name for entry in Path(path).iterdir()] == ["other"]
