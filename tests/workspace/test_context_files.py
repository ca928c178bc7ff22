"""With no workspace, the context files are the project."""

import asyncio

import pytest

from crossfire.documents.readers import read_documents
from crossfire.domain.results import WorkspaceSpec
from crossfire.workspace import Workbench
from crossfire.workspace.context_files import context_files, freeze_context
from crossfire.workspace.frozen import FileStore
from tests.support.checks import write
from tests.support.projects import RecordingChecker, block, edit

FARES = "def fare(zones):\n    return zones * 2\n\n\ndef refund(paid):\n    return paid // 2\n"
TRIPLED = FARES.replace("* 2", "* 3")
TEST = "def test_fare():\n    assert fare(2) == 6\n"


@pytest.fixture
def given(tmp_path, monkeypatch):
    """Freezes the files that are named, and returns the run's store."""

    def freeze(files, *names):
        write(tmp_path / "here", files)
        monkeypatch.chdir(tmp_path / "here")
        documents = read_documents(names or list(files), warn=print, say=print, may_send_secret=lambda path: True)
        freeze_context(tmp_path / "run", context_files(documents))
        return FileStore(tmp_path / "run")

    return freeze


@pytest.fixture
def bench(given, tmp_path):
    def make(checker=None):
        given({"fares.py": FARES, "test_fares.py": TEST})
        return Workbench(tmp_path / "run", WorkspaceSpec(verify=checker and "pytest"), "Fix fares.py.", checker)

    return make


def tried(workbench, reply, tree=""):
    return asyncio.run(workbench.try_out(reply, None, False, tree))


def test_only_plain_text_at_a_safe_path_is_kept_and_as_it_was_saved(given, tmp_path):
    files = {"src/a/go.sh": "true\r\n", "page.html": "<p>Hi</p>", ".env": "A=1\n", ".git/config": "x\n"}
    write(tmp_path, {"elsewhere/lib/b.py": "B = 1\n", "elsewhere/SRC": "in the way\n", "here/src/a/go.sh": ""})
    (tmp_path / "here/src/a/go.sh").chmod(0o755)
    store = given(files, "src", "page.html", ".env", ".git/config", "../elsewhere/lib", "../elsewhere/SRC")
    kept = {path: (store.get(stored), stored.mode) for path, stored in store.manifest().files.items()}
    assert kept == {"src/a/go.sh": (b"true\r\n", 0o755), "lib/b.py": (b"B = 1\n", 0o644)}


def test_only_a_changed_file_is_listed_and_it_is_whole(bench):
    workbench = bench()
    tree = workbench.copies.edit("", "fares.py", "* 2", "* 3").tree
    for trial in (
        tried(workbench, "Done.", tree),
        tried(workbench, edit("fares.py", "    return zones * 2", "    return zones * 3")),
    ):
        assert (trial.files, trial.patch) == (("fares.py",), "")
        assert trial.listing == f"```py path=fares.py\n{TRIPLED}```"


def test_a_deleted_file_is_not_listed_as_an_empty_one(bench):
    trial = tried(bench(RecordingChecker()), "```py path=fares.py delete\n```")
    assert trial.listing == "```py path=fares.py delete\n```"


@pytest.mark.parametrize(
    ("code", "files"),
    [(TRIPLED, ("fares.py",)), ("def fare(zones):\n    return zones * 3\n", ()), ("print(1)\n", ("solution.py",))],
)
def test_code_with_no_path_is_run_in_place_of_its_file_unless_it_is_only_a_part(bench, code, files):
    trial = tried(bench(), f"```python\n{code}```")
    assert (trial.files, trial.listing, trial.failed) == (files, "", False)


def test_a_rewrite_that_drops_a_function_goes_back(bench):
    workbench = bench()
    tree = workbench.copies.write("", "fares.py", "def fare(zones):\n    return zones * 3\n").tree
    assert "refund" in tried(workbench, "Done.", tree).unapplied[0]


def test_the_check_sees_the_given_test_and_a_change_to_it_is_not_delivered(bench):
    checker = RecordingChecker()
    workbench = bench(checker)
    trial = tried(workbench, block("fares.py", TRIPLED) + "\n" + block("test_fares.py", TEST.replace("6", "4")))
    assert checker.seen[0] == {"fares.py": TRIPLED.encode(), "test_fares.py": TEST.encode()}
    assert "existing test" in trial.rejected[0]
    assert trial.listing == f"```py path=fares.py\n{TRIPLED}```"
    assert workbench.protected_files() == ["test_fares.py"]
