"""Posts a run's result on its pull request. What GitHub holds decides what is sent, so a second try repeats nothing."""

from collections.abc import Callable
from typing import Any

from crossfire.backends import github as api
from crossfire.backends.github import GitHub, GitHubError, PostedReview, Unavailable
from crossfire.domain.change import Change
from crossfire.domain.errors import Halt, Stop, UsageError
from crossfire.domain.results import Result
from crossfire.domain.state import RunState
from crossfire.engine.secrets import with_texts
from crossfire.service.pull_requests.comments import MAX_BODY, HunkLines, compose, hunks_by_path
from crossfire.service.pull_requests.markers import History, read_history, unpacked
from crossfire.service.pull_requests.news import News
from crossfire.service.pull_requests.target import connect, explained
from crossfire.text.masks import Masks
from crossfire.text.phrases import printable

UNPROCESSABLE = 422


async def post_review(state: RunState, stop: Halt | None, masks: Masks, say: Callable[[str], None]) -> None:
    """The run must have a result and a pull request. Raises Halt."""
    assert state.best
    assert state.spec.post
    pull, change = state.spec.post, Change.model_validate(state.spec.options["change"])
    why_stopped = stop.reason.value.replace("_", " ") if stop else ""
    # A pull request may be public, so a secret is sought once more, in case a model has pieced one together.
    texts = with_texts(state.best.model_dump(mode="json"), lambda text: masks.withhold(masks.hide(text)))
    result = Result.model_validate(texts)
    try:
        async with connect(pull, say) as github:
            outcome = await _until_settled(github, change, result, why_stopped)
    except (GitHubError, UsageError) as error:
        reason = explained(error) if isinstance(error, GitHubError) else str(error)
        raise Halt(Stop.NOT_POSTED, f"The review was not posted on {pull}. {reason}") from None
    say(f"{pull}: {outcome}")


async def _until_settled(github: GitHub, change: Change, result: Result, stop: str) -> str:
    """Returns what to tell the user. A review whose answer was lost may be there, so each try starts from the list."""
    waits = iter(api.RETRY_SECONDS)
    while True:
        history = await read_history(github, change.prefix)
        if await _is_superseded(github, change, history):
            return "a later commit has been reviewed, so this review is not posted."
        news = News(change, result, stop, history)
        if not news.is_worth_a_review and await _advance_memory(github, news):
            return "there is nothing new to post."
        requests = await _requests(github, news)
        try:
            review = await _create(github, requests)
        except Unavailable:
            seconds = next(waits, None)
            if seconds is None:
                raise
            await api.pause(seconds)
        else:
            return f"the review is posted. {printable(review.html_url)}".strip()


async def _is_superseded(github: GitHub, change: Change, history: History) -> bool:
    """A slow or resumed run must not bring back findings that are fixed, or replace a newer memory."""
    remembered = (history.partial or unpacked(history.memory)).head
    if remembered in ("", change.head):
        return False
    head = (await github.pull()).head.sha
    if head in (remembered, change.head):
        return head == remembered
    commits = [commit.sha for commit in await github.commits()]  # the oldest first
    return remembered in commits and change.head not in commits[commits.index(remembered) :]


async def _advance_memory(github: GitHub, news: News) -> bool:
    """Edits the marker of the latest review, which notifies nobody. False if a new review must carry the memory."""
    latest, marker = news.history.reviews[-1], news.latest_marker()
    if marker == latest.marker:
        return True
    body = marker.line + latest.text
    if len(body) <= MAX_BODY:
        try:
            await github.update_review(latest.id, body)
            return True
        except GitHubError as error:
            if isinstance(error, Unavailable) or not error.status:
                raise
    return not news.renamed and _substance(marker.memory) == _substance(news.history.memory)


def _substance(text: str) -> tuple[str, ...]:
    """What a memory has read and dismissed. The rest changes with every rebase, and is not worth a new review."""
    memory = unpacked(text)
    return memory.digest, *(finding.id for finding in memory.dismissed)


async def _requests(github: GitHub, news: News) -> list[dict[str, Any]]:
    """The review, and what to send in its place if GitHub rejects it."""
    hunks, has_moved = await _hunks(github, news)
    requests = [compose(news, hunks, has_moved=has_moved)]
    if requests[0]["comments"]:  # one line that GitHub does not accept fails the whole review
        requests.append(compose(news, {}, has_moved=has_moved))
    if has_moved:  # a forced push may have removed the commit
        requests.append({name: value for name, value in requests[-1].items() if name != "commit_id"})
    return requests


async def _hunks(github: GitHub, news: News) -> tuple[dict[str, list[HunkLines]], bool]:
    """GitHub's hunks at the reviewed commit, and whether the head has moved on from it."""
    change = news.change
    paths = {change.prefix + finding.path for finding in news.findings if finding.line}
    files = await github.files() if paths else []
    pull = await github.pull()  # after the files, so that a push in between is noticed
    has_moved = pull.head.sha != change.head
    if has_moved and paths:
        try:
            files = await github.files_between(pull.base.sha, change.head)
        except GitHubError:
            files = []
    return hunks_by_path(files, paths), has_moved


async def _create(github: GitHub, requests: list[dict[str, Any]]) -> PostedReview:
    for request in requests[:-1]:
        try:
            return await github.create_review(request)
        except GitHubError as error:
            if error.status != UNPROCESSABLE:
                raise
    return await github.create_review(requests[-1])
