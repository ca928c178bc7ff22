"""Whole runs, in this process: what the stand-in server is sent, and what the user gets back. Secrets are made up."""

import json
import re
from pathlib import Path

import pytest

import crossfire as library
from crossfire.text.masks import WITHHELD, Masks
from crossfire.workspace.check.output import Output
from crossfire.workspace.frozen import FileStore
from crossfire.workspace.masked_copy import write_masked_copy
from tests.support.command import KEY, SEARCH_KEY
from tests.support.projects import Project, block, contents, edit, write
from tests.support.secrets import KEY_LINES, PASSWORD, PRIVATE_KEY, TOKEN
from tests.support.server import Reply, error

SETTINGS = f'KEY = "{TOKEN}"\r\nDEBUG = True\r\n'
SHORT = {"num_rounds": 1, "num_reviewers_per_candidate": 0, "final_pick": False, "enrich": False, "run_dir": "run"}


@pytest.fixture(autouse=True)
def _connected(crossfire, monkeypatch):
    monkeypatch.chdir(crossfire.folder)
    for name in ("OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", "TAVILY_BASE_URL"):
        monkeypatch.setenv(name, crossfire.env[name])


def writers_reply(server, text, role=("generator", "synthesizer")):
    """`text` has %s for the first mask in the prompt."""

    def rule(call):
        return Reply(text.replace("%s", re.search(r"MASKED_SECRET_\w+", call.prompt)[0])) if call.role in role else None

    server.rules.append(rule)


def sent(server):
    return json.dumps([call.body for call in (*server.calls, *server.searches)])


@pytest.mark.parametrize(
    "reply",
    [
        block("settings.py", 'KEY = "%s"\nDEBUG = False\n'),
        edit("settings.py", 'KEY = "%s"\nDEBUG = True', 'KEY = "%s"\nDEBUG = False'),
    ],
)
def test_a_file_with_a_key_is_edited_without_the_key_being_seen(server, reply):
    write(Path("p"), {"settings.py": SETTINGS})
    writers_reply(server, reply)
    outcome = library.run(
        "Switch off debugging.", mode="code", workspace="p", apply=True, **SHORT | {"num_reviewers_per_candidate": 1}
    )
    assert TOKEN not in sent(server)
    assert "MASKED" not in outcome.model_dump_json()
    assert Path("p/settings.py").read_bytes().decode() == SETTINGS.replace("True", "False")


@pytest.mark.parametrize("stand_in", ["REDACTED", "<MASKED>", WITHHELD, ""])
def test_a_models_own_placeholder_does_not_replace_a_key(server, stand_in):
    write(Path("p"), {"settings.py": SETTINGS})
    writers_reply(server, block("settings.py", f'KEY = "{stand_in}"\nDEBUG = False\n'))
    outcome = library.run("Switch off debugging.", mode="code", workspace="p", apply=True, **SHORT)
    assert outcome.exit_code == 4
    assert Path("p/settings.py").read_bytes().decode() == SETTINGS
    assert "Copy the mask exactly" in sent(server)


def test_a_key_is_replaced_where_the_writer_declares_it(server):
    write(Path("p"), {"settings.py": SETTINGS})
    blocks = block("settings.py", 'KEY = "REDACTED"\nDEBUG = True\n')
    writers_reply(server, f'<work cut="yes">\n{blocks}</work>')
    library.run("Redact the key.", mode="code", workspace="p", apply=True, **SHORT)
    assert Path("p/settings.py").read_bytes().decode() == SETTINGS.replace(TOKEN, "REDACTED")
    assert "the value of a secret" in Path("run/report.html").read_text()


def test_a_key_does_not_travel_to_another_file(server):
    write(Path("p"), {"settings.py": SETTINGS})
    writers_reply(server, block("README.md", "Use %s.\n"))
    outcome = library.run("Write a README.", mode="code", workspace="p", apply=True, **SHORT)
    assert outcome.exit_code == 4
    assert list(contents(Path("p"))) == ["settings.py"]
    assert TOKEN not in outcome.model_dump_json() + sent(server)
    assert "cannot stand there" in sent(server)


def test_an_edited_text_gets_its_value_back_after_a_resume_and_a_revision(crossfire, server):
    text = "Connect to postgres://shop:%s@db/shop and wait for teh prompt.\n"
    Path("guide.md").write_text(text % PASSWORD)
    server.answer(error(402, "No credit."), role="synthesizer", times=1)
    writers_reply(server, text.replace("teh", "the"))
    options = SHORT | {"num_reviewers_per_candidate": 1}
    assert library.run("Copy-edit.", mode="edit", context_files=["guide.md"], output="out.md", **options).exit_code == 3
    outcome = library.resume("run")
    assert (outcome.exit_code, outcome.degraded) == (0, ())
    assert Path("out.md").read_text() == text.replace("teh", "the") % PASSWORD
    assert PASSWORD in crossfire("revise", "run", "--feedback", "Once more.").out
    assert PASSWORD not in sent(server)
    assert len(set(re.findall(r"MASKED_SECRET_\w+", sent(server)))) == 1


def test_an_answer_and_a_search_get_no_value(server, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", SEARCH_KEY)
    write(Path("p"), {"settings.py": SETTINGS, "notes.txt": f"Ours is {KEY}."})
    server.search_reply = Reply(
        body={"results": [{"title": "T", "url": "https://example.org", "content": PRIVATE_KEY}]}
    )
    writers_reply(server, '{"crossfire_search": {"query": "whose is %s"}}')
    search = server.rules.pop()
    server.rules.append(lambda call: None if server.searches else search(call))
    writers_reply(server, "The key is %s.")
    outcome = library.run("Which key is used?", mode="research", workspace="p", search=True, **SHORT)
    assert outcome.result.startswith(f"The key is {WITHHELD}.")
    assert server.searches
    assert not any(value in sent(server) for value in (TOKEN, KEY, *KEY_LINES))


def test_a_key_in_a_checks_output_is_masked_however_it_arrives():
    lines = []
    output = Output(lines.append, folders={}, masked={}, hide=Masks().hide)
    long_key = PRIVATE_KEY.replace(KEY_LINES[1], "\n".join([KEY_LINES[1]] * 30))
    for line in f"{long_key}failed with {TOKEN}\n".splitlines(keepends=True):
        output.add(line.encode())
    output.finish()
    text = "\n".join(lines)
    assert "failed with MASKED" in text
    assert not any(value in text for value in (TOKEN, *KEY_LINES))


def test_an_agent_program_gets_a_masked_copy(tmp_path):
    project = Project(tmp_path, {"settings.py": SETTINGS, "a.db": b"\0\0\1 " + TOKEN.encode(), "b.db": b"\0\0\1"})
    write_masked_copy(FileStore(project.run_dir), Masks(), tmp_path / "copy")
    assert contents(tmp_path / "copy") == {"settings.py": Masks().hide(SETTINGS).encode(), "b.db": b"\0\0\1"}


@pytest.mark.parametrize("command", ["debate --topic", "teams --topic", "roundtable"])
def test_no_format_sends_a_secret_of_its_task_or_its_files(crossfire, server, command):
    Path("notes.md").write_text(f"The deploy key:\n{PRIVATE_KEY}")
    ended = crossfire(
        *command.split(), f"Should we revoke {TOKEN}?", "--context-file", "notes.md", "--model", "birch/writer"
    )
    assert "The deploy key" in sent(server), ended.err
    assert not any(value in sent(server) for value in (TOKEN, *KEY_LINES))
    assert "private key (notes.md); GitHub token (the request)" in " ".join(ended.err.split())


def test_the_value_of_a_checks_variable_is_masked_in_files_too(server, monkeypatch):
    monkeypatch.setenv("SHOP_LOGIN", "blue heron 77")
    monkeypatch.setenv("STAGE", "production")
    write(Path("p"), {"notes.txt": "In production, use blue heron 77."})
    check = {"verify": "true", "verify_env": ["SHOP_LOGIN", "STAGE"], "no_sandbox": True}
    library.run("Add a.py.", mode="code", workspace="p", **check, **SHORT)
    assert "In production, use MASKED_SECRET_" in sent(server)
    assert "heron" not in sent(server)
