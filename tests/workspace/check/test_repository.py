import asyncio
import subprocess
from contextlib import closing

import pytest

from crossfire.domain.results import WorkspaceSpec
from crossfire.text.masks import Masks
from crossfire.workspace.check import Checker, Shell
from crossfire.workspace.frozen import FileStore
from tests.support.checks import contents, frozen, write


def git(folder, *arguments):
    who = ("-c", "user.name=t", "-c", "user.email=t@example.org")
    return subprocess.run(["git", *who, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def commit(folder, files):
    write(folder, files)
    git(folder, "add", ".")
    git(folder, "commit", "-m", "made-up message")


@pytest.fixture
def repository(root):
    git(root, "init", "-b", "main")
    git(root, "remote", "add", "origin", "https://me:made-up@example.org/a.git")
    commit(root, {"app/a": "made-up past\n", "other/b": "made-up neighbour\n", ".gitignore": "*.gen\n"})
    git(root, "tag", "v1.2")
    commit(root, {"app/a": "1\n"})
    git(root, "checkout", "-b", "topic")
    commit(root, {"app/c": "3\n"})
    return write(root, {"app/x.gen": ""})


@pytest.fixture
def says(tmp_path, sandbox):
    def run(workspace, command, changes=None):
        with closing(Checker(WorkspaceSpec(root=str(workspace), verify=command, sandbox=sandbox))) as checker:
            return asyncio.run(checker.run(frozen(workspace, tmp_path / "run", changes))).output

    return run


def test_git_sees_the_candidate_as_uncommitted_work(says, repository):
    before = contents(repository)
    command = (
        "git status --short; git ls-files app; git diff --name-only main; git branch --show-current; git commit -qam x"
    )
    lines = says(repository, command, {"app/a": "2\n", "app/new *": ""}).split("\n")
    assert [line.strip() for line in lines] == [
        *("M app/a", 'A "app/new *"'),
        *("app/a", "app/c", "app/new *"),
        *("app/a", "app/new *"),
        "topic",
    ]
    assert contents(repository) == before


def test_the_version_is_described_as_in_the_users_repository(says, repository):
    assert git(repository, "describe", "--tags").startswith("v1.2-2-g")
    assert says(repository, "git describe --tags --dirty").startswith("v1.2-2-g")
    assert says(repository, "git describe --dirty", {"app/a": "2\n"}).endswith("-dirty")


@pytest.mark.parametrize("linked", [False, True], ids=["subfolder", "subfolder of a linked worktree"])
def test_a_subfolder_keeps_its_place_and_gives_nothing_else_away(says, repository, tmp_path, linked):
    if linked:
        git(repository, "worktree", "add", tmp_path / "linked")
        repository = tmp_path / "linked"
    command = 'cat "$(git rev-parse --show-toplevel)/app/a"; git rev-parse --show-prefix; git status --short'
    assert says(repository / "app", command, {"a": "2\n"}).split() == ["2", "app/", "M", "a"]
    everything = says(repository / "app", "git log --all -p; git config -l; git cat-file --batch --batch-all-objects")
    assert "diff --git a/app/a" in everything
    assert "made-up" not in everything


def test_a_folder_outside_any_repository_gets_none(says, root):
    assert "not a git repository" in says(write(root, {"a": ""}), "git status")


def test_files_with_other_line_ends_are_clean(says, repository):
    (repository / "app/run.bat").write_bytes(b"a\r\n")
    assert says(write(repository, {".gitattributes": "*.bat text eol=crlf\n"}), "git status --short") == ""


def test_a_models_paths_start_at_the_workspace(repository, tmp_path, sandbox):
    frozen(repository / "app", tmp_path / "run")
    spec = WorkspaceSpec(root=str(repository / "app"), sandbox=sandbox)
    with closing(Shell(spec, FileStore(tmp_path / "run"), Masks())) as shell:
        command = "echo 2 >a; touch n o.gen; git add n; git diff --name-only; git describe"
        run, touched = asyncio.run(shell.run("writer", {}, command))
    assert (run.output.split(), set(touched.files), touched.staged) == (["a", "v1.2"], {"a", "n"}, {"n"})
