"""The secrets in a change: those that it adds are reported, and none is kept in its lines."""

from collections.abc import Sequence

from crossfire.domain.change import AddedSecret, Hunk
from crossfire.edits.fingerprints import digest_of
from crossfire.edits.review_diffs import lines_of
from crossfire.text.masks import Masks
from crossfire.text.secrets import find_secrets


def added_secrets(path: str, hunks: Sequence[Hunk]) -> list[AddedSecret]:
    """A value that the file held before, wherever that was, is not the change's doing."""
    before, after = _side(hunks, "+"), _side(hunks, "-")
    found = find_secrets(after)
    if not found:
        return []
    known = {_bare(before[start:end]) for start, end, _ in find_secrets(before)}
    numbers = [number for hunk in hunks for number, line in hunk.numbered() if line[0] != "-"]
    added, row, position = [], 0, 0
    for start, end, kind in found:
        row += after.count("\n", position, start)
        position = start
        value = _bare(after[start:end])
        if value not in known:
            added.append(AddedSecret(path=path, line=numbers[row], kind=kind, digest=digest_of(value)[:8]))
    return added


def without_secrets(hunks: Sequence[Hunk]) -> list[Hunk]:
    """Done on each side as a whole, since a key is not recognised once it is split, shortened or numbered."""
    before, after = _side(hunks, "+"), _side(hunks, "-")
    masks = Masks(texts=(before, after))
    if not masks.hides_inputs:
        return list(hunks)
    old, new = (iter(lines_of(masks.withhold(masks.hide(text)))) for text in (before, after))

    def masked(line: str) -> str:
        if line[0] == "-":
            return f"-{next(old)}"
        if line[0] == "+":
            return f"+{next(new)}"
        was, now = next(old), next(new)
        return f" {was if now == line[1:] else now}"

    return [Hunk(hunk.old_start, hunk.new_start, tuple(map(masked, hunk.lines))) for hunk in hunks]


def sides_with_secrets(hunks: Sequence[Hunk]) -> list[str]:
    return [text for text in (_side(hunks, "+"), _side(hunks, "-")) if find_secrets(text)]


def messages_without_secrets(messages: Sequence[str], sides: Sequence[str]) -> tuple[str, ...]:
    """A message may quote a value that is recognised only in the lines that the commit takes out."""
    masks = Masks(texts=(*messages, *sides))
    return tuple(masks.withhold(masks.hide(message)) for message in messages if message)


def _side(hunks: Sequence[Hunk], absent: str) -> str:
    return "".join(f"{line[1:]}\n" for hunk in hunks for line in hunk.lines if line[0] != absent)


def _bare(value: str) -> str:
    """A key of several lines is the same however it is indented."""
    return "".join(value.split())
