"""A workspace that is frozen in part behaves as one that is frozen whole."""

import asyncio
import json
import shutil
import zlib
from contextlib import closing

import pytest

from crossfire.context.code import relevant
from crossfire.domain.errors import UsageError
from crossfire.domain.evidence import Lookup
from crossfire.domain.results import WorkspaceSpec
from crossfire.engine.secrets import masked_documents
from crossfire.engine.tools.files import Browser
from crossfire.text.masks import Masks
from crossfire.workspace import Snapshot, Workbench, apply_tree, snapshot
from crossfire.workspace.check import Checker, Shell
from crossfire.workspace.frozen import FileStore
from crossfire.workspace.late_texts import LateTexts
from crossfire.workspace.masked_copy import write_masked_copy
from crossfire.workspace.snapshot import Focus
from tests.support.projects import block, commit, contents, edit, git, write

PASSWORD = "tr0ub4" + "dor-9xQ2"
KEY = "-----BEGIN " + "PRIVATE KEY-----\n" + "QUJD" * 16 + "\n-----END " + "PRIVATE KEY-----\n"
FAR = "KIND = 'ONE WAY'\n"
LOGO = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
FILES = {
    ".gitignore": "*.log\n",
    "shop/AGENTS.md": "Money is in cents.\n",
    "shop/fares/fare.py": "from rates import zone_rate\n\n\ndef fare_for(riders):\n    return zone_rate() * riders\n",
    "lib/rates.py": "def zone_rate():\n    return 3\n",
    "web/till.py": "print(fare_for(2))\n",
    "checks/test_fare.py": "assert True\n",
    "far/tickets.py": FAR,
    "far/database.py": f'password = "{PASSWORD}"\nRETRIES = 1\n',
    "far/a_note.txt": f"Log in with {PASSWORD}\n",
    "far/deploy.txt": KEY,
    "far/logo.png": LOGO,
    "far/.env": "HIDDEN=1\n",
    "far/debug.log": "HIDDEN\n",
}


@pytest.fixture(autouse=True)
def every_workspace_is_large(monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_FILES", 0)
    monkeypatch.setattr(snapshot, "MAX_FILES_FOR_A_CHANGE", 0)


class Large:
    def __init__(self, folder, *, has_git=False, focus=None, edits=None):
        self.root, self.run_dir = write(folder / "project", FILES), folder / "run"
        if has_git:
            git(self.root, "init")
            commit(self.root, {})
        write(self.root, edits or {})
        taken = Snapshot.take(self.root, warn=print, say=print, focus=focus)
        self.documents = taken.documents(())[1:]
        taken.freeze(self.run_dir)
        self.open()

    def open(self):
        """As a resume does."""
        self.store, self.masks = FileStore(self.run_dir), Masks("salt", [each.text for each in self.documents])
        self.late = LateTexts(self.store, self.masks)
        self.browser = Browser(
            masked_documents(self.documents, self.masks), lambda: self.store.manifest().files, late=self.late
        )

    def look(self, kind, target, browser=None):
        return (browser or self.browser).answer([Lookup(kind=kind, target=target)], 2000)[0].text

    def bench(self, verify=None):
        spec = WorkspaceSpec(root=str(self.root), verify=verify, sandbox=False)
        checker, shell = Checker(spec, self.masks.hide) if verify else None, Shell(spec, self.store, self.masks)
        return closing(Workbench(self.run_dir, spec, "Fix it.", checker, masks=self.masks, shell=shell))

    def try_out(self, reply):
        with self.bench() as bench:
            return asyncio.run(bench.try_out(reply, (), False))


NEAR = {".gitignore", "shop/AGENTS.md", "shop/fares/fare.py", "lib/rates.py", "web/till.py", "checks/test_fare.py"}


@pytest.mark.parametrize(
    "focus",
    [
        Focus("-    return riders", ["shop/fares/fare.py"]),
        Focus('File "/tmp/copy/shop/fares/fare.py", line 5'),
        Focus("ERROR: shop.fares.fare.fare_for"),
        Focus("Round up in fare.py."),
    ],
)
def test_the_part_holds_the_subject_its_callers_its_tests_and_what_it_uses(tmp_path, focus):
    assert {document.name for document in Large(tmp_path, focus=focus).documents} == NEAR | {
        "far/database.py"
    }  # for its secret


def test_a_common_word_does_not_hide_a_rare_one():
    texts = {f"p{number}/m.py": b"total = 1\n" for number in range(500)} | {"q/n.py": "größe(total)".encode()}
    assert set(relevant.relevant_files(texts, texts.get, "total größe", ())) == {"q/n.py"}


def test_too_much_text_is_frozen_in_part(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_FILES", 100)
    assert Large(tmp_path / "whole").store.manifest().late is None
    monkeypatch.setattr(snapshot, "MAX_TEXT_BYTES", 100)
    assert "ONE WAY" in Large(tmp_path / "part").look("read", "far/tickets.py")


def test_any_file_can_be_read_and_searched_but_for_those_left_out(tmp_path):
    large = Large(tmp_path)
    assert large.look("read", "tickets.py") == FAR.strip()
    assert "far/tickets.py:1:" in large.look("grep", "one w.y")
    assert "far/logo.png" in large.look("list", "far")
    for path in ("far/.env", "far/debug.log", "far/deploy.txt"):
        assert large.look("read", path).startswith(("There is no", f"{path} has no text"))
    for words in ("HIDDEN", "QUJD", f"with {PASSWORD[:6]}"):
        assert large.look("grep", words).startswith("No line")
    deleted = large.browser.with_changes({"far/tickets.py": None})
    assert large.look("grep", "ONE WAY", deleted).startswith("No line")
    assert large.look("read", "far/tickets.py", deleted).startswith("There is no")


def test_a_secret_is_masked_in_a_late_file_where_nothing_marks_it(tmp_path):
    large = Large(tmp_path)
    masked = large.look("read", "far/a_note.txt")
    assert masked.startswith("Log in with MASKED_SECRET_")
    large.open()
    trial = large.try_out(edit("far/a_note.txt", masked, masked.replace("Log", "Sign")))
    apply_tree(large.run_dir, large.root, trial.tree)
    assert (large.root / "far/a_note.txt").read_text() == f"Sign in with {PASSWORD}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_late_files_are_searched_and_masked_in_any_encoding(tmp_path, encoding):
    word = "Sch" + "lüssel-4711-xQ"
    prose = "Die Fähre fährt täglich über den Fluß, außer früh an Feiertagen.\n"
    texts = {"de/zugang.ini": f'{prose}password = "{word}"\n', "de/notiz.txt": f"{prose}Nimm {word}\n"}
    large = Large(tmp_path, edits={path: text.encode(encoding) for path, text in texts.items()})
    assert "de/notiz.txt:2: Nimm MASKED_SECRET_" in large.look("grep", "Nimm")
    assert "de/notiz.txt:1:" in large.look("grep", "Fähre")
    write_masked_copy(large.store, large.masks, tmp_path / "copy")
    assert "Nimm MASKED_SECRET_" in (tmp_path / "copy/de/notiz.txt").read_text(encoding)


def test_a_key_that_is_written_into_a_late_file_stays_out(tmp_path):
    large = Large(tmp_path)
    write(large.root, {"far/tickets.py": KEY})
    assert large.look("grep", "BEGIN").startswith("No line")


def test_a_check_sees_the_whole_project_and_its_output_is_masked(tmp_path):
    large = Large(tmp_path, has_git=True)
    with large.bench("cat far/tickets.py far/a_note.txt; git ls-files far; exit 1") as bench:
        output = asyncio.run(bench.baseline()).output
    assert "ONE WAY" in output
    assert "far/logo.png" in output
    assert "Log in with MASKED_SECRET_" in output
    assert "deploy.txt" not in output


def test_commands_and_agent_programs_get_the_whole_project_masked(tmp_path):
    large = Large(tmp_path)
    with large.bench() as bench:
        command = "rev far/database.py far/a_note.txt; ls -A far; git mv far/logo.png far/icon.png"
        ran, changed = asyncio.run(bench.copies.run("writer", "", command))
        trial = asyncio.run(bench.try_out("Done.", (), False, changed.tree))
    assert ran.output.count("MASKED_SECRET_"[::-1]) == 2
    assert ran.output.split()[-5:] == ["a_note.txt", "database.py", "debug.log", "logo.png", "tickets.py"]
    assert sorted(trial.files) == ["far/icon.png", "far/logo.png"]
    large.open()
    write_masked_copy(large.store, large.masks, tmp_path / "copy")
    copied = contents(tmp_path / "copy")
    assert copied.keys() == FILES.keys() - {"far/.env", "far/debug.log", "far/deploy.txt"}
    assert not any(PASSWORD.encode() in data for data in copied.values())


def test_an_edit_of_a_late_file_is_a_patch_and_apply_notices_a_later_change(tmp_path):
    large = Large(tmp_path, has_git=True)
    trial = large.try_out(edit("far/tickets.py", "KIND = 'ONE WAY'", "KIND = 'RETURN'"))
    (tmp_path / "x.patch").write_text(trial.patch)
    git(large.root, "apply", "--check", tmp_path / "x.patch")
    write(large.root, {"far/tickets.py": FAR + "# mine\n"})
    with pytest.raises(UsageError, match=r"changed after the run began: far/tickets\.py"):
        apply_tree(large.run_dir, large.root, trial.tree)


def test_files_that_change_before_they_are_read_come_back_from_git(tmp_path):
    large = Large(tmp_path, has_git=True, edits={"lib/rates.py": "uncommitted\n"})
    commit(large.root, {"far/tickets.py": "later\n", "web/till.py": None, "lib/rates.py": "later\n"})
    assert large.look("read", "far/tickets.py") == FAR.strip()
    assert large.store.manifest().late.recover() == []
    with large.bench("cat web/till.py lib/rates.py; exit 1") as bench:
        assert asyncio.run(bench.baseline()).output.split() == ["print(fare_for(2))", "uncommitted"]


def test_without_git_a_file_that_changed_unread_cannot_be_written_over(tmp_path):
    large = Large(tmp_path)
    large.look("read", "lib/rates.py")
    write(large.root, {"far/tickets.py": "mine\n", "lib/rates.py": "mine\n"})
    large.open()
    assert large.store.manifest().late.recover() == ["far/tickets.py"]
    assert (large.look("read", "far/tickets.py"), "zone_rate" in large.look("read", "lib/rates.py")) == ("mine", True)
    for path, reason in (("far/tickets.py", "changed on disk"), ("far/deploy.txt", "secret")):
        trial = large.try_out(block(path, "theirs\n"))
        assert (trial.files, reason in trial.rejected[0]) == ((), True)


def test_no_link_is_followed_and_no_forged_path(tmp_path):
    large = Large(tmp_path)
    outside = write(tmp_path / "outside", {"tickets.py": "HIDDEN\n"})
    shutil.rmtree(large.root / "web")
    (large.root / "web").symlink_to(outside)
    write(outside, {"till.py": "HIDDEN\n"})
    (large.root / "far/tickets.py").unlink()
    (large.root / "far/tickets.py").symlink_to(outside / "tickets.py")
    index = large.run_dir / ".workspace/late.json.z"
    saved = json.loads(zlib.decompress(index.read_bytes()))
    for path in ("../outside/till.py", str(outside / "till.py"), "far/.env"):
        saved["stamps"][path] = [7, 0, 0o644]
    index.write_bytes(zlib.compress(json.dumps(saved).encode()))
    large.open()
    assert large.look("grep", "HIDDEN").startswith("No line")


def test_a_file_that_git_filters_is_shown_cleaned(tmp_path):
    root = write(tmp_path / "project", {".gitattributes": "*.cfg filter=strip\n", "far/site.cfg": "a\nHIDDEN\n"})
    git(root, "init")
    git(root, "config", "filter.strip.clean", "grep -v HIDDEN")
    assert Large(tmp_path, has_git=True).look("read", "far/site.cfg") == "a"
