import asyncio
import base64
import re
import sys
from contextlib import ExitStack

import pytest

from crossfire.domain.results import WorkspaceSpec
from crossfire.text.masks import Masks
from crossfire.workspace import Snapshot
from crossfire.workspace.check import Shell, touched
from crossfire.workspace.check.limits import Limits
from crossfire.workspace.frozen import FileStore, StoredFile
from tests.support.checks import contents, environment, write

KEY = "sk-or-" + "v1-" + "0123456789abcdef" * 4
MB = 1024 * 1024
only_sandboxed = pytest.mark.parametrize("sandbox", [True], indirect=True)


class Terminal:
    """A shell whose trees are given as texts."""

    def __init__(self, shell, store):
        self.shell, self.store = shell, store

    def tree(self, files):
        return {
            path: None if text is None else StoredFile(self.store.put(text.encode()), 0o644)
            for path, text in (files or {}).items()
        }

    def run(self, command, files=None, owner="writer"):
        return asyncio.run(self.shell.run(owner, self.tree(files), command))

    def says(self, command, files=None, owner="writer"):
        return self.run(command, files, owner)[0].output

    def reproduce(self, command, files=None):
        return asyncio.run(self.shell.reproduce(self.tree(files), command))


@pytest.fixture
def terminal(root, sandbox, tmp_path):
    def make(files, limits=None, **options):
        snapshot = Snapshot.take(write(root, files), warn=print, say=print)
        snapshot.freeze(tmp_path / "run")
        store = FileStore(tmp_path / "run")
        spec = WorkspaceSpec(**{"root": str(root), "sandbox": sandbox, "verify": sys.executable, **options})
        shell = Shell(spec, store, Masks("salt", files.values()), limits)
        stack.callback(shell.close)
        return Terminal(shell, store)

    with ExitStack() as stack:
        yield make


def test_a_command_sees_the_tree_and_tells_what_it_changed(terminal, root, temp):
    one = terminal({"a": "1", "b": "2", "c": "3", "d/e": "4", ".gitignore": "*.log\nout/\n"})
    before = contents(root)
    command = (
        "cat a n; echo 5 >b; rm -r d; chmod 755 c; mkdir out __pycache__; touch new x.log out/y __pycache__/z; exit 3"
    )
    run, changed = one.run(command, {"a": "A", "n": "N"})
    assert (run.output, run.exit_code, run.stopped_by) == ("AN", 3, "")
    assert changed.files == {"b": (b"5\n", 0o644), "c": (b"3", 0o755), "d/e": None, "new": (b"", 0o644)}
    assert contents(root) == before
    one.shell.close()
    assert not list(temp.iterdir())


def test_the_next_tree_replaces_the_projects_files_and_leaves_the_others(terminal):
    one = terminal({"a": "1", "b": "2", "c": "3"})
    one.run('echo x >a; rm b; echo S >scratch; echo T >"$TMPDIR/t"', {"c": "C", "n": "N"})
    run, changed = one.run('cat a b c scratch "$TMPDIR/t"; ls')
    assert run.output.split() == ["123S", "T", "a", "b", "c", "scratch"]
    assert changed.files == {}
    assert one.says("ls", owner="other").split() == ["a", "b", "c"]


def test_a_file_that_changes_and_changes_back_is_seen_each_time(terminal):
    one, show = terminal({"m.py": "V = 1\n"}), f"{sys.executable} -c 'import m; print(m.V)'"
    assert [one.says(show, files) for files in ({}, {"m.py": "V = 2\n"}, {"m.py": "V = 3\n"}, {})] == list("1231")


def test_nothing_is_left_for_a_repro_or_the_next_owner(terminal):
    one = terminal({"a": "1", "node_modules/p/index.js": "", ".gitignore": "gen\n", "gen": "G"})
    places = '. node_modules .git "$HOME/.cache" "$TMPDIR"'
    litter = (
        f'for d in {places}; do touch "$d/left"; done; t=$(mktemp); cp -p a $t; echo -n 2 >a; touch -r $t a; rm gen'
    )
    look = f"cat a gen; find {places} -name left"
    one.run(litter)
    asyncio.run(one.shell.release("writer"))
    assert one.reproduce(look).output == "1G"
    one.reproduce(litter)
    assert one.says(look, owner="next") == "1G"


def test_no_secret_can_be_read_back(terminal, root, monkeypatch):
    monkeypatch.setenv("DATABASE", "made-up-address")
    files = {"config.py": f"KEY = '{KEY}'\n", ".env": "A=made-up", ".gitignore": "*.db\n", "a.db": f"\0{KEY}"}
    one = terminal(files, verify_env=("DATABASE",), sandbox_read=(str(root / ".env"),))
    command = "{ cat config.py new.py .env a.db; git show HEAD; env; } 2>/dev/null | base64"
    for output in (one.says(command, {"new.py": KEY}), one.reproduce(command, {"new.py": KEY}).output):
        read = base64.b64decode(output).decode()
        assert read.count("MASKED_SECRET_") == 3
        assert KEY not in read
        assert "made-up" not in read


def test_what_is_borrowed_holds_no_secret_either(terminal, root):
    environment(root / ".venv")
    password = "Tr0ub4" + "dor-and-3-horses"
    write(root, {".venv/bin/postactivate": f"export API_KEY={KEY}\n", "local.py": f'DB_PASSWORD = "{password}"\n'})
    output = terminal({".gitignore": "local.py\n"}).says("cat .venv/bin/postactivate local.py | base64")
    assert re.fullmatch(r'DB_PASSWORD = "MASKED_SECRET_\w+"\n', base64.b64decode(output).decode())


def test_a_daemon_ends_with_its_command(terminal):
    daemon = "import os, socket; os.setsid(); s = socket.socket(socket.AF_UNIX); s.bind('s'); s.listen()\n"
    daemon += "s.settimeout(60); s.accept()[0].send(b'!')"
    one = terminal({"daemon.py": daemon})
    assert one.run(f"({sys.executable} daemon.py &>/dev/null &); until [ -e s ]; do sleep 0.02; done")[0].exit_code == 0
    knock = "import socket; s = socket.socket(socket.AF_UNIX); s.connect('s'); s.recv(1)"
    assert "Connection" in one.says(f'{sys.executable} -c "{knock}"')


def test_git_shows_the_change_and_can_stash_it(terminal):
    one = terminal({"a": "1\n"})
    command = "git diff --name-only; git stash -q; cat a; git stash pop -q; cat a; git rev-list --count HEAD"
    assert one.says(command, {"a": "2\n"}).split() == ["a", "1", "2", "1"]


def test_a_file_is_read_once_it_is_staged(terminal):
    one = terminal({"a": "1"})
    assert one.run("echo N >new; echo S >scratch")[1].staged == set()
    changed = one.run("git add new a")[1]
    assert (changed.staged, changed.files) == ({"new"}, {"new": (b"N\n", 0o644)})
    assert one.run("true", {"new": "N\n"})[1].staged == {"new"}


def test_links_special_files_and_too_many_files_are_named(terminal, monkeypatch):
    monkeypatch.setattr(touched, "MAX_FILES", 2)
    monkeypatch.setattr(touched, "MAX_FILE_BYTES", 10)
    changed = terminal({"z": "1"}).run("ln -s z link; mkfifo pipe; seq 100 >big; touch a b; echo 2 >z")[1]
    assert set(changed.files) == {"z", "a"}
    assert [sentence.rpartition(": ")[2] for sentence in changed.left_out] == ["b.", "big.", "link, pipe."]


@pytest.mark.parametrize("planted", ["d", "d/a", "../project", "node_modules"])
def test_a_link_in_the_copy_is_never_followed(terminal, tmp_path, planted):
    outside = write(tmp_path / "outside", {"a": "mine", "d/a": "mine"})
    one, before = terminal({"d/a": "1", "node_modules/p/index.js": ""}), contents(outside)
    target = outside / "a" if planted == "d/a" else outside
    changed = one.run(f'cd "$HOME/../project"; p=$PWD/{planted}; mv "$p" "$HOME/moved"; ln -s {target} "$p"')[1]
    assert not any(changed.files.values())
    assert one.says("cat d/a", {"d/a": "2"}) == "2"
    asyncio.run(one.shell.release("writer"))
    assert one.reproduce("cat d/a").output == "1"
    one.shell.close()
    assert contents(outside) == before


def test_deep_and_closed_folders_are_cleared(terminal, temp):
    one = terminal({"a": "1"})
    deep = f'{sys.executable} -c \'import os\nfor _ in range(1200): os.mkdir("d"); os.chdir("d")\''
    assert one.reproduce(f"{deep} && mkdir -p x/y && chmod 0 x/y x").exit_code == 0
    assert one.reproduce("ls").output == "a"
    one.shell.close()
    assert not list(temp.iterdir())


def test_the_projects_environment_is_used_without_a_check(terminal, root):
    environment(root / ".venv")
    assert terminal({"tests/check.py": "print('ran')"}, verify=None).says("runner") == "ran"


def test_an_empty_project_and_odd_commands(terminal):
    one = terminal({}, root=None)
    assert one.says("[[ -f a ]] && git status --short", {"a": ""}) == "?? a"
    assert [one.reproduce(command).exit_code for command in ("a\0b", "#" * 200_000, "# \ud83d")] == [126, 126, 0]


def test_a_repro_that_the_shell_cannot_parse_counts_as_not_started(terminal):
    one = terminal({"broken.sh": "if ("})
    unparsed = ("None (it needs a browser)", "python3 -c 'print(1", "import fares\nassert fares.fare(99) < 20")
    assert [one.reproduce(command).exit_code for command in unparsed] == [126, 126, 126]
    failing = ("exit 2", "sh broken.sh", "shopt -s extglob\necho !(a); exit 2")
    assert [one.reproduce(command).exit_code for command in failing] == [2, 2, 2]


def test_long_output_keeps_its_ends_plain_and_masked(terminal):
    output = terminal({"k": KEY}).says(f"printf '\\033[31mfirst\\n'; seq 20000; echo {KEY}")
    assert output.startswith("first\n1\n2\n")
    assert "lines left out]" in output
    assert "\n20000\nMASKED_SECRET_" in output
    assert len(output) < 12_100


HOLD = f"{sys.executable} -c 'import time; held = b\"x\" * 80_000_000; time.sleep(60)'"


@pytest.mark.parametrize(
    ("limits", "command", "named"),
    [
        (Limits(seconds=0.3), "sleep 60", "the time limit of 0.3 s"),
        (Limits(memory=50 * MB), HOLD, "the memory limit"),
        (Limits(processes=10), "for n in $(seq 20); do sleep 60 & done; wait", "the limit of 10 processes"),
        (Limits(output=MB // 10), "seq 100000; sleep 60", "the output limit"),
        (Limits(disk=MB), "head -c 5000000 /dev/zero >big", "the disk limit"),
        (Limits(disk=MB), "rm a; for n in $(seq 9); do head -c 500000 /dev/zero >big$n; done", "the disk limit"),
    ],
    ids=["time", "memory", "processes", "output", "one file", "many files"],
)
def test_each_limit_stops_a_command_and_is_named(terminal, limits, command, named):
    one = terminal({"a": ""}, limits)
    run, changed = one.run(command)
    assert (run.exit_code, run.stopped_by[: len(named)], changed.files) == (None, named, {})
    if "disk" in named:
        assert one.says("ls") == "a"


@only_sandboxed
@pytest.mark.skipif(sys.platform != "linux", reason="only bubblewrap keeps folders in memory")
def test_files_in_memory_count_as_memory_and_tmp_lasts(terminal):
    one = terminal({}, Limits(memory=50 * MB))
    run = one.run("echo kept >/tmp/note; head -c 80000000 /dev/zero >/dev/shm/big; sleep 60")[0]
    assert run.stopped_by.startswith("the memory limit")
    assert one.says("cat /tmp/note") == "kept"


def test_reserved_address_space_is_no_memory(terminal):
    reserve = "import mmap, time; m = mmap.mmap(-1, 1 << 33, prot=0); time.sleep(0.3)"
    assert terminal({}, Limits(memory=100 * MB)).reproduce(f"{sys.executable} -c '{reserve}'").exit_code == 0
