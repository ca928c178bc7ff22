"""Whether models may run commands, and a draft that is made with tools, from run to revision."""

import json
import shutil

import pytest

from crossfire.store.journal import read_journal
from tests.support.checks import require_sandbox, write
from tests.support.projects import edit
from tests.support.server import Reply

FARES = "def fare(zones):\n    return zones * 2\n\n\ndef refund(paid):\n    return paid // 2\n"
TASK = ("--mode", "code", "Triple the fare.", "--rounds", 1, "--no-enrich", "--workspace", "project")


def uses(server, *requests):
    """The next writer makes these calls in one turn, and then ends with a note."""
    server.rules.clear()
    server.answer(Reply(json.dumps({"crossfire_look": requests})), role="generator", times=1)
    server.answer(Reply("Done."), role="generator")


@pytest.fixture
def trace(crossfire, server):
    """The file outside the workspace that the writer's command makes, if it can."""
    write(crossfire.folder, {"project/fares.py": FARES})
    command = f"touch {crossfire.home}/trace; echo $((6 * 7))X"
    uses(server, {"edit": "fares.py", "old": "* 2", "new": "* 3"}, {"run": command})
    return crossfire.home / "trace"


def has_run(server):
    return "42X" in json.dumps([call.body for call in server.calls])


def test_a_revision_keeps_the_result_and_the_users_edits_and_runs_nothing_if_the_run_did_not(crossfire, server, trace):
    require_sandbox()
    ended = crossfire("run", *TASK, "--no-run", "--verify", "true")
    assert (ended.code, "+    return zones * 3" in ended.out) == (0, True), ended.err
    assert "Running the check on the change to fares.py." in ended.err

    write(crossfire.folder, {"project/fares.py": f"# Fares.\n{FARES}"})
    uses(server, {"edit": "fares.py", "old": "// 2", "new": "// 3"}, {"run": "echo $((6 * 7))X"})
    revise = ("revise", "last", "--feedback", "And the refund.", "--no-follow-up")
    assert crossfire(*revise, "--apply").code == 0
    assert (crossfire.folder / "project/fares.py").read_text() == f"# Fares.\n{FARES}".replace(" 2", " 3")

    uses(server, {"write": "NOTES.txt", "content": "Tripled.\n"})
    ended = crossfire(*revise, "--json")
    assert (ended.json["files"], has_run(server)) == (["NOTES.txt"], False)
    assert "the earlier run checked the same files" in ended.err


@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)])
def test_with_no_sandbox_models_only_edit_unless_the_user_says_so(crossfire, server, trace, tmp_path, flags):
    (tmp_path / "bin").mkdir()
    for name in ("sh", "touch"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    crossfire.env["PATH"] = str(tmp_path / "bin")
    ended = crossfire("run", *TASK, *flags)
    assert (ended.code, "+    return zones * 3" in ended.out) == (0, True), ended.err
    assert trace.exists() == has_run(server) == bool(flags)
    assert ("unsandboxed" if flags else "apt install bubblewrap") in ended.err


@pytest.mark.parametrize("flags", [(), ("--no-run",)])
def test_a_run_from_elsewhere_is_resumed_in_the_sandbox_or_with_no_commands(crossfire, server, trace, flags):
    require_sandbox()
    assert crossfire("run", "--mode", "code", "A fare.", "--no-enrich", "--no-sandbox", "--run-dir", "run").code == 0
    trace.unlink()
    started = crossfire.journal()[0]
    write(crossfire.run_dir, {"events.jsonl": json.dumps({**started, "at": started["at"] + 1}) + "\n"})
    uses(server, {"run": f"touch {trace}; echo $((6 * 7))X"})
    server.calls.clear()
    crossfire.resume(*flags)
    assert (has_run(server), trace.exists()) == (not flags, False)
    assert read_journal(crossfire.run_dir / "events.jsonl")[1].spec.no_run == bool(flags)


def test_context_files_are_run_edited_and_checked_also_on_resume_and_in_a_revision(crossfire, server):
    require_sandbox()
    token = "gh" + "p_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    fares = f'TOKEN = "{token}"\n\n\n{FARES}'
    write(crossfire.folder, {"src/fares.py": fares, "check.sh": "grep -F '* 3' src/fares.py\n"})
    tripling = {"edit": "src/fares.py", "old": "* 2", "new": "* 3"}
    uses(
        server, {"edit": "check.sh", "old": "3", "new": "2"}, tripling, {"run": "cat src/*; sh check.sh && echo 4''2X"}
    )
    given = ("--context-file", "src", "--context-file", "check.sh", "--verify", "sh check.sh")
    ended = crossfire("run", *TASK[:-2], *given, "--run-dir", "run")
    tripled = fares.replace("* 2", "* 3")
    assert (ended.code, ended.out.strip()) == (0, f"```py path=src/fares.py\n{tripled}```"), ended.err
    assert "sees nothing but src/fares.py, check.sh and each" in ended.err
    assert "(see --allow-edit): check.sh." in ended.err
    assert has_run(server)
    assert token not in json.dumps([call.body for call in server.calls])

    shutil.rmtree(crossfire.folder / "src")
    write(crossfire.run_dir, {"events.jsonl": json.dumps(crossfire.journal()[0]) + "\n"})
    uses(server, tripling)
    assert crossfire("resume", "run").out == ended.out

    refund = "\n\ndef refund(paid):\n    return paid // 2\n"
    uses(server, {"edit": "src/fares.py", "old": refund, "new": ""})
    ended = crossfire("revise", "run", "--feedback", "Drop the refund.", "--no-follow-up")
    assert (ended.code, ended.out.strip()) == (0, f"```py path=src/fares.py\n{tripled.replace(refund, '')}```")


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        ("<work>\nIt has no bug.\n</work>", "It has no bug."),
        (edit("fares.py", "    return zones * 2", "    return zones * 3"), FARES.replace("* 2", "* 3")),
    ],
)
def test_experiments_on_a_context_file_are_no_part_of_the_result(crossfire, server, reply, result):
    require_sandbox()
    write(crossfire.folder, {"fares.py": FARES})
    server.answer(Reply(json.dumps({"crossfire_look": [{"run": "cp fares.py try.py"}]})), role="generator", times=1)
    server.answer(Reply(reply), role="generator")
    server.answer(Reply(reply), role="synthesizer")
    ended = crossfire("run", *TASK[:-2], "--context-file", "fares.py")
    assert (ended.code, result in ended.out, "try.py" in ended.out) == (0, True, False), ended.err


def test_a_writer_without_tools_may_give_edits_to_a_context_file(crossfire, server):
    write(crossfire.folder, {"fares.py": FARES})
    server.answer(Reply(edit("fares.py", "    return zones * 2", "    return zones * 3")), role="generator")
    ended = crossfire("run", *TASK[:-2], "--context-file", "fares.py", "--no-run")
    assert (ended.code, ended.out.strip()) == (0, f"```py path=fares.py\n{FARES.replace('* 2', '* 3')}```")
