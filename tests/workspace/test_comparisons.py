"""Which commits a branch is compared with, by flags and in a push."""

import pytest

from crossfire.domain.errors import UsageError
from crossfire.workspace.change import from_git, from_push
from tests.support.projects import branched, commit, git, write

NONE = "0" * 40


@pytest.fixture
def team(tmp_path):
    git(write(tmp_path / "team", {}), "init", "-b", "main")
    return commit(tmp_path / "team", {"cart.py": "RATE = 1\n"})


@pytest.fixture
def mine(team, tmp_path):
    git(tmp_path, "clone", "team", "mine")
    return (tmp_path / "mine").resolve()


def add(root, name, text="x = 1\n"):
    return commit(root, {name: text}, f"Add {name}")


def colleague_adds(root, name, text="x = 1\n"):
    git(add(root, name, text), "commit", "--amend", "--no-edit", "--author", "Kim <kim@example.org>")


def summary(change):
    return change.name, sorted(file.path for file in change.files)


def read(root, base=None, **options):
    return summary(from_git(root, base, **{"staged": False, "warn": print, **options}).change)


def push(root, source, target, replaced=None):
    pushed = git(root, "rev-parse", source).strip()
    old = git(root, "rev-parse", replaced).strip() if replaced else "0" * len(pushed)
    return from_push(root, f"{source} {pushed} refs/heads/{target} {old}", warn=print).change


@pytest.mark.parametrize("how", ["branch", "merge", "rebase"])
def test_a_stale_local_base_brings_in_no_merged_work(team, mine, how):
    colleague_adds(team, "theirs.py")
    git(mine, "fetch")
    git(mine, "switch", "-c", "work", "origin/main" if how == "branch" else "main")
    add(mine, "own.py")
    if how != "branch":
        git(mine, how, "origin/main")
    assert read(mine, "main") == read(mine) == ("work against origin/main", ["own.py"])
    assert read(mine, git(mine, "rev-parse", "main").strip())[1] == ["own.py", "theirs.py"]


@pytest.mark.parametrize("remote", ["upstream", "project"])
def test_a_stale_fork_brings_in_no_merged_work(team, tmp_path, remote):
    git(tmp_path, "clone", "--bare", "team", "fork")
    git(tmp_path, "clone", "fork", "mine")
    colleague_adds(team, "theirs.py")
    mine = (tmp_path / "mine").resolve()
    git(mine, "remote", "add", "-f", remote, str(team))
    git(mine, "switch", "-c", "work", f"{remote}/main")
    add(mine, "own.py")
    for base in (None, "main", "origin/main"):
        assert read(mine, base) == (f"work against {remote}/main", ["own.py"])
    assert summary(push(mine, "work", "work")) == (f"work against {remote}/main", ["own.py"])


def test_a_copy_that_holds_the_users_own_work_hides_none_of_it(mine):
    git(mine, "switch", "-c", "work")
    git(add(mine, "own.py"), "update-ref", "refs/remotes/staging/main", "HEAD")
    assert read(mine) == ("work against origin/main", ["own.py"])
    git(mine, "update-ref", "refs/remotes/upstream/main", "main")
    git(mine, "update-ref", "refs/remotes/origin/main", "HEAD")
    assert read(mine, "upstream/main") == ("work against upstream/main", ["own.py"])


def test_unpushed_commits_on_the_base_stay_in_view_unless_it_is_named(team, mine):
    add(mine, "unpushed.py")
    assert read(mine) == read(mine, "main") == ("main against origin/main", ["unpushed.py"])
    git(mine, "switch", "-c", "work")
    add(mine, "own.py")
    assert read(mine) == ("work against origin/main", ["own.py", "unpushed.py"])
    assert read(mine, "main") == ("work against main", ["own.py"])
    colleague_adds(team, "theirs.py")
    git(mine, "pull", "--no-rebase", "origin", "main")
    assert read(mine, "main") == ("work against origin/main", ["own.py", "unpushed.py"])


def test_a_copy_of_the_base_can_be_the_head(team, mine):
    colleague_adds(team, "theirs.py")
    git(mine, "fetch")
    assert read(mine, "main", head="origin/main") == ("main against main", ["theirs.py"])


def test_a_shared_branch_that_this_one_pulls_from_is_its_base(team, mine):
    git(team, "switch", "-c", "develop")
    colleague_adds(team, "theirs.py")
    git(mine, "fetch")
    git(mine, "switch", "-c", "work", "origin/develop")
    assert read(add(mine, "own.py")) == ("work against origin/develop", ["own.py"])
    git(mine, "switch", "-c", "solo", "main")
    git(add(mine, "own.py"), "push", "-u", "origin", "solo:renamed")
    assert read(mine) == ("solo against origin/main", ["own.py"])


def test_a_namesake_does_not_stand_in_for_the_base_and_a_remote_one_may(mine):
    git(mine, "switch", "-c", "work")
    add(mine, "own.py")
    git(mine, "tag", "origin/main")
    git(mine, "branch", "origin/main")
    git(mine, "branch", "-D", "main")
    assert read(mine) == read(mine, "origin/main") == read(mine, "main") == ("work against origin/main", ["own.py"])


def test_a_merge_of_the_default_branch_that_is_not_committed_brings_in_no_merged_work(team, mine):
    git(mine, "switch", "-c", "work")
    add(mine, "own.py")
    colleague_adds(team, "theirs.py")
    git(mine, "pull", "--no-rebase", "--no-commit", "origin", "main")
    git(write(mine, {"cart.py": "RATE = 2\n"}), "add", ".")
    assert read(mine)[1] == read(mine, staged=True)[1] == ["cart.py"]


def test_ones_own_branch_is_read_whole_at_each_push(mine):
    git(mine, "switch", "-c", "work")
    first = push(add(mine, "one.py"), "HEAD", "other")
    assert (summary(first), first.branch) == (("work against origin/main", ["one.py"]), "work")
    git(mine, "push", "origin", "work")
    assert summary(push(add(mine, "two.py"), "work", "work", "origin/work"))[1] == ["one.py", "two.py"]
    git(mine, "reset", "--hard", "main")
    assert summary(push(add(mine, "three.py"), "work", "work", "origin/work"))[1] == ["three.py"]
    unknown = from_push(mine, f"HEAD@{{1 second ago}} {first.head} refs/heads/x {'a' * 40}", warn=print)
    assert unknown.change.files == ()  # origin/work has it
    line = f"work {git(mine, 'rev-parse', 'work').strip()} refs/heads/work {'a' * 40}"
    assert summary(from_push(mine, line, warn=print).change)[1] == ["three.py"]


def test_on_a_shared_branch_only_what_the_push_adds_is_read(team, mine):
    git(team, "switch", "-c", "develop")
    colleague_adds(team, "theirs.py")
    git(team, "switch", "main")
    colleague_adds(team, "cart.py", "RATE = 1\nTHEIRS = 1\n")
    colleague_adds(team, "hotfix.py")
    git(mine, "fetch")
    git(mine, "switch", "develop")
    assert summary(push(add(mine, "own.py"), "develop", "topic")) == ("develop against origin/develop", ["own.py"])
    git(mine, "merge", "origin/main")
    change = push(add(mine, "cart.py", "RATE = 2\nTHEIRS = 1\n"), "develop", "develop", "origin/develop")
    assert summary(change) == ("develop against origin/develop", ["cart.py", "own.py"])
    assert (change.files[0].size, change.messages) == (2, ("Add own.py", "Add cart.py"))


def test_a_push_to_the_default_branch_is_read_from_where_that_stands(mine):
    git(mine, "update-ref", "refs/remotes/origin/old", "HEAD")
    git(add(mine, "earlier.py"), "update-ref", "refs/remotes/origin/main", "HEAD")
    git(add(mine, "own.py"), "update-ref", "refs/remotes/origin/work", "HEAD")
    assert summary(push(mine, "main", "main", "origin/main")) == ("main against origin/main", ["own.py"])
    assert push(mine, "main~2", "main", "origin/main").files == ()


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_an_empty_remote_gets_everything(tmp_path, hash_name):
    git(tmp_path, "init", "-b", "main", f"--object-format={hash_name}")
    root = branched(tmp_path.resolve(), {"a.py": "a\n"}, {"b.py": "b\n"})
    assert summary(push(root, "work", "work")) == ("work against an empty project", ["a.py", "b.py"])
    assert summary(push(root, "work", "main", "main"))[1] == ["b.py"]


def test_tags_and_deletions_are_no_change_and_other_input_is_refused(mine):
    head = git(add(mine, "own.py"), "rev-parse", "HEAD").strip()
    for line in (f"refs/tags/v1 {head} refs/tags/v1 {NONE}", f"(delete) {NONE} refs/heads/work {head}"):
        assert from_push(mine, line, warn=print).change.files == ()
    for line, cause in (("origin", "would not give"), (f"x {'a' * 40} refs/heads/x {NONE}", "knows no commit")):
        with pytest.raises(UsageError, match=cause):
            from_push(mine, line, warn=print)
