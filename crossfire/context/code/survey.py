"""Chooses what the first prompt shows of a workspace."""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

from crossfire.context.chunks import Chunk
from crossfire.context.code.evidence import Ranking, rank
from crossfire.context.code.mentions import places
from crossfire.context.code.project import LISTING, Project, Role, folder, stem
from crossfire.context.code.project_map import map_lines
from crossfire.domain.record import Record
from crossfire.domain.spec import Document
from crossfire.text.tokens import rough_count

MAP_SHARE, NOTES_SHARE = 0.1, 0.125  # of the budget, at most
_SMALL = 1.25  # times the budget
_MOST_CHARACTERS_A_TOKEN = 8
_MOSTLY = 9  # times as much prose as code makes a folder of notes
_LEAST_SCORE = 0.06
_MOST_READ = 20_000  # characters of the output and of the task
_CONTEXT_READ = 3000  # characters of the user's other context, which may be a bug report
_HEAD = 300  # tokens of a file's imports that come with its first excerpt
_NOTES = ("AGENTS.md", "CLAUDE.md")


class Excerpt(Record):
    path: str
    first: int  # lines count from 1
    last: int
    focus: int = 0  # the line to keep if not all fit


class Survey(Record):
    budget: int  # tokens for the notes, the excerpts and the map
    is_small: bool = False  # it is shown whole where it fits
    is_prose: bool = False  # it is compressed like any other context
    notes: tuple[str, ...] = ()  # paths of the notes for contributors
    excerpts: tuple[Excerpt, ...] = ()  # the most wanted first
    map: tuple[str, ...] = ()  # lines, the most wanted first


def survey(
    documents: Sequence[Document], *, failure: str, task: str, budget: int = 24_000, unread: Collection[str] = ()
) -> Survey:
    """`unread` are the paths of a large workspace that may not be among the documents."""
    project = Project({document.name: document.text for document in documents if document.in_workspace})
    named = [document.name for document in documents if document.in_workspace and document.pinned]
    apart = {document.name: document.text for document in documents if not document.in_workspace}
    listing, failure = apart.pop(LISTING, ""), failure[:_MOST_READ]
    others = [path for path in project.texts if path not in named]
    ours = [path for path in others if project.roles[path] is not Role.NOISE]
    is_small = not unread and _fits(project, others, int(_SMALL * budget))
    if not unread and _is_prose(project, failure):
        return Survey(budget=budget, is_small=is_small, is_prose=True)

    task = "\n".join([task[:_MOST_READ], *(text for text in apart.values() if len(text) <= _CONTEXT_READ)][:4])
    ranking = rank(project, failure, task, named)
    ranked = list(dict.fromkeys(chunk.path for chunk, score in ranking.scores.items() if score >= _LEAST_SCORE))
    notes = [path for path in notes_for(project, ranked[:8]) if path not in named]
    chunks = [chunk for chunk in _by_value(ranking) if chunk.path not in named and chunk.path not in notes]
    if not unread and _fits(project, ours, int(_SMALL * budget)):  # small, but perhaps for a lock file
        budget = tokens_left = 2 * budget
        chunks += [chunk for path in ours if path not in notes for chunk in project.chunks(path)]
    else:
        noted = sum(rough_count(project.texts[path]) for path in notes)
        tokens_left = int(budget * (1 - MAP_SHARE) - min(noted, budget * NOTES_SHARE))
        chunks = [chunk for chunk in chunks if ranking.scores[chunk] >= _LEAST_SCORE]
        if not any(project.roles[chunk.path] is Role.SOURCE for chunk in chunks):
            chunks += _openings(project, [path for path in ours if path not in notes])
            tokens_left //= 2
    excerpts = list(_fill(project, chunks, ranking, tokens_left))

    shown = {(excerpt.path, excerpt.first) for excerpt in excerpts}
    ranked = list(dict.fromkeys([*ranked, *(excerpt.path for excerpt in excerpts)]))
    whole = {path for path in ranked if all((path, chunk.first) in shown for chunk in project.chunks(path))}
    lines = map_lines(project, listing, ranked, whole.union(named), unread)
    return Survey(budget=budget, is_small=is_small, notes=tuple(notes), excerpts=tuple(excerpts), map=tuple(lines))


def map_alone(
    documents: Sequence[Document], paths: Sequence[str], budget: int = 7000, unread: Collection[str] = ()
) -> Survey:
    """For a format that shows these files in its own way."""
    project = Project({document.name: document.text for document in documents if document.in_workspace})
    listing = next((document.text for document in documents if document.name == LISTING), "")
    known = [path for path in paths if path in project.texts]
    return Survey(budget=budget, map=tuple(map_lines(project, listing, known, set(known), unread)))


def _fits(project: Project, paths: Sequence[str], tokens: int) -> bool:
    if sum(len(path) + len(project.texts[path]) for path in paths) > tokens * _MOST_CHARACTERS_A_TOKEN:
        return False
    return rough_count("".join(f"<document name={path}>{project.texts[path]}" for path in paths)) <= tokens


def _is_prose(project: Project, failure: str) -> bool:
    code = project.size(Role.SOURCE, Role.TEST, Role.ASIDE)
    is_mostly_prose = not code or project.size(Role.PROSE) > _MOSTLY * code
    return is_mostly_prose and not any(place.line for place in places(project, failure))


def notes_for(project: Project, paths: Sequence[str]) -> list[str]:
    """From the root, then from the folders that lead to these files. One that repeats or only names another is out."""
    folders = ["", *(each for path in paths for each in accumulate(f"{part}/" for part in folder(path).split("/")))]
    found: dict[str, str] = {}
    for path in (each + name for each in folders for name in _NOTES):
        text = project.texts.get(path, "").strip()
        if text and text.lstrip("@") not in _NOTES:
            found.setdefault(text, path)
    return list(found.values())


def _by_value(ranking: Ranking) -> list[Chunk]:
    """Of two that score alike, the shorter is the better buy."""
    return sorted(ranking.scores, key=lambda chunk: -ranking.scores[chunk] / (400 + len(chunk.text)) ** 0.25)


def _openings(project: Project, paths: Sequence[str]) -> list[Chunk]:
    """With nothing to go by: how the README and the source files nearest the root begin."""
    readmes = [path for path in paths if stem(path).lower() == "readme" and "/" not in path]
    sources = sorted((path for path in paths if project.roles[path] is Role.SOURCE), key=lambda path: path.count("/"))
    return [chunk for path in [*readmes, *sources[:20]] for chunk in project.chunks(path)[:4]]


def _fill(project: Project, chunks: Sequence[Chunk], ranking: Ranking, tokens_left: int) -> Iterator[Excerpt]:
    """A file's imports follow its first excerpt, and a method comes with the line that opens its class."""
    taken: set[Chunk] = set()
    opened: set[tuple[str, int]] = set()
    for wanted in chunks:
        head = project.chunks(wanted.path)[0]
        has_imports = not head.within and project.roles[head.path] in (Role.SOURCE, Role.TEST)
        together = [wanted, head] if has_imports and len(head.text) < 6 * _HEAD else [wanted]
        for chunk in together:
            if chunk in taken or len(chunk.text) > tokens_left * _MOST_CHARACTERS_A_TOKEN:
                continue
            cost = rough_count(chunk.text) + (6 if (chunk.path, 0) in opened else 30)
            if cost > tokens_left:
                break
            tokens_left -= cost
            taken.add(chunk)
            opened.add((chunk.path, 0))
            yield Excerpt(path=chunk.path, first=chunk.first, last=chunk.last, focus=ranking.lines.get(chunk, 0))
            for line in (held.line for held in chunk.within if held.line < chunk.first):
                if (chunk.path, line) not in opened:
                    opened.add((chunk.path, line))
                    tokens_left -= 15
                    yield Excerpt(path=chunk.path, first=line, last=line)
