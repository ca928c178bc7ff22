"""What Crossfire remembers on a pull request: a hidden marker in each of its own reviews.

A marker counts only as the first line of a review by the token's own identity. No text of a model or of the change
ever stands there.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import ValidationError

from crossfire.backends.github import GitHub, PostedReview
from crossfire.domain.memory_text import from_text
from crossfire.domain.record import Record
from crossfire.domain.results import CheckedFinding, ReviewMemory

ACTIONS_BOT = "github-actions[bot]"
_FIRST_LINE = re.compile(r"<!-- crossfire-review (\{[^\r\n]*\}) -->")


class Marker(Record):
    folder: str = ""  # that was reviewed. Each folder of a repository has a history of its own
    posted: tuple[str, ...] = ()  # the ids of the findings in this review
    closed: tuple[str, ...] = ()  # and of those that it reports as gone
    renamed: dict[str, str] = {}  # by the id under which a finding was posted, the id that it has now
    gaps: str = ""  # a checksum of what it reports as not read
    memory: str = ""  # for the next review to start from
    partial: str = ""  # in the same form: the findings and dismissals of a review that left no memory

    @property
    def line(self) -> str:
        data = self.model_dump_json(exclude_defaults=True)
        for text, escaped in (("<", r"\u003c"), (">", r"\u003e"), ("--", r"-\u002d")):
            data = data.replace(text, escaped)
        return f"<!-- crossfire-review {data} -->"


@dataclass(frozen=True)
class OwnReview:
    id: int
    marker: Marker
    text: str  # all that follows the marker


@dataclass(frozen=True)
class History:
    reviews: Sequence[OwnReview] = ()  # the oldest first

    @cached_property
    def standing(self) -> set[str]:
        """The ids of the findings that were posted, and not reported as gone since."""
        ids: set[str] = set()
        for review in self.reviews:
            ids = ids.difference(review.marker.closed).union(review.marker.posted)
            for old, new in review.marker.renamed.items():
                ids.discard(old)
                ids.add(new)
        return ids

    @property
    def memory(self) -> str:
        return next((review.marker.memory for review in reversed(self.reviews) if review.marker.memory), "")

    @property
    def partial(self) -> ReviewMemory | None:
        """What the latest review has left, if that one stopped short."""
        marker = self.reviews[-1].marker if self.reviews else Marker()
        return unpacked(marker.partial) if marker.partial and not marker.memory else None

    @property
    def findings(self) -> list[CheckedFinding]:
        """Those of the memory, and of partial reviews."""
        texts = [self.memory, *(review.marker.partial for review in self.reviews)]
        return [finding for text in texts for finding in unpacked(text).findings]


def unpacked(text: str) -> ReviewMemory:
    """An empty memory if the text is empty or damaged."""
    try:
        return from_text(text)
    except ValueError:
        return ReviewMemory()


async def read_history(github: GitHub, folder: str) -> History:
    """Raises GitHubError."""
    marked = []
    for review in await github.reviews():
        own = _with_marker(review)
        if own and review.user and own.marker.folder == folder and review.state != "PENDING":
            marked.append((review.user.login, own))
    if not marked:
        return History()
    login = await _identity(github, {author for author, _ in marked})
    return History([review for author, review in marked if author == login])


async def _identity(github: GitHub, authors: set[str]) -> str:
    login = await github.user()
    if login is None and any(author.endswith("[bot]") for author in authors - {ACTIONS_BOT}):
        login = await github.app()
    return login or ACTIONS_BOT


def _with_marker(review: PostedReview) -> OwnReview | None:
    body = review.body or ""
    found = _FIRST_LINE.match(body)
    if not found:
        return None
    try:
        return OwnReview(review.id, Marker.model_validate_json(found[1]), body[found.end() :])
    except ValidationError:
        return None
