import pytest

from crossfire.domain.errors import UsageError
from crossfire.domain.spec import Document
from crossfire.workspace import Snapshot, snapshot
from tests.support.projects import Project, block, contents, edit, write

JOURNAL = '{"event": "run_started"}\n'


def test_models_see_a_listing_and_the_text_files(tmp_path):
    files = {"a.py": "x\r\n", "src/b.py": "", "logo.png": b"\0\0\0\1", ".gitignore": "*.log", "x.log": "log"}
    listing, *own = Project(tmp_path, {**files, "runs/1/events.jsonl": JOURNAL}).documents
    assert listing.text.split("\n") == [".gitignore", "a.py", "logo.png", "src/b.py"]
    assert [(d.name, d.text, d.in_workspace) for d in own] == [(".gitignore", "*.log", True), ("a.py", "x\n", True)]


def test_secrets_are_neither_shown_nor_frozen_nor_replaced(tmp_path):
    project = Project(tmp_path, {".env": "A=MADE-UP", "keys.py": "MADE-UP = 'ghp_" + "a" * 36 + "'"})
    assert "MADE-UP" not in str(project.documents) + str(contents(project.run_dir))
    assert "secret: .env, keys.py" in project.told[1]
    assert len(project.try_out(block(".env", "x\n") + block("keys.py", "x\n")).rejected) == 2


def test_context_within_the_workspace_is_that_file_pinned(tmp_path):
    files = {"a.py": "a\n", ".gitignore": "out/\n.env", "out/b.py": "b\n", ".env": "MADE-UP"}
    context = [Document(name="x", text="?", source=str(tmp_path / "project" / name)) for name in ("a.py", "out/b.py")]
    context += [Document(name=".env", text="MADE-UP", source=str(tmp_path / "project/.env"))]
    project = Project(tmp_path, files, context=[*context, Document(name="a.py", text="another")])
    assert [(d.name, d.pinned, d.in_workspace) for d in project.documents[2:]] == [
        ("a.py", True, True),
        ("out/b.py", True, True),
        (".env", False, False),
        ("a.py (context)", False, False),
    ]
    assert project.try_out(edit("out/b.py", "b", "c")).files == ("out/b.py",)
    assert "MADE-UP" not in str(contents(project.run_dir))


def test_a_long_listing_counts_deep_folders(tmp_path):
    project = Project(tmp_path, {"top.py": "", **{f"src/deep/{n}.py": "" for n in range(301)}})
    assert project.documents[0].text == "src/deep/ (301 files)\ntop.py"


def test_a_file_too_large_to_show_accepts_only_edits(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_SHOWN_BYTES", 3)
    project = Project(tmp_path, {"a.txt": "long\n"})
    assert len(project.documents) == 1
    assert "only SEARCH" in project.try_out(block("a.txt", "x\n")).unapplied[0]


@pytest.mark.parametrize(
    ("name", "message"),
    [("none", "does not exist"), ("big/a", "not a folder"), ("run", "run folder"), ("big", "more than 1 files")],
)
def test_unfit_folders_are_refused(tmp_path, monkeypatch, name, message):
    monkeypatch.setattr(snapshot, "MAX_FILES", 1)
    write(tmp_path, {"run/events.jsonl": JOURNAL, "big/a": "", "big/b": ""})
    with pytest.raises(UsageError, match=message):
        Snapshot.take(tmp_path / name, warn=print, say=print)


def test_a_guessed_code_page_is_named(tmp_path):
    project = Project(
        tmp_path, {"a.txt": "The café’s “naïve” crème costs £12.\n".encode("cp1252"), "b.txt": "José’s café\n"}
    )
    assert project.told[-1].endswith("guessed code page: a.txt (cp1252).")
