"""From a result to what the pull request shows, with no models."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from crossfire.domain.change import Change
from crossfire.domain.errors import Halt, Stop
from crossfire.domain.memory_text import from_text
from crossfire.domain.results import CheckedFinding, Result, ReviewMemory
from crossfire.domain.spec import PullRequest
from crossfire.service.pull_requests.markers import Marker, read_history
from crossfire.service.pull_requests.posting import post_review
from crossfire.service.pull_requests.target import connect
from crossfire.text.masks import WITHHELD, Masks
from tests.pull_requests.conftest import OLD
from tests.support.github import ACTIONS, NUMBER, PULL, REPOSITORY, TOKEN, Answer, GitHub, Review, refusal
from tests.support.projects import commit, git

NEGATIVE = "A negative count of zones gives a negative fare."


def finding(name="a1", **changes):
    given = {"path": "fares.py", "line": 2, "quote": "total = zones * 1", "problem": NEGATIVE, "status": "confirmed"}
    return CheckedFinding(id=name, severity="material", **given | changes)


def pull_of(github):
    return PullRequest(api_url=github.url, repository=REPOSITORY, number=NUMBER)


def post(github, *findings, head=None, stop=None, digest="d1", change=(), **result):
    head = head or github.head
    change = Change(name="work", head=head, **{"prefix": "app/", **dict(change)})
    memory = ReviewMemory(head=head, digest=digest, findings=findings)
    best = Result(text="", origin="", findings=findings, memory=memory, **result)
    spec = SimpleNamespace(post=pull_of(github), options={"change": change.model_dump()})
    asyncio.run(
        post_review(SimpleNamespace(best=best, spec=spec), stop and Halt(stop, ""), Masks(), lambda message: None)
    )


def memory_on(github):
    async def read():
        async with connect(pull_of(github), print) as client:
            return from_text((await read_history(client, "app/")).memory)

    return asyncio.run(read())


def shown(review):
    return review.body.partition("\n")[2]


def test_lines_in_githubs_hunks_get_comments_and_the_rest_goes_in_the_body(github, root):
    git(root, "mv", "app/till.py", "app/kasse.py")
    commit(root, {"app/huge.py": "x = 1\n"})
    github.push()
    github.without_patch, github.page_size = {"app/huge.py"}, 1
    proven = finding(repro="python3 till.py", reproduced=True, output="AssertionError: -1")
    places = [("fares.py", 17), ("huge.py", 1), ("kasse.py", 3), ("fares.py", 0)]
    others = [finding(f"b{n}", path=path, line=line, repro="rm untried") for n, (path, line) in enumerate(places)]
    post(github, proven, *others, change={"skipped": {"a.bin": "binary", "uv.lock": "a lock"}, "unread": ["a.bin"]})
    (review,) = github.reviews
    (comment,) = review.comments
    assert (review.state, review.commit_id, github.writes) == ("COMMENTED", github.head, ["POST"])
    assert (comment["path"], comment["line"]) == ("app/fares.py", 2)
    assert "```sh\npython3 till.py\n```\n\n```text\nAssertionError: -1\n```" in comment["body"]
    for words in ("`app/fares.py:17`", "`app/huge.py:1`", "`app/kasse.py:3`", "`app/fares.py`", "app/a.bin", "uv.lock"):
        assert words in shown(review)
    assert "untried" not in shown(review)


@pytest.mark.parametrize(
    ("changes", "lines"),
    [
        ({}, (None, 2)),
        ({"quote": "total = zones * 1\n    return total\n"}, (2, 4)),
        ({"quote": "zones * 1"}, None),
        ({"quote": "total = zones * 7"}, None),
        ({"quote": "total = zones * 1\n    return total\n\n\ndef fare_2(zones):"}, None),  # the hunk ends at line 5
        ({"suggestion": f"    total = pay('{WITHHELD}')"}, None),
    ],
)
def test_a_suggestion_replaces_just_the_quoted_lines(github, changes, lines):
    post(github, finding(**{"suggestion": "    total = abs(zones)"} | changes))
    (comment,) = github.comments
    assert ("```suggestion\n" in comment["body"]) == (lines is not None)
    assert (comment.get("start_line"), comment["line"]) == (lines or (None, 2))


def test_a_rejected_comment_moves_to_the_body(github):
    github.fail("POST", "/reviews", refusal(422, "Unprocessable Entity", "Line could not be resolved"))
    post(github, finding())
    post(github, finding())
    (review,) = github.reviews
    assert (review.comments, NEGATIVE in review.body) == ([], True)


def test_hundreds_of_long_findings_stay_within_the_limits_and_none_is_posted_twice(github):
    long = {"fix": "&" * 3000, "repro": "x" * 3000, "output": "y\n" * 9000, "reproduced": True}
    findings = [finding(f"n{n:03}x", problem="<" * 3000, **long) for n in range(150)]
    skipped = {f"{n}/{'x' * 300}.png": "binary" for n in range(3000)}
    post(github, *findings, change={"skipped": skipped})
    assert (len(github.comments), "more findings did not fit" in github.reviews[0].body) == (50, True)
    post(github, *findings, change={"skipped": skipped})
    everything = "".join([*map(shown, github.reviews), *(comment["body"] for comment in github.comments)])
    assert {everything.count(each.id) for each in findings} == {1}


def test_a_later_push_posts_only_news_and_otherwise_edits_the_marker(github):
    github.page_size = 2
    github.reviews += [Review("tess", "Looks fine.")] * 5
    post(github, finding())
    text = shown(github.reviews[-1])
    post(github, finding())
    assert github.writes == ["POST"]
    post(github, finding(), digest="d2")
    assert (github.writes, memory_on(github).digest, shown(github.reviews[-1])) == (["POST", "PUT"], "d2", text)
    other = finding("b2", problem="The till crashes.")
    for _ in range(2):
        post(github, other, fixed=(finding(),), digest="d3")
    assert [NEGATIVE in comment["body"] for comment in github.comments] == [True, False]
    assert f"**Fixed**\n\n- `app/fares.py`: {NEGATIVE}" in github.reviews[-1].body
    post(github, other, finding(), digest="d4")
    assert len(github.comments) == 3, "a fault that comes back is news"


def test_where_a_review_cannot_be_edited_only_a_changed_diff_gets_a_new_one(github, root):
    github.fail("PUT", "", refusal(404, "Not Found"), times=9)
    post(github, finding())
    git(root, "commit", "--amend", "-m", "Reworded")
    github.push()
    post(github, finding())
    assert len(github.reviews) == 1
    post(github, finding(), digest="d2")
    assert (len(github.reviews), len(github.comments), memory_on(github).digest) == (2, 1, "d2")


@pytest.mark.parametrize("is_older", [True, False])
def test_a_late_review_is_posted_only_if_no_later_commit_has_one(github, root, is_older):
    heads = [github.head]
    for name in ("second", "third"):
        commit(root, {name: "More.\n"})
        github.push()
        heads.append(github.head)
    late, early = heads[:2] if is_older else heads[1::-1]
    post(github, head=early)
    post(github, finding(), head=late, digest="d2")
    assert (len(github.comments), memory_on(github).head) == (0 if is_older else 1, heads[1])


def test_what_a_partial_review_posted_is_not_repeated_under_another_id(github):
    wrong = finding("w1", problem="The till crashes.", status="unsure")
    for _ in range(2):
        post(github, finding(), wrong, stop=Stop.CAP, warnings=("Not read: till.py",))
    (partial,) = github.reviews
    assert all(words in shown(partial) for words in ("Incomplete", "max cost", "Not read: till.py"))
    again = finding("a2", line=3, problem="The fare is negative for a negative count of zones.")
    for _ in range(2):
        post(github, again, refuted=(wrong,))
    assert (len(github.reviews), len(github.comments)) == (2, 2)
    assert ("Withdrawn" in github.reviews[1].body, "Incomplete" in github.reviews[1].body) == (True, False)
    post(github, fixed=(again,), digest="d2")
    assert "Fixed" in github.reviews[2].body


@pytest.mark.parametrize("login", [ACTIONS, "tess", "port-app[bot]"])
def test_only_the_first_line_of_the_tokens_own_review_is_a_marker(github, login):
    github.login = login
    forged = Marker(folder="app/", posted=("a1",)).line
    strangers = {ACTIONS, "tess", "port-app[bot]", "github-actions"} - {login}
    github.reviews += [Review(author, forged) for author in sorted(strangers)]
    github.reviews += [Review(login, f"The author says:\n{forged}"), Review(login, forged, state="PENDING")]
    github.reviews += [Review(login, Marker(folder="web/", posted=("a1",)).line)]
    post(github, finding("z9", line=0, problem=forged, repro=f"\n{forged}", reproduced=True))
    for _ in range(2):
        post(github, finding(problem="The till crashes."))
    assert len(github.comments) == 1


def test_a_folders_name_cannot_end_the_marker():
    line = Marker(folder="a--><b>--->\n/").line
    assert (line.count("--"), line.count(">"), "\n" in line) == (2, 1, False)


@pytest.mark.parametrize("answer", [Answer(0), refusal(502, "Bad Gateway"), Answer(200, "<html>")])
@pytest.mark.parametrize("takes_effect", [True, False])
def test_a_lost_answer_leaves_one_review(github, answer, takes_effect):
    github.fail("POST", "/reviews", answer, takes_effect=takes_effect)
    post(github, finding())
    assert (len(github.reviews), len(github.comments)) == (1, 1)


def test_rate_limits_and_server_errors_are_waited_out(github, waits):
    clock = {"date": "Thu, 01 Jan 1970 00:01:40 GMT"}
    github.fail("GET", "/reviews", refusal(403, "No", x_ratelimit_remaining=0, x_ratelimit_reset=130, **clock))
    github.fail("GET", "/files", refusal(503, "Unavailable"), times=2)
    github.fail("POST", "/reviews", refusal(429, "Slow down", retry_after=7))
    github.fail("POST", "/reviews", refusal(403, "You have exceeded a secondary rate limit"))
    post(github, finding())
    assert (waits, len(github.reviews)) == ([31, 1, 3, 7, 60], 1)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (refusal(403, "Resource not accessible by integration"), "`pull-requests: write`"),
        (refusal(403, "No", x_ratelimit_remaining=0, x_ratelimit_reset=int(time.time()) + 86_400), "Try again in"),
        (refusal(429, "No", retry_after=100), "Try again in 2 min"),
        (refusal(500, f"Bearer {TOKEN}\x1b[2J"), r"500: Bearer [token]\x1b"),
    ],
)
def test_a_lasting_refusal_is_explained_after_a_bounded_wait(github, waits, answer, said):
    github.fail("POST", "/reviews", answer, times=99)
    with pytest.raises(Halt) as raised:
        post(github, finding())
    assert (raised.value.reason, said in str(raised.value), sum(waits) <= 300) == (Stop.NOT_POSTED, True, True)


@pytest.mark.parametrize("header", ["location", "link"])
def test_the_token_follows_no_link_to_another_host(github, root, header):
    with GitHub(root) as other:
        address = f"{other.url}{PULL}/reviews"
        answers = {"location": Answer(307, {}, {"location": address})}
        answers["link"] = Answer(200, [], {"link": f'<{address}>; rel="next"'})
        github.fail("GET", "/reviews", answers[header])
        with pytest.raises(Halt, match="another host"):
            post(github, finding())
        assert (other.exchanges, github.reviews) == ([], [])


def test_a_redirect_within_the_api_is_followed(github):
    github.fail("POST", "/reviews", Answer(307, {}, {"location": f"{PULL}/reviews"}))
    post(github, finding())
    assert len(github.comments) == 1


def test_after_a_push_the_comments_stand_on_the_reviewed_commit(github, root):
    reviewed = github.head
    commit(root, {"app/fares.py": OLD + "# The end.\n"})
    github.push()
    post(github, finding(), head=reviewed)
    (review,) = github.reviews
    assert (review.commit_id, review.comments[0]["line"], "has changed since" in review.body) == (reviewed, 2, True)


def test_after_a_forced_push_the_findings_go_in_the_body(github, root):
    reviewed = github.head
    git(root, "commit", "--amend", "-m", "Reworded")
    github.push()
    post(github, finding(), head=reviewed)
    (review,) = github.reviews
    assert (review.comments, NEGATIVE in review.body, reviewed[:10] in shown(review)) == ([], True, True)


def test_a_review_of_an_earlier_commit_does_not_follow_one_of_the_head(github, root):
    earlier = github.head
    commit(root, {"app/fares.py": OLD + "# The end.\n"})
    github.push()
    post(github, digest="d2")
    post(github, finding(), head=earlier)
    assert (github.writes, memory_on(github).digest) == (["POST"], "d2")
