"""The objects that the stand-in for GitHub replies with. Each has all fields that the OpenAPI description requires."""

SITE, TIME = "https://github.example", "2026-01-01T00:00:00Z"


def _addresses(names):
    return {"url": SITE} | {f"{name}_url": f"{SITE}/{name}" for name in names.split()}


def _links(names):
    return {name: {"href": f"{SITE}/{name}"} for name in names.split()}


def _all(value, names):
    return dict.fromkeys(names.split(), value)


def user(login):
    return {
        **_addresses(
            "avatar events followers following gists html organizations received_events repos starred subscriptions"
        ),
        "login": login,
        "id": 1,
        "node_id": "U",
        "gravatar_id": None,
        "site_admin": False,
        "type": "Bot" if login.endswith("[bot]") else "User",
    }


def profile(login):
    return {
        **user(login),
        **_all(None, "bio blog company email hireable location name"),
        **_all(0, "followers following public_gists public_repos"),
        **_all(TIME, "created_at updated_at"),
    }


def repository(full_name):
    owner, name = full_name.split("/")
    return {
        **_addresses("""
            archive assignees blobs branches clone collaborators comments commits compare contents contributors
            deployments downloads events forks git git_commits git_refs git_tags hooks html issue_comment issue_events
            issues keys labels languages merges milestones notifications pulls releases ssh stargazers statuses
            subscribers subscription svn tags teams trees
        """),
        **_all(False, "archived disabled fork has_downloads has_issues has_pages has_projects has_wiki private"),
        **_all(0, "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"),
        **_all(None, "created_at description homepage language license mirror_url pushed_at updated_at"),
        "id": 1,
        "node_id": "R",
        "name": name,
        "full_name": full_name,
        "owner": user(owner),
        "default_branch": "main",
    }


def pull(full_name, number, base, head):
    def branch(ref, sha):
        return {"label": ref, "ref": ref, "sha": sha, "repo": repository(full_name), "user": user("tess")}

    return {
        **_addresses("comments commits diff html issue patch review_comment review_comments statuses"),
        **_all(None, "assignee auto_merge body closed_at merge_commit_sha mergeable merged_at merged_by milestone"),
        **_all(0, "additions changed_files comments commits deletions review_comments"),
        **_all(False, "locked maintainer_can_modify merged"),
        **_all(TIME, "created_at updated_at"),
        "id": 1,
        "node_id": "P",
        "number": number,
        "title": "Work",
        "state": "open",
        "labels": [],
        "user": user("tess"),
        "author_association": "MEMBER",
        "mergeable_state": "unknown",
        "_links": _links("comments commits html issue review_comment review_comments self statuses"),
        "base": branch("main", base),
        "head": branch("work", head),
    }


def commit(sha):
    content = {"url": SITE, "message": "Work", "comment_count": 0, "tree": {"sha": sha, "url": SITE}}
    return {
        **_addresses("comments html"),
        **_all(None, "author committer"),
        "sha": sha,
        "node_id": "C",
        "parents": [],
        "commit": content | _all(None, "author committer"),
    }


def diff_entry(filename, status, patch):
    entry = {"filename": filename, "status": status, "sha": None, **_all(0, "additions changes deletions")}
    entry |= _all(SITE, "blob_url contents_url raw_url")
    return entry | {"patch": patch} if patch else entry


def comparison(base, files):
    return {
        **_addresses("diff html patch permalink"),
        **_all(0, "ahead_by behind_by total_commits"),
        **_all(commit(base), "base_commit merge_base_commit"),
        "status": "ahead",
        "commits": [],
        "files": files,
    }


def review(number, login, body, commit_id, state):
    return {
        "id": number,
        "node_id": "V",
        "user": user(login),
        "body": body,
        "state": state,
        "commit_id": commit_id,
        "html_url": f"{SITE}/review/{number}",
        "pull_request_url": SITE,
        "author_association": "NONE",
        "_links": _links("html pull_request"),
    }


def error(message, *errors):
    reply = {"message": message, "documentation_url": f"{SITE}/docs"}
    return reply | {"errors": list(errors)} if errors else reply
