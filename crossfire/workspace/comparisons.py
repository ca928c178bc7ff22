"""Finds the commit that a branch is compared with. It uses what has been fetched, and never the network."""

from collections.abc import Sequence
from typing import NamedTuple

from crossfire.domain.errors import UsageError
from crossfire.text.phrases import printable
from crossfire.workspace.git import Branch, Git

SHARED_REMOTES = ("origin", "upstream")  # in a fork, the second is the project itself


class Comparison(NamedTuple):
    branch: str  # empty if the head is on none
    head: str
    start: str  # empty if all that the head holds is new
    against: str  # for the user: where the start comes from
    trusted: str  # the commit or tree whose .gitattributes count
    merged: tuple[str, ...] = ()  # commits of other branches that were merged in after the start, and are no change


def resolve(git: Git, name: str) -> tuple[str, str]:
    """The branch, if `name` is one, and the commit. Raises UsageError."""
    branch = git.branch_named(name)
    commit = branch.commit if branch else git.commit(name)
    if not commit:
        raise UsageError(f"git knows no commit or branch {printable(name)!r} here.{_remedy(git)}")
    return branch.name if branch else "", commit


def compare(git: Git, base: str, branch: str, head: str) -> Comparison:
    """With the copy of `base` that the head left last, so that what others have merged into it is no change."""
    named = None if base == "HEAD" else git.branch_named(base)
    if named:
        copies = copies_of(git, named)
    else:
        copies = [] if git.commit(base) else [each for each in shared_copies(git, base) if each.remote]
    # A branch holds all of its own commits, so `--base main` on main can only mean those that are not pushed.
    if named and not named.remote and named.name == branch and len(copies) > 1:
        copies.remove(named)
    if not copies:
        copies = [Branch("", base, resolve(git, base)[1])]

    chosen, start = copies[0], git.merge_base(copies[0].commit, head)
    strangers = [each for each in git.branches if each.remote and each.name == chosen.name and each not in copies]
    for copy in [*copies[1:], *(strangers if named else ())]:
        fork = git.merge_base(copy.commit, head) if copy.commit != chosen.commit else ""
        if not fork or (start and git.holds([start], fork)):
            continue
        # Any other remote may be the project, or else a backup or a deployment that has this very work.
        if copy in strangers and git.authors([fork], [start]) & git.authors([head], [], most=1):
            continue
        chosen, start = copy, fork
    if not start:
        raise UsageError(f"{printable(base)} and this branch have no commit in common.{_remedy(git)}")
    return Comparison(branch, head, start, chosen.short_name, chosen.commit)


def copies_of(git: Git, branch: Branch) -> list[Branch]:
    """Itself, and then the copies that it may lag behind: a local branch follows a fork, which follows the project."""
    copies = shared_copies(git, branch.name)
    return copies[copies.index(branch) :] if branch in copies else [branch]


def shared_copies(git: Git, name: str) -> list[Branch]:
    """The local branch of that name, and its copies at the remotes where the team merges its work."""
    by_remote = {each.remote: each for each in git.branches if each.name == name}
    followed = [by_remote[""].follows] if "" in by_remote else []
    others = [remote for remote in followed if remote and remote not in SHARED_REMOTES]
    return [by_remote[remote] for remote in ("", *SHARED_REMOTES, *others) if remote in by_remote]


def commits_of(branches: Sequence[Branch]) -> list[str]:
    return [branch.commit for branch in branches]


def _remedy(git: Git) -> str:
    return " This is a shallow clone: `git fetch --unshallow` gets the rest." if git.is_shallow else ""
