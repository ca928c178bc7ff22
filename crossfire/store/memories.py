"""The memory of a branch's reviews. It lies with the user's settings, where no change and no run folder can write."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from crossfire.domain.files import user_config_dir, write_atomically
from crossfire.domain.record import Record
from crossfire.domain.results import CheckedFinding, ReviewMemory

MOST_REVIEWS = 6
LOCK_SECONDS = 10


class BranchMemory(Record):
    reviews: tuple[ReviewMemory, ...] = ()  # the last of each change, such as "the staged changes"; the newest first
    dismissed: tuple[CheckedFinding, ...] = ()  # they hold for all of those


def memory_key(repository: str, prefix: str, branch: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join([repository, prefix, branch]))).hexdigest()[:32]


def memory_file(key: str) -> Path:
    return user_config_dir() / "reviews" / f"{key}.json"


def read_memory(key: str) -> BranchMemory:
    """Raises OSError, and ValueError if the file is damaged."""
    try:
        return BranchMemory.model_validate_json(memory_file(key).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return BranchMemory()


def add_to_memory(key: str, dismissed: Sequence[CheckedFinding], review: ReviewMemory | None = None) -> None:
    """Keeps what other processes have added meanwhile. Raises OSError."""
    path = memory_file(key)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.parent / ".lock", timeout=LOCK_SECONDS):
        try:
            stored = read_memory(key)
        except ValueError:
            stored = BranchMemory()
        reviews = list(stored.reviews)
        if review:
            others = [each for each in reviews if each.name != review.name]
            reviews = [review.model_copy(update={"dismissed": ()}), *others][:MOST_REVIEWS]
        by_id = {finding.id: finding for finding in (*stored.dismissed, *dismissed)}
        updated = BranchMemory(reviews=tuple(reviews), dismissed=tuple(by_id.values()))
        write_atomically(path, updated.model_dump_json(exclude_defaults=True))
