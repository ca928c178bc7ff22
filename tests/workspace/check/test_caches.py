import asyncio
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import pytest

from crossfire.domain.results import WorkspaceSpec
from crossfire.text.masks import Masks
from crossfire.workspace.check import Checker, Shell
from crossfire.workspace.check.temp_folder import TempFolder
from crossfire.workspace.frozen import FileStore
from tests.support.checks import candidate, contents, frozen, write

OWN, THEIRS = "a" * 16, "b" * 16
LOCK = '[[package]]\nname = "fares"\n\n[[package]]\nname = "serde-json"\nsource = "registry"\n'


@pytest.fixture
def checks(root, tmp_path, sandbox):
    """Gives a function that runs the project's check.sh on one candidate after another."""

    def make(project):
        files = frozen(write(root, project), tmp_path / "run")
        checker = stack.enter_context(
            closing(Checker(WorkspaceSpec(root=str(root), verify="sh check.sh", sandbox=sandbox)))
        )
        return lambda changes: asyncio.run(checker.run(replace(files, changes=candidate(changes).changes))).output

    with ExitStack() as stack:
        yield make


@pytest.mark.parametrize(
    "cache", ["target/debug/a", "$GOCACHE/a", "p/__pycache__/a", "a.tsbuildinfo", "node_modules/.vite/a"]
)
def test_each_candidate_starts_from_the_cache_of_the_untouched_project(checks, cache):
    script = f'mkdir -p "$(dirname "{cache}")"; cat name >>"{cache}"; cat "{cache}"'
    check = checks({"check.sh": script, "name": "0", "Cargo.toml": "", "node_modules/p/a": ""})
    assert [check({}), check({"name": "1"}), check({"name": "2"})] == ["0", "01", "02"]


def test_all_else_that_a_check_leaves_is_gone(checks):
    script = 'mkdir out .pytest_cache "$HOME/x" "$TMPDIR/x" && cat kept; echo spoiled >kept'
    check = checks({"check.sh": script, "kept": "as it was", ".gitignore": "out\n"})
    assert [check({}), check({"a": ""}), check({"b": ""})] == ["as it was"] * 3


def test_a_compilers_record_comes_with_what_it_emitted(checks):
    check = checks({"check.sh": "test -e a.tsbuildinfo || { mkdir out; touch a.tsbuildinfo out/a.js; }; ls out"})
    assert [check({}), check({"a": ""})] == ["a.js", "a.js"]


def test_only_changed_files_look_newer_than_the_cache(checks):
    script = "test -e target/built || { mkdir target; sleep 0.02; touch target/built; }; find a b -newer target/built"
    check = checks({"check.sh": script, "Cargo.toml": "", "a": "1", "b": "1"})
    assert [check(changes) for changes in ({"a": "2"}, {"b": "2"}, {}, {"a": "2"})] == ["a", "b", "", "a"]


def test_bytecode_is_kept_and_never_stale(checks):
    show = "import os, importlib.util as u; print(os.path.exists(u.find_spec('m').cached)); import m; print(m.V)"
    check = checks({"check.sh": f'{Path(sys.executable).resolve()} -c "{show}"', "m.py": "V = 1"})
    said = [check(changes).split() for changes in ({}, {"m.py": "V = 2"}, {"m.py": "V = 3"}, {"other": ""})]
    assert said == [["False", "1"], ["True", "2"], ["True", "3"], ["True", "1"]]


def test_a_deleted_package_leaves_no_folder(checks):
    check = checks(
        {"check.sh": "ls -d p* && mkdir -p p/__pycache__ && touch p/__pycache__/m.pyc", "p/m.py": "", "pp": ""}
    )
    assert [check({}).split(), check({"p/m.py": None}).split()] == [["p", "pp"], ["pp"]]


@pytest.fixture(autouse=True)
def python_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).resolve().parent}{os.pathsep}{os.environ['PATH']}")


def test_candidates_get_only_those_of_the_users_go_entries_that_the_project_uses(checks, tmp_path, monkeypatch):
    users = write(tmp_path / "go-build", {"00/used-d": "", "01/other-d": ""})
    monkeypatch.setenv("GOCACHE", str(users))
    times = [path.stat().st_mtime_ns for path in sorted(users.rglob("*"))]
    check = checks({"check.sh": 'cd "$GOCACHE"; ls */*; touch -c 00/used-d', "go.mod": ""})
    assert check({"a": ""}) == "00/used-d"
    assert [path.stat().st_mtime_ns for path in sorted(users.rglob("*"))] == times


def test_of_cargos_folder_only_other_peoples_crates_are_borrowed(checks, root, tmp_path, sandbox):
    borrowed = [
        f".fingerprint/serde-json-{THEIRS}/lib",
        f"build/serde-json-{THEIRS}/out/a",
        f"deps/libserde_json-{THEIRS}.rlib",
    ]
    own = [f".fingerprint/fares-{OWN}/lib", f"deps/fares-{OWN}", "fares", "incremental/fares/a"]
    write(root / "target/debug", dict.fromkeys(borrowed + own, "built"))
    script = "cd target/debug; find . -type f | cut -c3- | LC_ALL=C sort; rm -r deps"
    check = checks({"check.sh": script, "Cargo.toml": "", "Cargo.lock": LOCK, ".gitignore": "/target\n"})
    before = contents(root)
    assert check({}).split() == borrowed
    with closing(Shell(WorkspaceSpec(root=str(root), sandbox=sandbox), FileStore(tmp_path / "run"), Masks())) as shell:
        assert [asyncio.run(shell.reproduce({}, script)).output.split() for _ in range(2)] == [borrowed] * 2
    assert contents(root) == before


def test_what_a_killed_run_left_is_removed_by_the_next_and_a_live_runs_is_not(temp):
    program = (
        "from crossfire.workspace.check.temp_folder import TempFolder as T; t = T(); print(t.new_folder()); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-uc", program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(temp)},
    ) as other:
        folder = Path(other.stdout.readline().decode().strip())
        TempFolder().close()
        assert folder.name == "0"
        assert folder.is_dir()
        other.send_signal(signal.SIGKILL)
    TempFolder().close()
    assert not list(temp.iterdir())
