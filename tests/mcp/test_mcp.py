"""The MCP server, driven by the SDK's own client."""

import asyncio
import json
import sys
import threading

import pytest
from mcp import Client, StdioServerParameters

from tests.support.projects import branched, contents, edit, write
from tests.support.server import Reply

TOAST = {"mode": "write", "instruction": "A toast.", "num_rounds": 1}
IMPATIENT = "import crossfire.mcp.server as s, crossfire.cli as c; s.WAIT_SECONDS = 0.3; c.main()"


@pytest.fixture
def talk(crossfire):
    def run(conversation, *flags, is_impatient=False):
        program = [sys.executable, "-c", IMPATIENT] if is_impatient else [str(crossfire.program)]
        arguments = [*program[1:], "mcp", *flags]
        server = StdioServerParameters(command=program[0], args=arguments, env=crossfire.env, cwd=crossfire.folder)

        async def main():
            async with Client(server) as client:
                return await conversation(client)

        return asyncio.run(main())

    return run


async def ask(client, tool, arguments, **options):
    result = await client.call_tool(tool, arguments, **options)
    return result.content[0].text if result.is_error else json.loads(result.content[0].text)


def test_an_identical_call_buys_nothing_until_a_file_changes(talk, crossfire, server):
    write(crossfire.folder, {"notes.md": "Fog."})
    call, told = TOAST | {"context_files": ["notes.md"]}, []

    async def tell(*progress):
        told.append(progress)

    async def conversation(client):
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["run", "review", "debate", "wait"]
        assert sum(len(tool.model_dump_json(exclude_none=True)) for tool in tools) < 12_000
        return await asyncio.gather(ask(client, "run", call, progress_callback=tell), ask(client, "run", call))

    first, twin = talk(conversation)
    assert (first["state"], "The ferry" in first["result"], twin["run_dir"]) == ("finished", True, first["run_dir"])
    assert talk(lambda client: ask(client, "run", call))["result"] == first["result"]
    assert (len(server.calls_by("generator")), bool(told)) == (1, True)
    write(crossfire.folder, {"notes.md": "Sun."})
    assert talk(lambda client: ask(client, "run", call))["run_dir"] != first["run_dir"]


def test_a_slow_run_is_waited_for_and_goes_on_after_the_server_has_ended(talk, server):
    server.answer(Reply(held=threading.Event()), role="synthesizer", times=1)

    def until(is_enough):
        async def conversation(client):
            answer = await ask(client, "run", TOAST)
            while not is_enough(answer):
                answer = await ask(client, "wait", {"run": answer["run_dir"]})
            return answer

        return talk(conversation, is_impatient=True)

    slow = until(lambda answer: answer["state"] == "running" and server.calls_by("synthesizer"))
    assert "Call wait" in slow["summary"]
    assert until(lambda answer: answer["state"] == "finished")["run_dir"] == slow["run_dir"]
    assert len(server.calls_by("generator")) == 1


def test_the_caller_gets_no_more_than_the_user_allowed(talk, crossfire, server, tmp_path):
    write(tmp_path, {"outside.md": "Private."})
    write(crossfire.folder, {".env": "KEY=1"})
    (crossfire.folder / "link.md").symlink_to(tmp_path / "outside.md")
    refused = [
        ({"context_files": ["../outside.md"]}, "outside"),
        ({"context_files": ["link.md"]}, "outside"),
        ({"context_files": [".env"]}, "secret"),
        ({"context_files": [server.url]}, "address"),
        ({"workspace": str(tmp_path)}, "outside"),
        ({"model": "claude:"}, "cannot seat"),
        ({"verify": "true"}, "takes no"),
        ({"apply": True}, "takes no"),
        ({"config": "x.toml"}, "takes no"),
        ({"max_cost": 50}, "$0.0001"),
    ]

    async def conversation(client):
        assert "outside" in await ask(client, "wait", {"run": str(tmp_path)})
        for arguments, words in refused:
            assert words in await ask(client, "run", TOAST | arguments)

    talk(conversation, "--max-cost", "0.0001")
    assert server.calls == []


def test_review_code_and_debate_run_with_the_servers_check(talk, crossfire, server):
    root = branched(crossfire.folder / "p", {"a.py": "a = 1\n", ".gitignore": "runs\n"}, {"a.py": "a = 2\n"})
    server.answer(Reply(json.dumps({"findings": [], "verdict": "clean"})), role="reviewer")
    server.answer(Reply(edit("a.py", "a = 2", "a = 3")), role="generator", times=1)

    async def conversation(client):
        return [
            await ask(client, "review", {}),
            await ask(client, "run", {"mode": "code", "instruction": "Make it 3.", "workspace": "."}),
            await ask(client, "debate", {"topic": "Night ferries?", "dry_run": True}),
        ]

    review, code, debate = talk(conversation, "--root", str(root), "--verify", "grep 3 a.py")
    assert (review["state"], debate["state"], code["exit_code"]) == ("finished", "finished", 0)
    assert "grep 3 a.py" in server.calls[0].prompt
    assert ("+a = 3" in code["result"], contents(root)["a.py"]) == (True, b"a = 2\n")
