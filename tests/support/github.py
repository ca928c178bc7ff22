"""A stand-in for GitHub's API on loopback, with one pull request: a repository's branch `work` against its `main`.

It enforces GitHub's rules for a review. scripts/check_github_api.py compares it with the OpenAPI description.
"""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.support import github_replies as replies
from tests.support.projects import git

REPOSITORY, NUMBER = "port/fares", 7
TOKEN = "made-up-" + "token-for-tests"
ACTIONS = "github-actions[bot]"
PULL = f"/repos/{REPOSITORY}/pulls/{NUMBER}"
MAX_BODY = 65_536
STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed"}
STATES = {"COMMENT": "COMMENTED", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", None: "PENDING"}


@dataclass
class Answer:
    status: int  # 0 hangs up
    body: dict | list | None = None
    headers: dict = field(default_factory=dict)


def refusal(status, message, *errors, **headers):
    named = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Answer(status, replies.error(message, *errors), named)


@dataclass
class Exchange:
    method: str
    path: str
    query: dict
    body: dict | None
    answer: Answer | None = None


@dataclass
class Review:
    author: str
    body: str
    commit_id: str | None = None
    comments: list = field(default_factory=list)
    state: str = "COMMENTED"


@dataclass
class _Fault:
    method: str
    ending: str
    answer: Answer
    times: int
    takes_effect: bool


class GitHub:
    def __init__(self, root):
        self.root = root
        self.login = ACTIONS  # whose token TOKEN is
        self.page_size = 100  # the most that it gives, whatever is asked for
        self.without_patch = set()  # files that it takes for too large
        self.reviews: list[Review] = []
        self.exchanges: list[Exchange] = []
        self._faults: list[_Fault] = []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.github = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.env = {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": REPOSITORY, "GITHUB_TOKEN": TOKEN}
        self.push()

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def push(self):
        self.base, self.head = git(self.root, "rev-parse", "main", "work").split()

    def fail(self, method, ending, answer, *, times=1, takes_effect=False):
        """Gives `answer` to the next requests whose path has that ending."""
        self._faults.append(_Fault(method, ending, answer, times, takes_effect))

    def recover(self):
        self._faults.clear()

    @property
    def comments(self):
        return [comment for review in self.reviews for comment in review.comments]

    @property
    def writes(self):
        return [each.method for each in self.exchanges if each.method != "GET" and each.path != "/graphql"]

    def answer(self, exchange, headers):
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return refusal(401, "Bad credentials")
        if not headers.get("User-Agent"):
            return refusal(403, "A User-Agent header is required")
        for fault in self._faults:
            if fault.times and fault.method == exchange.method and exchange.path.endswith(fault.ending):
                fault.times -= 1
                if fault.takes_effect:
                    self.route(exchange)
                return fault.answer
        return self.route(exchange)

    def route(self, exchange):
        request = f"{exchange.method} {exchange.path}".replace(PULL, "PULL")
        compared = re.fullmatch(rf"GET /repos/{REPOSITORY}/compare/(\w+)\.\.\.(\w+)", request)
        updated = re.fullmatch(r"PUT PULL/reviews/(\d+)", request)
        if compared:
            return Answer(200, replies.comparison(compared[1], self._files(*compared.groups())[:300]))
        if updated:
            return self._update(int(updated[1]), exchange.body)
        match request:
            case "GET /user" if self.login.endswith("[bot]"):
                return refusal(403, "Resource not accessible by integration")
            case "GET /user":
                return Answer(200, replies.profile(self.login))
            case "POST /graphql":
                return Answer(200, {"data": {"viewer": {"login": self.login}}})
            case "GET PULL":
                return Answer(200, replies.pull(REPOSITORY, NUMBER, self.base, self.head))
            case "GET PULL/commits":
                return self._page(exchange, [replies.commit(sha) for sha in self._commits()])
            case "GET PULL/files":
                return self._page(exchange, self._files(self.base, self.head))
            case "GET PULL/reviews":
                return self._page(exchange, [self._review(number + 1) for number in range(len(self.reviews))])
            case "POST PULL/reviews":
                return self._create(exchange.body)
        return refusal(404, "Not Found")

    def _page(self, exchange, items):
        size = min(self.page_size, int(exchange.query.get("per_page", 30)))
        page = int(exchange.query.get("page", 1))
        link = f'<{self.url}{exchange.path}?per_page={size}&page={page + 1}>; rel="next"'
        return Answer(200, items[(page - 1) * size : page * size], {"Link": link} if page * size < len(items) else {})

    def _commits(self):
        return git(self.root, "rev-list", "--reverse", f"{self.base}..{self.head}").split()

    def _files(self, base, head):
        files = []
        for row in git(
            self.root, "-c", "core.quotePath=false", "diff", "--name-status", f"{base}...{head}"
        ).splitlines():
            status, *paths = row.split("\t")
            _, mark, rest = git(self.root, "diff", f"{base}...{head}", "--", *paths).partition("\n@@")
            patch = None if paths[-1] in self.without_patch else (mark + rest)[1:].removesuffix("\n")
            files.append(replies.diff_entry(paths[-1], STATUSES[status[0]], patch))
        return files

    def _review(self, number):
        review = self.reviews[number - 1]
        return replies.review(number, review.author, review.body, review.commit_id, review.state)

    def _create(self, request):
        commit_id, comments = request.get("commit_id", self.head), request.get("comments", [])
        if commit_id not in self._commits():
            return _invalid("The commitOID is not part of the pull request")
        if request.get("event") not in STATES or (request.get("event") == "COMMENT" and not request.get("body")):
            return _invalid("The event needs a body")
        if any(len(each.get("body", "")) > MAX_BODY for each in [request, *comments]):
            return _invalid("Body is too long (maximum is 65536 characters)")
        patches = {file["filename"]: file.get("patch", "") for file in self._files(self.base, commit_id)}
        if not all(each.get("body") and _is_in_a_hunk(each, patches.get(each.get("path"), "")) for each in comments):
            return _invalid("Line could not be resolved")
        self.reviews.append(Review(self.login, request["body"], commit_id, comments, STATES[request.get("event")]))
        return Answer(200, self._review(len(self.reviews)))

    def _update(self, number, request):
        if number > len(self.reviews) or self.reviews[number - 1].author != self.login:
            return refusal(404, "Not Found")
        if not 0 < len(request.get("body", "")) <= MAX_BODY:
            return _invalid("Body is missing or too long")
        self.reviews[number - 1].body = request["body"]
        return Answer(200, self._review(number))


def _invalid(reason):
    return refusal(422, "Unprocessable Entity", reason)


def _is_in_a_hunk(comment, patch):
    last = comment.get("line", 0)
    first = comment.get("start_line", last)
    if "start_line" in comment and (first >= last or comment.get("start_side") != comment.get("side")):
        return False
    sign = "-" if comment.get("side") == "LEFT" else r"-\S+ \+"
    hunks = re.findall(rf"(?m)^@@ {sign}(\d+)(?:,(\d+))? ", patch)
    return any(int(start) <= first and last < int(start) + int(count or 1) for start, count in hunks)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        github, address = self.server.github, urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = {name: values[0] for name, values in parse_qs(address.query).items()}
        exchange = Exchange(self.command, address.path, query, json.loads(data) if data else None)
        github.exchanges.append(exchange)
        exchange.answer = answer = github.answer(exchange, self.headers)
        if not answer.status:
            return
        body = json.dumps(answer.body).encode()
        self.send_response_only(answer.status)
        headers = {"date": self.date_time_string(), "content-type": "application/json", "content-length": len(body)}
        for name, value in (headers | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_GET  # noqa: N815
