"""Words a review for GitHub: a comment on each finding's line, and a body with the rest."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from crossfire.backends.github import DiffEntry
from crossfire.domain.change import Change
from crossfire.domain.results import CheckedFinding
from crossfire.edits.git_diffs import read_patch
from crossfire.formats.review.result import labels
from crossfire.service.pull_requests.news import News
from crossfire.text.github_markdown import code, code_block, prose, suggestion
from crossfire.text.masks import WITHHELD
from crossfire.text.phrases import counted, one_line

MAX_BODY = 65_000  # characters; GitHub takes 65,536 in a review or a comment
MAX_COMMENTS = 50  # many more in one request meet GitHub's secondary rate limit
MAX_REPRO, MAX_OUTPUT, MAX_SUGGESTION = 4000, 2000, 8000  # characters
MAX_LIST = 3000  # characters in a list of findings that are gone, or of files that were not read
_RESERVE = 200  # characters, for the sentence on findings that do not fit

HunkLines = dict[int, str]  # the lines of one of GitHub's hunks after the change, by number


def hunks_by_path(files: Sequence[DiffEntry], paths: set[str]) -> dict[str, list[HunkLines]]:
    """Only lines in GitHub's own hunks can take a comment."""
    found = {}
    for file in files:
        if file.patch and file.filename in paths:
            try:
                hunks = read_patch(f"--- a/file\n+++ b/file\n{file.patch}\n")[0].hunks
            except ValueError:
                continue
            found[file.filename] = [
                {number: line[1:] for number, line in hunk.numbered() if line[0] != "-"} for hunk in hunks
            ]
    return found


def compose(news: News, hunks: Mapping[str, Sequence[HunkLines]], *, has_moved: bool) -> dict[str, Any]:
    """The request that creates the review."""
    comments: list[dict[str, Any]] = []
    posted, elsewhere = [], []
    for finding in news.findings:
        path = news.change.prefix + finding.path
        hunk = next((hunk for hunk in hunks.get(path, ()) if finding.line in hunk), None)
        if hunk is None or len(comments) == MAX_COMMENTS:
            elsewhere.append(finding)
        else:
            comments.append({"path": path, **_comment(finding, hunk)})
            posted.append(finding)

    opening, closing = _opening(news, has_moved=has_moved), _closing(news)
    frame = "\n\n".join([news.marker(news.findings).line, *opening, *closing])
    entries = _entries(news.change, elsewhere, MAX_BODY - len(frame) - _RESERVE)
    posted += elsewhere[: len(entries)]
    if len(entries) < len(elsewhere):
        entries.append(f"{counted(len(elsewhere) - len(entries), 'more finding')} did not fit. See the run's output.")
    body = "\n\n".join([news.marker(posted).line, *opening, *entries, *closing])
    return {"commit_id": news.change.head, "event": "COMMENT", "body": body, "comments": comments}


def _comment(finding: CheckedFinding, hunk: HunkLines) -> dict[str, Any]:
    quoted = finding.quote.split("\n")
    last = finding.line + len(quoted) - 1
    block = _suggestion(finding, quoted, [hunk.get(number) for number in range(finding.line, last + 1)])
    body = "\n\n".join([*_description(finding), *([block] if block else []), *_proof(finding), _footer(finding)])
    if block and last > finding.line:
        return {"start_line": finding.line, "start_side": "RIGHT", "line": last, "side": "RIGHT", "body": body}
    return {"line": finding.line, "side": "RIGHT", "body": body}


def _suggestion(finding: CheckedFinding, quoted: Sequence[str], lines: Sequence[str | None]) -> str | None:
    """One click commits it, so the lines that GitHub would replace must be the very ones that were quoted."""
    text = finding.suggestion
    if text is None or len(text) > MAX_SUGGESTION or WITHHELD in text:
        return None
    for line, words in zip(lines, quoted, strict=True):
        if line is None or line.split() != words.split():
            return None
    return suggestion(text)


def _description(finding: CheckedFinding) -> list[str]:
    paragraphs = [prose(finding.problem)]
    if finding.fix:
        paragraphs.append(f"**Fix:** {prose(finding.fix)}")
    if finding.status == "unsure" and finding.reason:
        paragraphs.append(f"**Unsure:** {prose(finding.reason, 1000)}")
    return paragraphs


def _proof(finding: CheckedFinding) -> list[str]:
    """Only a command that was run is shown, since a reader may paste it into a shell."""
    if not (finding.reproduced and finding.repro):
        return []
    if len(finding.repro) > MAX_REPRO:
        blocks = ["**Reproduced** by a command that is too long to show here."]
    else:
        blocks = ["**Reproduced** by:", code_block(finding.repro, "sh")]
    output = finding.output.strip()
    if output:
        blocks.append(code_block(output if len(output) <= MAX_OUTPUT else f"…{output[-MAX_OUTPUT:]}"))
    return blocks


def _footer(finding: CheckedFinding) -> str:
    return f"_{prose(labels(finding))}_ · id {code(finding.id)}"


def _place(change: Change, finding: CheckedFinding, *, with_line: bool = True) -> str:
    if not finding.path:
        return "No place"
    path = one_line(change.prefix + finding.path, 200)
    return code(f"{path}:{finding.line}" if finding.line and with_line else path)


def _entries(change: Change, findings: Sequence[CheckedFinding], room: int) -> list[str]:
    """Of the first findings, as many as fit. The worst are given in full, if that leaves each other one a line."""
    entries = []
    for finding in findings:
        entry = f"#### {_place(change, finding)}\n\n{prose(finding.problem, 200)} {_footer(finding)}"
        if len(entry) + 2 > room:
            break
        entries.append(entry)
        room -= len(entry) + 2
    for number, finding in enumerate(findings[: len(entries)]):
        full = "\n\n".join([f"#### {_place(change, finding)}", *_description(finding), *_proof(finding)])
        full += f"\n\n{_footer(finding)}"
        if len(full) - len(entries[number]) <= room:
            room -= len(full) - len(entries[number])
            entries[number] = full
    return entries


def _opening(news: News, *, has_moved: bool) -> list[str]:
    change, new = news.change, len(news.findings)
    earlier = len(news.result.findings) - new
    found = counted(new, "finding") if new else "no findings"
    if news.history.reviews:
        found = counted(new, "new finding") if new else "no new findings"
    folder = f"{code(change.prefix)} at " if change.prefix else ""
    sentence = f"**Crossfire** reviewed {folder}{code(change.head[:10])}: {found}."
    if earlier:
        sentence += f" Still open from earlier reviews: {earlier}."
    if has_moved:
        sentence += " The pull request has changed since, and the line numbers are those of that commit."
    return [sentence]


def _closing(news: News) -> list[str]:
    def gone(findings: Sequence[CheckedFinding]) -> list[str]:
        return [f"{_place(news.change, each, with_line=False)}: {prose(each.problem, 120)}" for each in findings]

    change, unread = news.change, set(news.change.unread)
    skipped = [
        f"{code(one_line(change.prefix + path, 200))} ({prose(why)})"
        for path, why in change.skipped.items()
        if path not in unread
    ]
    lists = {
        "Fixed": gone(news.fixed),
        "Withdrawn": gone(news.withdrawn),
        "Incomplete": [prose(gap, 200) for gap in news.gaps],
        "Skipped": skipped,
    }
    return [_bullets(heading, lines) for heading, lines in lists.items() if lines]


def _bullets(heading: str, lines: Sequence[str]) -> str:
    sizes = accumulate(len(line) + 3 for line in lines)
    shown = [line for line, size in zip(lines, sizes, strict=True) if size <= MAX_LIST]
    if len(shown) < len(lines):
        shown.append(f"and {len(lines) - len(shown):,} more")
    return f"**{heading}**\n\n" + "\n".join(f"- {line}" for line in shown)
