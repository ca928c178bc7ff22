"""Works out what a push would add to the remote, from a line that git gives a pre-push hook."""

import re

from crossfire.domain.errors import UsageError
from crossfire.text.phrases import one_line, printable
from crossfire.workspace.comparisons import Comparison, commits_of, resolve, shared_copies
from crossfire.workspace.git import Git

# The first field is what the user typed, and may hold spaces. A hash of zeros stands for no commit.
_LINE = re.compile(r"(.+) ([0-9a-f]{40}|[0-9a-f]{64}) (\S+) ([0-9a-f]{40}|[0-9a-f]{64})")
_NO_BRANCHES = ("refs/tags/", "refs/notes/")


def pushed_change(git: Git, line: str) -> Comparison | None:
    """None for a tag, a deletion, or commits that the remote has. Raises UsageError."""
    fields = _LINE.fullmatch(line)
    if not fields:
        raise UsageError(f"--pre-push got a line that git would not give a hook: {printable(one_line(line, 200))}")
    source, pushed, destination, replaced = fields.groups()
    if destination.startswith(_NO_BRANCHES) or not pushed.strip("0"):
        return None
    target, head = destination.removeprefix("refs/heads/"), resolve(git, pushed).commit
    local = git.branch_named(source)
    branch = local.name if local else target

    # The remote's tip is unknown here if someone else has pushed since the last fetch.
    copies = [each for each in shared_copies(git, target) if each.remote]
    tip = git.commit(replaced) if replaced.strip("0") else ""
    own = [tip] if tip else []
    default = git.default_branch()
    if default and default.name == target:
        starts = git.fork_points(head, [*own, *commits_of(copies)])
    else:
        starts = _starts_of_a_branch(git, head, target, own)
    if head in starts:
        return None
    if not starts:
        return Comparison(branch, head, "", "an empty project", git.empty_tree)

    start = next((each for each in starts if git.holds(own, each)), starts[0])
    merged = tuple(each for each in starts if each != start)
    return Comparison(branch, head, start, _name_of(git, start, target), start, merged)


def _starts_of_a_branch(git: Git, head: str, target: str, own: list[str]) -> list[str]:
    """One person's branch is read whole at each push, so that a finding stays open until it is fixed.

    On a branch that is shared, only what the push adds is the pusher's to answer for.
    """
    remote = [each for each in git.branches if each.remote]
    others = commits_of([each for each in remote if each.name != target])
    if git.holds([*own, *others], head):
        return [head]
    published = [*own, *commits_of([each for each in remote if each.name == target])]
    forks = git.fork_points(head, others)
    if not forks:
        return git.fork_points(head, own)
    latest = git.fork_points(head, [*published, *others]) if published else forks
    pushers = git.authors([head], latest) or git.authors([head], [], most=1)
    return forks if git.authors(latest, forks) <= pushers else latest


def _name_of(git: Git, start: str, target: str) -> str:
    """The default branch if it has this commit, so that the name stays the same from one push to the next."""
    default = git.default_branch()
    usual = [each for each in shared_copies(git, default.name) if each.remote] if default else []
    for branch in usual:
        if git.holds([branch.commit], start):
            return branch.short_name
    ending_there = [each for each in git.branches if each.remote and each.commit == start]
    ending_there.sort(key=lambda each: each.name != target)
    return ending_there[0].short_name if ending_there else start[:10]
