"""Splits a change into the parts that one prompt holds, with related files together."""

from collections.abc import Iterator, Sequence

from crossfire.context.code.project import folder, subject
from crossfire.domain.change import ChangedFile, Hunk
from crossfire.domain.seats import Seat
from crossfire.edits.review_diffs import narrowed
from crossfire.text.tokens import rough_count

MOST_TOKENS = 16_000  # of a part, however large the windows: a reader of more misses more
SHARE = 0.45  # of the tokens that the prompt may take; the rest is for the notes, the neighbours and tool results
LEAST_ALLOWED, TOKENS_A_LINE = 8000, 26  # what the change may take with its surroundings, by its changed lines
AROUND = (30, 12, 6, 3, 1)  # unchanged lines, where whole functions take more than that
LONGEST_LINE = 1500  # characters
CUT = " [… the rest of this line is not shown]"
GOES_ON = " [… the line goes on below]"

Part = tuple[ChangedFile, ...]


def token_budget(seats: Sequence[Seat]) -> int:
    return min(MOST_TOKENS, *(int(max(seat.window // 2, seat.window - seat.max_output) * SHARE) for seat in seats))


def shown(file: ChangedFile) -> str:
    return "\n[…]\n".join("\n".join(_rows(hunk)) for hunk in file.hunks) or "[No line has changed.]"


def split(files: Sequence[ChangedFile], budget: int, *, whole_lines: bool = False) -> list[Part]:
    """Every changed line is in exactly one part. With `whole_lines`, an overlong one is shown in slices."""
    parts: list[list[ChangedFile]] = []
    left = 0
    files = _within_allowance(files)
    if whole_lines:
        files = [_with(file, [piece for hunk in file.hunks for piece in _sliced(hunk)]) for file in files]
    for group in _related(files):
        pieces = [piece for file in group for piece in _pieces(file, budget)]
        if left < sum(map(_cost, pieces)) <= budget:
            left = 0
        for piece in pieces:
            cost = _cost(piece)
            if cost > left:
                parts.append([])
                left = budget
            parts[-1].append(piece)
            left -= cost
    return list(map(tuple, parts))


def _rows(hunk: Hunk) -> Iterator[str]:
    for number, line in hunk.numbered():
        text = line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE] + CUT
        yield text if line[0] == "-" else f"{number}{text[0].strip() or ':'}{text[1:]}"


def _sliced(hunk: Hunk) -> Iterator[Hunk]:
    """Each slice but a line's last ends a hunk, so that all of them bear the line's number."""
    width = LONGEST_LINE - len(GOES_ON) - 1
    old, new = starts = hunk.old_start, hunk.new_start
    lines: list[str] = []
    for line in hunk.lines:
        mark, text = line[0], line[1:]
        if mark != " " and len(line) > LONGEST_LINE:
            *earlier, text = (text[at : at + width] for at in range(0, len(text), width))
            for piece in earlier:
                yield Hunk(*starts, (*lines, mark + piece + GOES_ON))
                starts, lines = (old, new), []
        lines.append(mark + text)
        if mark != "+":
            old += 1
        if mark != "-":
            new += 1
    yield Hunk(*starts, tuple(lines))


def changed_size(file: ChangedFile) -> int:
    """In whole lines, also where they are sliced."""
    return sum(line[0] != " " and not line.endswith(GOES_ON) for hunk in file.hunks for line in hunk.lines)


def _cost(file: ChangedFile) -> int:
    return rough_count(f"{file.path}\n{shown(file)}") + 20


def _within_allowance(files: Sequence[ChangedFile]) -> Sequence[ChangedFile]:
    allowed = max(LEAST_ALLOWED, TOKENS_A_LINE * sum(file.size for file in files))
    for around in AROUND:
        if sum(map(_cost, files)) <= allowed:
            break
        files = [_with(file, [part for hunk in file.hunks for part in narrowed(hunk, around)]) for file in files]
    return files


def _related(files: Sequence[ChangedFile]) -> list[list[ChangedFile]]:
    """By folder, and each file with its tests."""
    groups: dict[str, list[ChangedFile]] = {}
    for file in sorted(files, key=lambda file: ("test" in file.path.lower(), folder(file.path), file.path)):
        name = subject(file.path)
        is_own = (
            name in groups and "test" not in file.path.lower() and folder(groups[name][0].path) != folder(file.path)
        )
        groups.setdefault(file.path if is_own else name, []).append(file)
    return list(groups.values())


def _pieces(file: ChangedFile, budget: int) -> Iterator[ChangedFile]:
    if _cost(file) <= budget:
        yield file
    elif len(file.hunks) > 1:
        half = len(file.hunks) // 2
        for hunks in (file.hunks[:half], file.hunks[half:]):
            yield from _pieces(_with(file, hunks), budget)
    elif file.hunks and len(file.hunks[0].lines) > 1:
        hunk = file.hunks[0]
        length = len(hunk.lines)
        # At a blank line near the middle, if there is one.
        blanks = [at for at in range(max(1, length // 3), length * 2 // 3) if not hunk.lines[at][1:].strip()]
        middle = min(blanks, key=lambda at: abs(at - length // 2), default=length // 2)
        for piece in (_with(file, [hunk.part(0, middle)]), _with(file, [hunk.part(middle, length)])):
            if piece.size:
                yield from _pieces(piece, budget)
    else:
        yield file


def _with(file: ChangedFile, hunks: Sequence[Hunk]) -> ChangedFile:
    return file.model_copy(update={"hunks": tuple(hunks)})
