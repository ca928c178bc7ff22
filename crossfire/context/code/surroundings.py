"""The code around a draft's change, as lines of the project before that change, which is how models are shown it."""

from collections.abc import Iterator, Sequence

from crossfire.context.code.neighbours import Neighbours, in_turns
from crossfire.context.code.project import Project
from crossfire.context.code.survey import Excerpt
from crossfire.domain.change import ChangedFile

_MOST_FILES = 20  # changed ones that are followed
_MOST_IMPORTS = 40  # lines
_MOST_FOR_TASK = 12  # excerpts; later ones would be scraps that happen to fit


def surroundings(project: Project, files: Sequence[ChangedFile], for_task: Sequence[Excerpt]) -> list[Excerpt]:
    """The most wanted first, and nothing that the diff shows. The files may be those of several rival changes.

    `for_task` is what the task and the check's failure point to. It shows a reviewer that a fix is in the wrong place.
    """
    in_diff = {(file.path, number) for file in files for number in _old_lines(file)}

    def is_news(excerpt: Excerpt) -> bool:
        lines = project.texts[excerpt.path].split("\n")[excerpt.first - 1 : excerpt.last]
        numbered = enumerate(lines, excerpt.first)
        return any(line.strip() and (excerpt.path, number) not in in_diff for number, line in numbered)

    near = list(in_turns([_around(project, file) for file in files[:_MOST_FILES]]))
    return [excerpt for excerpt in dict.fromkeys([*near, *for_task[:_MOST_FOR_TASK]]) if is_news(excerpt)]


def _around(project: Project, file: ChangedFile) -> Iterator[Excerpt]:
    """What the changed lines use, who uses them, and then the file's imports."""
    lines = _applied(project.texts.get(file.path, ""), file)
    after = project.with_text(file.path, "\n".join(text for _, text in lines))
    for passage in Neighbours(after, [file]).of(file):
        numbers = list(range(passage.first, passage.first + passage.text.count("\n") + 1))
        if passage.path == file.path:
            numbers = [old for old, _ in lines[numbers[0] - 1 : numbers[-1]] if old]
        if numbers and passage.path in project.texts:
            yield Excerpt(path=passage.path, first=numbers[0], last=numbers[-1])
    chunks = project.chunks(file.path) if file.path in project.texts else []
    if chunks and not chunks[0].within:
        yield Excerpt(path=file.path, first=1, last=min(chunks[0].last, _MOST_IMPORTS))


def _applied(before: str, file: ChangedFile) -> list[tuple[int | None, str]]:
    """Each line of the changed file, with the number that it had before, if any."""
    old: list[tuple[int | None, str]] = list(enumerate(before.split("\n"), 1))
    new = []
    at = 0
    for hunk in file.hunks:
        new += old[at : hunk.old_start - 1]
        at = hunk.old_start - 1
        for line in hunk.lines:
            if line[0] == "+":
                new.append((None, line[1:]))
                continue
            at += 1
            if line[0] == " ":
                new.append((at, line[1:]))
    return new + old[at:]


def _old_lines(file: ChangedFile) -> Iterator[int]:
    for hunk in file.hunks:
        yield from range(hunk.old_start, hunk.old_start + sum(line[0] != "+" for line in hunk.lines))
