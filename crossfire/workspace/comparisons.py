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


def resolve(git: Git, name: str) -> Branch:
    """It has no name if it is only a commit. Raises UsageError."""
    found = git.branch_named(name) or Branch("", "", git.commit(name))
    if not found.commit:
        raise UsageError(f"git knows no commit or branch {printable(name)!r} here.{_remedy(git)}")
    return found


def compare_with_default(git: Git, own: Branch) -> Comparison:
    """Or with the branch that `own` was made from and pulls from, such as develop, if others have added to that."""
    default = git.default_branch()
    if not default:
        raise UsageError("There is no default branch to compare the commits with. Give --base.")
    usual = compare(git, default.ref, own)
    parent = git.branch_named(own.upstream) if own.upstream else None
    if not parent or parent.name in (own.name, default.name):
        return usual
    fork = git.merge_base(parent.commit, own.commit)
    if fork and git.authors([fork], [usual.start]) - git.authors([own.commit], [], most=1):
        return compare(git, parent.ref, own)
    return usual


def compare(git: Git, base: str, own: Branch) -> Comparison:
    """With the copy of `base` that `own` left last, so that what others have merged into it is no change."""
    head = own.commit
    named = None if base == "HEAD" else git.branch_named(base)
    if named:
        copies = copies_of(git, named)
    else:
        copies = [] if git.commit(base) else [each for each in shared_copies(git, base) if each.remote]
    # A branch holds all of its own commits, so `--base main` on main can only mean those that are not pushed.
    if own in copies and len(copies) > 1:
        copies.remove(own)
    if not copies:
        copies = [Branch("", base, resolve(git, base).commit)]

    chosen, start = copies[0], git.merge_base(copies[0].commit, head)
    strangers = [
        each for each in git.branches if each.remote and each.name == chosen.name and each not in (own, *copies)
    ]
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
    return Comparison(own.name, head, start, chosen.short_name, chosen.commit)


def copies_of(git: Git, branch: Branch) -> list[Branch]:
    """Itself, and then the copies that it may lag behind: a local branch follows a fork, which follows the project."""
    copies = shared_copies(git, branch.name)
    return copies[copies.index(branch) :] if branch in copies else [branch]


def shared_copies(git: Git, name: str) -> list[Branch]:
    """The local branch of that name, and its copies at the remotes where the team merges its work."""
    by_remote = {each.remote: each for each in git.branches if each.name == name}
    upstream = by_remote[""].upstream if "" in by_remote else ""
    others = [remote for remote, each in by_remote.items() if each.ref == upstream and remote not in SHARED_REMOTES]
    return [by_remote[remote] for remote in ("", *SHARED_REMOTES, *others) if remote in by_remote]


def commits_of(branches: Sequence[Branch]) -> list[str]:
    return [branch.commit for branch in branches]


def _remedy(git: Git) -> str:
    return " This is a shallow clone: `git fetch --unshallow` gets the rest." if git.is_shallow else ""
