"""A draft is what its writer's tools and commands made of a copy."""

import asyncio
import shutil
from pathlib import Path

import pytest

from crossfire.domain.results import WorkspaceSpec
from crossfire.edits.review_diffs import files_in
from crossfire.text.masks import Masks
from crossfire.workspace import Workbench, apply_tree, is_applied
from crossfire.workspace.check import Shell
from crossfire.workspace.earlier_result import carry_over
from crossfire.workspace.frozen import FileStore
from tests.support.projects import Project, RecordingChecker, block, edit, git, write

FARES = "def fare(zones):\n    return zones * 2\n\n\ndef refund(paid):\n    return paid // 2\n"
TEST = "def test_fare():\n    assert fare(2) == 4\n"
TOKEN = "gh" + "p_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
SETTINGS = f'TOKEN = "{TOKEN}"\nRETRIES = 1\n'
LOGO = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
FILES = {"fares.py": FARES, "test_fares.py": TEST, "settings.py": SETTINGS, "logo.png": LOGO}


class Writer:
    """Holds the tree, as the engine does."""

    def __init__(self, folder, files, **spec):
        self.run_dir, self.tree = folder / "run", ""
        root = str(Project(folder, files).root) if files else None
        self.spec, self.masks = WorkspaceSpec(root=root, **spec), Masks("salt", [SETTINGS])
        self.checker = RecordingChecker() if "verify" in spec else None
        self.open()

    def open(self, **options):
        self.shell = Shell(self.spec, FileStore(self.run_dir), self.masks)
        self.bench = Workbench(
            self.run_dir, self.spec, "Fix it.", self.checker, masks=self.masks, shell=self.shell, **options
        )
        self.copies = self.bench.copies

    def _took(self, changed):
        assert not changed.is_refused or changed.tree == self.tree
        self.tree, self.said = changed.tree, changed.message
        return changed

    def edit(self, path, old, new):
        return self._took(self.copies.edit(self.tree, path, old, new))

    def write(self, path, content):
        return self._took(self.copies.write(self.tree, path, content))

    def run(self, command):
        ran, changed = asyncio.run(self.copies.run("writer", self.tree, command))
        self._took(changed)
        assert ran.exit_code == 0, ran.output
        return ran.output

    def try_out(self, reply="Done.", may_cut=False):
        return asyncio.run(self.bench.try_out(reply, None, may_cut, self.tree))

    def go_on(self, reply="Done.", may_cut=False):
        trial = self.try_out(reply, may_cut)
        self.tree = trial.tree
        return trial

    def files(self, reply="Done.", may_cut=False):
        trial, store = self.try_out(reply, may_cut), FileStore(self.run_dir)
        assert not trial.unapplied
        tree = store.tree(trial.tree) if trial.tree else {}
        return {path: stored and store.get(stored) for path, stored in tree.items()}


@pytest.fixture
def make(tmp_path):
    made = []

    def make(files=FILES, **spec):
        made.append(Writer(tmp_path, files, **spec))
        return made[-1]

    yield make
    for writer in made:
        writer.shell.close()


def test_an_edit_replaces_part_of_a_line_and_keeps_how_the_file_is_saved(make):
    old = "Le café est fermé, et la crêperie à côté aussi.\r\nIl est très tôt.\r\n"
    writer = make({"a.txt": old.encode("cp1252")})
    writer.edit("./a.txt", "très tôt.", "déjà tard.\nBonsoir.")
    assert writer.files() == {"a.txt": old.replace("très tôt.", "déjà tard.\r\nBonsoir.").encode("cp1252")}
    assert writer.copies.texts(writer.tree)["a.txt"].endswith("tard.\nBonsoir.\n")
    assert "has no '→'" in writer.edit("a.txt", "Bonsoir", "→").message


def test_an_edit_whose_indentation_is_off_is_fitted_and_one_that_is_undone_leaves_nothing(make):
    writer = make()
    writer.edit("fares.py", "  def fare(zones):\n      return zones * 2", "  def fare(zones):\n      return zones * 3")
    assert writer.files() == {"fares.py": FARES.replace("* 2", "* 3").encode()}
    assert writer.edit("fares.py", "* 3", "* 2").tree == ""


@pytest.mark.parametrize(
    ("path", "old", "new", "reason"),
    [
        ("fares.py", "return zone * 2", "return 0", "the file has:\n    return zones * 2"),
        ("fares.py", "return", "yield", "occur 2 times (lines 2, 6)"),
        ("fares.py", "", "x = 1", "`old` is empty"),
        ("fares.py", "    return zones * 2", "    # ... existing code ...", "left out"),
        ("b/fares.py", "x", "y", "but there is fares.py"),
        ("test_fares.py", "== 4", "== 5", "existing test"),
        ("logo.png", "PNG", "GIF", "not a text file"),
        ("../a.py", "", "x", "outside the workspace"),
        ("/etc/hosts", "", "x", "outside the workspace"),
        ("/tmp/../etc/hosts", "", "x", "not a file's name"),
        (".git/config", "", "x", ".git"),
        ("conftest.py", "", "x = 1", "sets up the check"),
        ("fares.py/a.py", "", "x = 1", "clashes"),
        ("FARES.py", "", "x = 1", "clashes"),
    ],
)
def test_what_could_never_be_part_of_the_draft_is_refused_at_once(make, path, old, new, reason):
    changed = make(verify="pytest").edit(path, old, new)
    assert (changed.is_refused, changed.tree) == (True, "")
    assert reason in changed.message


def test_a_syntax_error_is_mentioned_and_fails_the_trial(make):
    writer = make()
    assert "fares.py, line 2" in writer.edit("fares.py", "zones * 2", "zones *").message
    assert writer.try_out().failed


def test_scratch_stays_out_until_it_is_added_and_is_named_once(make):
    writer = make()
    writer.run("sed -i 's/\\* 2/* 3/' fares.py; echo 'x = 1' | tee a.py b.py c.py")
    assert "a.py, b.py, c.py" in writer.said
    assert "git add" in writer.said
    writer.run("echo 'y = 2' >> c.py")
    assert (writer.said, set(writer.files())) == ("", {"fares.py"})
    writer.run("git add a.py")
    assert writer.said == "Now part of your change: a.py."
    writer.edit("b.py", "1", "2")
    assert set(writer.files()) == {"fares.py", "a.py", "b.py"}
    writer.run("rm a.py b.py && git checkout -q fares.py")
    assert writer.files() == {}


def test_a_module_that_a_command_made_counts_if_the_draft_imports_it(make):
    writer = make()
    writer.run("echo 'import tables' > rates.py; echo 'X = 1' > tables.py; echo 'import fares' > zones.py")
    writer.edit("fares.py", "def fare(zones):", "from rates import tables\n\n\ndef fare(zones):")
    assert set(writer.try_out().files) == {"fares.py", "rates.py", "tables.py"}


def test_scratch_survives_a_resume_and_reaches_neither_a_trial_nor_a_repro(make):
    writer = make()
    writer.write("/tmp/in/try.py", "print('tried')\n")
    writer.run("echo noted > notes.txt")
    writer.edit("fares.py", "* 2", "* 3")
    writer.shell.close()
    writer.open()
    assert writer.run("cat /tmp/in/try.py notes.txt").split() == ["print('tried')", "noted"]
    writer.run("sed -i s/tried/again/ /tmp/in/try.py")
    assert "again" in writer.run("cat /tmp/in/try.py")
    absent = "test ! -e notes.txt && test ! -e /tmp/in && grep -q '3$' fares.py"
    assert asyncio.run(writer.copies.reproduce(writer.tree, absent)).exit_code == 0
    assert set(writer.copies.texts(writer.try_out().tree)) == {"fares.py"}


def test_a_moved_file_counts_also_if_it_is_binary_or_was_changed_or_copied_first(make):
    writer = make()
    writer.run("mkdir art && mv logo.png art/ && cp fares.py prices.py && sed -i 's/\\* 2/* 3/' prices.py")
    writer.run("rm fares.py")
    moved = {"art/logo.png": LOGO, "prices.py": FARES.replace("* 2", "* 3").encode()}
    assert writer.files() == {"logo.png": None, "fares.py": None, **moved}


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("sed -i s/4/5/ test_fares.py", "existing test"),
        ("rm test_fares.py", "existing test"),
        ("mv fares.py conftest.py", "sets up the check"),
        ("echo x >> logo.png", "not a text file"),
        ("mv settings.py public.py", "cannot stand there"),
        ("cat settings.py >> fares.py", "cannot stand there"),
    ],
)
def test_a_commands_change_that_is_not_allowed_is_undone(make, command, reason):
    writer = make(verify="pytest")
    listing = "cksum fares.py test_fares.py settings.py logo.png"
    before = writer.run(listing)
    writer.run(command)
    assert writer.said.startswith("Undone")
    assert reason in writer.said
    assert (writer.run(listing), writer.try_out().files) == (before, ())


def test_a_file_that_is_all_secret_is_not_lost_by_a_move(make):
    writer = make({"access.py": SETTINGS.partition("\n")[0]})
    _, changed = asyncio.run(writer.copies.run("writer", "", "mv access.py login.py; touch notes"))
    assert "cannot stand there" in changed.undone
    assert "Scratch" in changed.message
    assert "Scratch" not in changed.undone
    assert "access.py" not in writer.copies.texts(changed.tree)


def test_a_command_keeps_a_files_line_ends_and_may_make_it_executable(make):
    writer = make({"a.txt": "one\r\ntwo\r\n"})
    writer.run("printf 'one\\ntwo\\nthree\\n' > a.txt; echo true > go; chmod +x a.txt go; git add go")
    assert "a.txt becomes executable" in writer.said
    assert writer.files() == {"a.txt": b"one\r\ntwo\r\nthree\r\n", "go": b"true\n"}
    tree = FileStore(writer.run_dir).tree(writer.try_out().tree)
    assert [bool(stored.mode & 0o100) for stored in tree.values()] == [True, True]


@pytest.mark.parametrize("way", ["apply", "git apply"])
def test_chmod_reaches_the_workspace_but_not_for_a_protected_file(make, way):
    writer = make(protect=("test_fares.py",))
    writer.run("chmod +x *; echo '# End.' >> fares.py")
    assert "Undone: test_fares.py is protected" in writer.said
    trial, root = writer.go_on(), Path(writer.spec.root)
    assert writer.try_out().patch == trial.patch
    assert "+++ settings.py\t(made executable)" in trial.diff
    assert [file.path for file in files_in(trial.diff)] == ["fares.py"]
    if way == "apply":
        apply_tree(writer.run_dir, root, trial.tree)
    else:
        (writer.run_dir / "fix.patch").write_text(trial.patch)
        git(root, "apply", writer.run_dir / "fix.patch")
    assert is_applied(writer.run_dir, root, trial.tree)
    assert [name for name in FILES if not (root / name).stat().st_mode & 0o100] == ["test_fares.py"]
    assert ((root / "settings.py").read_text(), (root / "logo.png").read_bytes()) == (SETTINGS, LOGO)

    (root / "settings.py").chmod(0o644)
    assert not is_applied(writer.run_dir, root, trial.tree)
    later = Project(shutil.copytree(root, root.parent / "later/project").parent, {})
    carried = carry_over(trial.tree, FileStore(writer.run_dir), FileStore(later.run_dir), has_workspace=True)
    assert {path: stored.mode for path, stored in FileStore(later.run_dir).tree(carried.tree).items()} == {
        "settings.py": 0o755
    }


def test_a_script_that_is_replaced_by_a_plain_file_stays_executable(make, tmp_path):
    (write(tmp_path / "project", {"go": ""}) / "go").chmod(0o755)
    writer = make({"go": "true\n"})
    writer.run("sed s/true/false/ go > new && mv new go")
    assert "go keeps its mode" in writer.said
    assert FileStore(writer.run_dir).tree(writer.try_out().tree)["go"].mode == 0o755


def test_a_secret_is_masked_in_every_copy_and_real_in_the_patch(make):
    writer = make(verify="true")
    writer.run("sed -i 's/RETRIES = 1/RETRIES = 2/' settings.py")
    trial = writer.go_on()
    assert writer.checker.seen[0]["settings.py"] == SETTINGS.replace("= 1", "= 2").encode()
    assert TOKEN not in trial.diff + writer.copies.texts(trial.tree)["settings.py"]
    assert writer.run("grep -c MASKED_SECRET settings.py").strip() == "1"
    writer.edit("settings.py", "= 2", "= 3")
    assert writer.files() == {"settings.py": SETTINGS.replace("= 1", "= 3").encode()}


def test_an_overwritten_secret_goes_back_unless_that_is_declared(make):
    writer = make()
    assert "would destroy" in writer.edit("settings.py", writer.masks.hide(TOKEN), "your-token").message
    assert "would destroy" in writer.try_out().unapplied[0]
    assert writer.go_on(may_cut=True).removed == ("settings.py: the value of a secret",)
    assert writer.try_out().unapplied == ()


@pytest.mark.parametrize("tool", ["write", "run"])
def test_what_a_whole_new_version_lacks_must_be_declared_once(make, tool):
    writer = make()
    if tool == "write":
        writer.write("fares.py", FARES.partition("\n\n")[0] + "\n")
    else:
        writer.run("head -n 2 fares.py > short && mv short fares.py")
    assert "lacks refund" in writer.said
    assert "lacks refund" in writer.go_on().unapplied[0]
    assert "refund" in writer.go_on(may_cut=True).removed[0]
    writer.write("fares.py", "def fare(zones):\n    return zones * 3\n")
    trial = writer.try_out()
    assert (trial.unapplied, len(trial.removed)) == ((), 1)


def test_what_an_edit_deleted_or_put_back_is_no_loss(make):
    writer = make()
    refund = "\n\ndef refund(paid):\n    return paid // 2\n"
    writer.edit("fares.py", refund, "")
    writer.run("sed -i 's/\\* 2/* 3/' fares.py")
    assert (writer.said, writer.try_out().unapplied, writer.try_out().removed) == ("", (), ())
    writer.tree = ""
    writer.write("fares.py", "def fare(zones):\n    return zones * 3\n")
    writer.edit("fares.py", "* 3\n", f"* 3\n{refund}")
    assert writer.files() == {"fares.py": FARES.replace("* 2", "* 3").encode()}


def test_a_placeholder_is_no_file_whichever_way_it_comes(make):
    lazy = FARES.replace("    return paid // 2", "    # ... existing code ...\n    return 0")
    writer = make()
    assert writer.write("fares.py", lazy).is_refused
    writer.run(f"cat > fares.py <<'END'\n{lazy}END")
    assert "left out" in writer.try_out(may_cut=True).unapplied[0]


HEAD = "def fare(zones):"
GUARD = f"{HEAD}\n    if zones < 0:\n        return 0"
TRIPLE = edit("fares.py", "    return zones * 2", "    return zones * 3")
THIRD = edit("fares.py", "    return paid // 2", "    return paid // 3")


@pytest.mark.parametrize(
    ("first", "second", "changes"),
    [
        (TRIPLE, THIRD, {"* 2": "* 3", "// 2": "// 3"}),
        (TRIPLE, TRIPLE + THIRD, {"* 2": "* 3", "// 2": "// 3"}),
        (TRIPLE + THIRD, TRIPLE, {"* 2": "* 3", "// 2": "// 3"}),
        (TRIPLE, edit("fares.py", "    return zones * 3", "    return zones * 4"), {"* 2": "* 4"}),
        (TRIPLE + THIRD, TRIPLE.replace("* 3", "* 4"), {"* 2": "* 4"}),
        (edit("fares.py", HEAD, GUARD), edit("fares.py", HEAD, GUARD) + THIRD, {HEAD: GUARD, "// 2": "// 3"}),
        (edit("fares.py", HEAD, f"{GUARD}1"), edit("fares.py", HEAD, GUARD), {HEAD: GUARD}),
        (TRIPLE.replace("* 3", "* 3\n    slip()"), TRIPLE, {"* 2": "* 3"}),
        (TRIPLE, block("fares.py", FARES.replace("// 2", "// 3")), {"// 2": "// 3"}),
        (TRIPLE, "As in:\n```python\nassert fare(1) == 3\n```\n", {"* 2": "* 3"}),
    ],
)
def test_blocks_go_on_top_of_a_draft_or_give_its_change_again(make, first, second, changes):
    writer, expected = make(), FARES
    for old, new in changes.items():
        expected = expected.replace(old, new)
    writer.go_on(first)
    assert writer.files(second) == {"fares.py": expected.encode()}


def test_a_note_may_quote_the_edits_and_show_examples(make):
    writer = make()
    writer.edit("fares.py", "    return zones * 2", "    # per zone\n    return zones * 3")
    expected = writer.files()
    diff = "```diff\n--- a/fares.py\n+++ b/fares.py\n@@\n-    return zones * 2\n+    return zones * 3\n```\n"
    for note in (TRIPLE, diff, "fares.py:\n```python\nreturn zones *\n```\n"):
        assert writer.files(note) == expected
        assert not writer.try_out(note).failed


def test_a_drafts_own_test_is_open_to_its_author_and_the_projects_is_not(make):
    writer = make(verify="pytest")
    writer.go_on(block("test_new.py", TEST) + block("test_fares.py", f"{TEST}    assert fare(0) == 1\n"))
    assert not writer.edit("test_new.py", "== 4", "== 5").is_refused
    assert not writer.edit("test_fares.py", "== 1", "== 0").is_refused
    trial = writer.try_out(edit("test_fares.py", "    assert fare(2) == 4", "    pass"))
    assert (len(trial.rejected), trial.files) == (1, ("test_fares.py", "test_new.py"))
    assert "+    assert fare(0) == 0" in trial.patch
    assert set(writer.files(block("test_new.py", action="delete"))) == {"test_fares.py"}


def test_a_whole_file_must_keep_what_the_result_under_revision_had(make):
    writer = make()
    writer.go_on(block("more.py", FARES))
    writer.open(starting_tree=writer.tree)
    assert "refund" in writer.try_out(block("more.py", FARES.partition("\n\n")[0] + "\n")).unapplied[0]


CODE = f"```python\n{FARES}```\n"
USAGE = "```python\nfrom solution import fare\nprint(fare(2))\n```\n"


@pytest.mark.parametrize(
    ("reply", "files"),
    [
        (CODE, ("solution.py",)),
        (f"{CODE}Use it so:\n{USAGE}```sh\npython solution.py\n```", ("solution.py",)),
        ("```java\npublic final class Fares {\n}\n```", ("Fares.java",)),
        (block("a.py", FARES) + block("b.py", TEST), ("a.py", "b.py")),
        (f"{CODE}```python\n{TEST}```", ()),
        (block("a.py", FARES) + edit("theirs.py", "a", "b"), ()),
        ("It cannot be done.", ()),
    ],
)
def test_with_no_workspace_a_reply_has_a_tree_only_if_that_holds_all_of_its_code(make, reply, files):
    trial = make(None).try_out(reply)
    assert (trial.files, bool(trial.tree), trial.listing, trial.failed) == (files, bool(files), "", False)


def test_with_no_workspace_the_listing_is_the_work(make):
    writer = make(None)
    writer.go_on(CODE)
    assert writer.try_out(USAGE).listing == f"```py path=solution.py\n{FARES}```"
    assert "* 3" in writer.try_out(CODE.replace("* 2", "* 3")).listing
    writer.write("read me.md", "```\nfare\n```\n")
    trial = writer.try_out()
    writer.tree = ""
    assert writer.try_out(trial.listing).tree == trial.tree


def test_with_no_workspace_files_from_a_command_are_the_work_if_there_is_no_other(make):
    writer = make(None)
    writer.run(f"cat > solution.py <<'END'\n{FARES}END\npython3 -c 'import solution'")
    assert writer.files() == writer.files(USAGE) == {"solution.py": FARES.encode()}
    assert writer.try_out(CODE.replace("* 2", "* 3")).listing == ""
    assert set(writer.files(block("fares.py", FARES))) == {"fares.py"}
