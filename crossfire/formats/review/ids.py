"""Gives each finding a short id that rests on the code at fault, and not on its line number or a model's words."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from crossfire.domain.change import AddedSecret, Change, ChangedFile
from crossfire.domain.results import CheckedFinding

ID_LENGTH = 8


def with_ids(change: Change, findings: Iterable[CheckedFinding], taken: Collection[str] = ()) -> list[CheckedFinding]:
    """A finding that has an id keeps it. No new id is one of those that are `taken`."""
    named = list(findings)
    used = {*taken, *(finding.id for finding in named)}
    lines = _lines_of(change.files, {finding.path for finding in named})
    # Of two on one line, the one that stands gets the line's first id.
    for at, finding in sorted(enumerate(named), key=lambda entry: (entry[1].status == "refuted", entry[1].severity)):
        if finding.id:
            continue
        code = lines.get((finding.path, finding.line)) or "".join(finding.quote.split()) or finding.problem
        name = _short_digest(f"{change.prefix}{finding.path}\n{code}")
        while name in used:
            name = _short_digest(name)
        used.add(name)
        named[at] = finding.model_copy(update={"id": name})
    return named


def secret_ids(secrets: Sequence[AddedSecret]) -> list[str]:
    """They rest on the value, so that the dismissal of a false one does not cover a real one in its place."""
    seen: Counter[str] = Counter()
    ids = []
    for secret in secrets:
        seen[secret.digest] += 1
        ids.append(_short_digest(f"{secret.digest}\n{seen[secret.digest]}"))
    return ids


def _lines_of(files: Sequence[ChangedFile], paths: Collection[str]) -> dict[tuple[str, int], str]:
    """By path and number: each added line without its spaces, and which of the equal ones it is."""
    lines = {}
    for file in (file for file in files if file.path in paths):
        seen: Counter[str] = Counter()
        for number, line in (row for hunk in file.hunks for row in hunk.numbered() if row[1][0] == "+"):
            text = "".join(line[1:].split())
            seen[text] += 1
            lines[file.path, number] = f"{text}\n{seen[text]}"
    return lines


def _short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:ID_LENGTH]
