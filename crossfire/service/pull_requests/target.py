"""Finds the pull request and its commits, and checks all that can be checked before anything is spent."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from crossfire.backends.github import API_URL, TOKEN_VARIABLE, GitHub, GitHubError, Pull
from crossfire.config.keys import key_in
from crossfire.config.schema import service_url
from crossfire.domain.errors import BadFlag, UsageError
from crossfire.domain.memory_text import from_text
from crossfire.domain.results import ReviewMemory
from crossfire.domain.spec import PullRequest, RunSpec
from crossfire.request import ChangeOptions
from crossfire.service.caller import Caller
from crossfire.service.pull_requests.markers import History, read_history
from crossfire.text.phrases import printable
from crossfire.workspace.git import Git

URL_VARIABLE, REPOSITORY_VARIABLE = "GITHUB_API_URL", "GITHUB_REPOSITORY"
_REPOSITORY = re.compile(r"\w[\w-]*/(?!\.\.?$)[\w.-]+", re.ASCII)
_REMOTE = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+(?=/))?[/:]/?(?P<path>.+?)(?:\.git)?/?")
_COMMIT = re.compile(r"[0-9a-f]{40,64}")

Request = TypeVar("Request", bound=ChangeOptions)


@dataclass(frozen=True)
class Target:
    pull: PullRequest
    memory: ReviewMemory | None  # from Crossfire's earlier reviews there


def connect(pull: PullRequest, say: Callable[[str], None]) -> GitHub:
    """Raises UsageError."""
    api_url, token = _access(pull)
    return GitHub(api_url, token, _checked(pull.repository, "The repository"), pull.number, say)


async def find_target(request: Request, caller: Caller) -> tuple[Request, Target | None]:
    """Returns the request with the pull request's commits, where it names none itself. Raises UsageError."""
    if request.post is None:
        return request, None
    if request.staged or request.diff is not None:
        raise BadFlag("--post reviews a pull request's commits, so it does not go with --staged or --diff.")
    if request.dry_run:
        caller.say("A dry run asks GitHub nothing, and posts nothing.")
        return request, None
    _require_permission(caller)
    root = Path(request.workspace or os.curdir).expanduser().resolve()
    git = await caller.blocking(lambda: Git(root))
    repository = await caller.blocking(lambda: _repository(git))
    target = PullRequest(api_url=service_url(URL_VARIABLE, API_URL), repository=repository, number=request.post)
    try:
        async with connect(target, caller.say) as github:
            pull = await github.pull()
            head = await _head(github, git, pull, request, caller)
            history = await read_history(github, git.prefix)
    except GitHubError as error:
        raise UsageError(f"Cannot read {target}. {explained(error)}") from None
    base = request.base if request.base is not None else await caller.blocking(lambda: _base(git, pull))
    return replace(request, base=base, head=head), Target(target, _memory(history, git.prefix, caller))


def check_can_post(spec: RunSpec, caller: Caller) -> None:
    """For each session of a run that posts. Raises UsageError."""
    assert spec.post
    _require_permission(caller)
    _access(spec.post)
    if spec.workspace and TOKEN_VARIABLE in spec.workspace.verify_env:
        raise UsageError(f"The check runs the pull request's code, so --post cannot give it {TOKEN_VARIABLE}.")
    for name, endpoint in spec.setup.endpoints.items():
        if endpoint.api_key_env == TOKEN_VARIABLE:
            raise UsageError(
                f"With --post, {TOKEN_VARIABLE} goes only to GitHub's API. "
                f"Give the endpoint {printable(name)} its key in another variable."
            )


def explained(error: GitHubError) -> str:
    remedies = {
        401: f"Put a valid token in {TOKEN_VARIABLE}.",
        403: "The token must be allowed to write to pull requests: in a workflow, add `pull-requests: write` to "
        "`permissions`. Runs for forks and Dependabot get a read-only token whatever it says.",
        404: f"Check the number and {REPOSITORY_VARIABLE}, and that the token may see the repository.",
    }
    return f"{error} {remedies.get(error.status, '')}".strip()


def _access(pull: PullRequest) -> tuple[str, str]:
    """The API's address and the token. Both come from the environment alone, and never from a stored run."""
    token = key_in(TOKEN_VARIABLE, "--post needs a token that may write to pull requests.")
    api_url = service_url(URL_VARIABLE, API_URL)
    if api_url != pull.api_url:
        raise UsageError(f"This run posts through {printable(pull.api_url)}, but {URL_VARIABLE} is {api_url} now.")
    return api_url, token


def _require_permission(caller: Caller) -> None:
    if not caller.may_post:
        raise UsageError("Only the user can start or resume a run that posts on a pull request.")


def _memory(history: History, prefix: str, caller: Caller) -> ReviewMemory | None:
    memory = None
    try:
        memory = from_text(history.memory) if history.memory else None
    except ValueError as error:
        caller.warn(f"The memory in the last review cannot be used, since {error}. The whole change is read.")
    partial = history.partial
    return _with_partial(memory or ReviewMemory(prefix=prefix), partial) if partial else memory


def _with_partial(memory: ReviewMemory, partial: ReviewMemory) -> ReviewMemory:
    """Nothing that a stopped review has read counts. But its comments are there, and stand until they are examined."""
    dismissed = {each.id: each for each in (*partial.dismissed, *memory.dismissed)}
    known = {*dismissed, *(each.id for each in memory.findings)}
    added = [each for each in partial.findings if each.id not in known]
    changes = {
        "head": partial.head,
        "findings": (*(each for each in memory.findings if each.id not in dismissed), *added),
        "dismissed": tuple(dismissed.values()),
        "unjudged": (*memory.unjudged, *(each.id for each in added)),
    }
    return memory.model_copy(update=changes)


def _repository(git: Git) -> str:
    """A remote gives only the name. In a fork's clone, pull requests are those of `upstream`."""
    named = os.environ.get(REPOSITORY_VARIABLE, "").strip()
    if named:
        return _checked(named, REPOSITORY_VARIABLE)
    remote = _REMOTE.fullmatch(git.remote_url("upstream") or git.remote_url("origin"))
    if not remote or not _REPOSITORY.fullmatch(remote["path"]):
        raise UsageError(f"No remote names a repository on GitHub. Set {REPOSITORY_VARIABLE} to OWNER/NAME.")
    is_public_github = remote["host"].lower() in ("github.com", "www.github.com", "ssh.github.com")
    if not is_public_github and not os.environ.get(URL_VARIABLE, "").strip():
        raise UsageError(
            f"The remote is on {printable(remote['host'])}. Set {URL_VARIABLE} to its API, "
            f"or {REPOSITORY_VARIABLE} to a repository on github.com."
        )
    return remote["path"]


def _checked(repository: str, source: str) -> str:
    if not _REPOSITORY.fullmatch(repository):
        raise UsageError(f"{source} must be OWNER/NAME.")
    return repository


async def _head(github: GitHub, git: Git, pull: Pull, request: ChangeOptions, caller: Caller) -> str:
    """The commit to review. `actions/checkout` makes HEAD a merge, whose second parent is the pull request's."""
    names = [pull.head.sha, "HEAD", "HEAD^2"] if request.head is None else [request.head]
    at_hand = await caller.blocking(lambda: [commit for commit in map(git.commit, names) if commit])
    if pull.head.sha in at_hand:
        return pull.head.sha
    if request.head is not None and not at_hand:
        raise UsageError(f"git knows no commit or branch {printable(request.head)!r} here.")
    commits = {commit.sha for commit in await github.commits()}
    for commit in at_hand:
        if commit in commits:
            caller.warn(f"The pull request has moved on from {commit[:10]}, which is reviewed.")
            return commit
    raise UsageError(
        f"{printable(request.head or 'HEAD')} is no commit of pull request {request.post}, whose head is "
        f"{printable(pull.head.sha[:10])}. Push your commits, or get its own with "
        f"`git fetch origin pull/{request.post}/head`."
    )


def _base(git: Git, pull: Pull) -> str:
    names = [pull.base.sha] if _COMMIT.fullmatch(pull.base.sha) else []
    names += [f"refs/remotes/{remote}/{pull.base.ref}" for remote in ("upstream", "origin")]
    for name in names:
        if git.commit(name):
            return name
    raise UsageError(
        f"git lacks the pull request's base, {printable(pull.base.ref)}. Fetch it, or give --base. "
        "In a workflow, give actions/checkout `fetch-depth: 0`."
    )
