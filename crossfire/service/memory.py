"""Finds what earlier reviews of a change have left, and stores what this one leaves."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from crossfire.domain.change import Change
from crossfire.domain.errors import UsageError
from crossfire.domain.results import CheckedFinding, ReviewMemory
from crossfire.domain.state import RunState
from crossfire.edits.fingerprints import change_digest
from crossfire.request import ChangeOptions
from crossfire.service import consent
from crossfire.service.caller import Caller
from crossfire.service.pull_requests.target import Target
from crossfire.store.memories import BranchMemory, add_to_memory, memory_file, memory_key, read_memory
from crossfire.text.phrases import one_line, printable
from crossfire.workspace.git import Git


class Recalled(NamedTuple):
    memory: ReviewMemory | None = None
    key: str = ""  # under which this machine keeps the run's own; empty if it does not


def load_memory(request: ChangeOptions, change: Change, target: Target | None, caller: Caller) -> Recalled:
    """The one place where a new run gets its memory. Blocks, and raises UsageError."""
    if target:  # a pull request's only memory is Crossfire's own reviews there
        memory = target.memory or ReviewMemory(prefix=change.prefix)
        known = {finding.id for finding in (*memory.findings, *memory.dismissed)}
        ids = [given for given in request.dismiss if given.strip().lower() in known]
        # A workflow gives its flags to every pull request, so an id may be another one's.
        for given in (given for given in request.dismiss if given not in ids):
            caller.warn(f"--dismiss {printable(one_line(given, 40))}: no finished review of {target.pull} has that id.")
        return Recalled(_dismissing(memory, ids, memory.findings))
    root = Path(os.path.realpath(Path(request.workspace or os.curdir).expanduser()))
    try:
        git = Git(root)
    except UsageError:  # a diff needs no repository
        git = None
    key = memory_key(git.common_folder if git else str(root), change.prefix, change.branch)
    stored = _read(key, caller)
    memory = _last_review(stored.reviews, change, git) or ReviewMemory(prefix=change.prefix)
    reported = [finding for review in (memory, *stored.reviews) for finding in review.findings]
    memory = _dismissing(memory.model_copy(update={"dismissed": stored.dismissed}), request.dismiss, reported)
    if request.dry_run:
        return Recalled(memory)
    if memory.dismissed != stored.dismissed:  # at once, so that it holds whatever becomes of the run
        try:
            add_to_memory(key, memory.dismissed)
        except OSError as error:
            caller.warn(f"The dismissal holds for this run only: {_unwritable(key, error)}")
    return Recalled(memory, key)


def save_memory(state: RunState) -> str:
    """For a run that has finished. Returns a warning, if there is one. Blocks."""
    key, memory = state.spec.memory_key, state.best.memory if state.best else None
    if not (key and memory and consent.may_be_remembered(state)):
        return ""
    try:
        add_to_memory(key, memory.dismissed, memory)
    except OSError as error:
        return f"The next review will not know of this one: {_unwritable(key, error)}"
    return ""


def _unwritable(key: str, error: OSError) -> str:
    return f"cannot write {memory_file(key)} ({error.strerror or 'it is locked'})."


def _read(key: str, caller: Caller) -> BranchMemory:
    try:
        return read_memory(key)
    except (OSError, ValueError) as error:
        trouble = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else "is damaged"
        caller.warn(f"The memory of earlier reviews in {memory_file(key)} {trouble}, so this review starts over.")
        return BranchMemory()


def _last_review(reviews: Sequence[ReviewMemory], change: Change, git: Git | None) -> ReviewMemory | None:
    """That of the very same diff, or else that of the work which this change goes on with."""
    digest = change_digest(change.files) if change.files else None
    if change.tip:  # a stray file does not make it another branch
        change = change.model_copy(update={"head": change.tip})

    def is_of_its_kind(review: ReviewMemory) -> bool:
        return review.name == change.name or bool(review.head and change.head and review.base == change.base)

    for review in sorted(reviews, key=lambda review: (review.digest != digest, not is_of_its_kind(review))):
        if review.digest == digest or (git and change.base and _goes_on_with(change, review, git)):
            return review
    return None


def _goes_on_with(change: Change, review: ReviewMemory, git: Git) -> bool:
    if not change.head:  # what is staged is no later version of what was uncommitted, or the other way round
        return (review.name, review.base) == (change.name, change.base)
    has_new_base = review.base != change.base
    if has_new_base and (review.name != change.name or not review.head):
        return False
    if has_new_base and git.merge_base(review.head, change.base) == review.head:  # it was merged, and not just rebased
        return False
    tip = review.head or review.base
    if not change.branch:
        return bool(review.head) and git.merge_base(tip, change.head) == tip
    # git deletes a branch's log with the branch, so a new branch of the same name has never been at that commit.
    tips = git.earlier_tips(change.branch)
    return tip in tips or change.head not in tips


def _dismissing(memory: ReviewMemory, ids: Sequence[str], reported: Sequence[CheckedFinding]) -> ReviewMemory:
    """Raises UsageError."""
    dismissed = {finding.id: finding for finding in memory.dismissed}
    known = {finding.id: finding for finding in reversed(reported)} | dismissed
    for given in ids:
        name = given.strip().lower()
        if name not in known:
            standing = ", ".join(each for each in known if each not in dismissed)
            hint = f"These can be dismissed: {one_line(standing, 300)}." if standing else "None can be dismissed."
            raise UsageError(
                f"--dismiss {printable(one_line(given, 40))}: no finished review of this branch has a finding with "
                f"that id. {hint}"
            )
        dismissed[name] = known[name]
    findings = tuple(finding for finding in memory.findings if finding.id not in dismissed)
    return memory.model_copy(update={"findings": findings, "dismissed": tuple(dismissed.values())})
