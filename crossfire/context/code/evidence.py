"""Scores a project's chunks by the evidence: the failure's frames and tests, what those use, then shared words."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from crossfire.context.bm25 import Index, rarity
from crossfire.context.chunks import Chunk
from crossfire.context.code.mentions import Place, failing_tests, places, without_passes
from crossfire.context.code.project import Project, Role, family, folder, module, subject
from crossfire.context.code.references import References
from crossfire.context.terms import terms

Key = TypeVar("Key")
Scores = dict[Chunk, float]

_STEPS, _WIDTH = 4, 25  # how far uses are followed, and from how many chunks at each step
_FADING = 0.65  # at each step
_WORDS = 1.0  # the score of the best match by words
_NEIGHBOURS = 0.25  # of a file's score goes to each of its chunks
_NAMESAKE = 0.8  # the score of the file that a failing test's file is named for
_BODY, _MESSAGE = 0.35, 0.25  # the weight of a word in a failing test, and in the output; one in the task has 1
_MOST_TERMS = 150
_MOST_PLACES = 40
_SEARCHED = {Role.SOURCE: 40, Role.TEST: 4, Role.ASIDE: 3, Role.PROSE: 4, Role.DATA: 3}  # files
_WORTH = {Role.SOURCE: 1, Role.TEST: 0.3, Role.ASIDE: 0.35, Role.PROSE: 0.3, Role.DATA: 0.3, Role.NOISE: 0}
# These say what to do, or come with every failure.
_IDLE_WORDS = """
make fix bug fail failure test pass check assert assertion expect expected actual equal strict error traceback self
pytest unittest python node npm jest vitest cargo mvn bin venv run feat chore
"""


class Ranking(NamedTuple):
    scores: Scores  # best first
    lines: Mapping[Chunk, int]  # the line that the failure points to


def rank(project: Project, failure: str, task: str, named: Sequence[str]) -> Ranking:
    """`named` are the files that the user gave."""
    failure = without_passes(failure)
    found = [*places(project, failure), *places(project, task)]
    pointed, lines = _pointed_at(project, failure, found)
    tests = [chunk for chunk in pointed if _is_test(project, chunk)]
    # A test may name the file with its input.
    found += [place for test in tests[:3] for place in places(project, test.text) if not place.line]
    files = _named_files(project, found, tests, named)

    words = _by_words(project, _query(project, task, failure, tests), files)
    references = References(project)
    # Without a failure, the tests and code that match the task are the best place to start.
    starts = pointed or {chunk: _FADING * words[chunk] for chunk in _best(words, 5)}
    if not any(test.within for test in tests):  # as after a time-out: any test in the named files may be the one
        suspects = [chunk for path in files if project.roles[path] is Role.TEST for chunk in project.chunks(path)]
        starts = dict.fromkeys(suspects, min(_FADING, 3 / max(1, len(suspects)))) | starts
    used = _follow(project, references, starts)

    scores: defaultdict[Chunk, float] = defaultdict(float)
    for chunk in dict.fromkeys([*used, *words]):
        use, match = min(1, used.get(chunk, 0)), words.get(chunk, 0)
        named_file = 0 if _is_test(project, chunk) else files.get(chunk.path, 0)
        scores[chunk] = use + match * (_WORDS + use + named_file)
    for path, score in _file_scores(project, scores, files, knows_tests=any(test.within for test in tests)).items():
        for chunk in project.chunks(path):
            scores[chunk] += _NEIGHBOURS * score
    for chunk, weight in pointed.items():
        scores[chunk] += 4 * weight
    return Ranking({chunk: scores[chunk] for chunk in _best(scores, len(scores))}, lines)


def _best(scores: Mapping[Key, float], most: int) -> list[Key]:
    return sorted(scores, key=lambda key: -scores[key])[:most]


def _is_test(project: Project, chunk: Chunk) -> bool:
    return project.roles[chunk.path] is Role.TEST or bool(re.search(r"#\[(?:\w+::)?test\b", chunk.text))


def _pointed_at(project: Project, failure: str, found: Sequence[Place]) -> tuple[Scores, dict[Chunk, int]]:
    """Frames and failing tests. Of many, the later ones count for less."""
    lines: dict[Chunk, int] = {}
    for path, line in [place for place in found if place.line][:_MOST_PLACES]:
        for chunk in project.chunks(path):
            if chunk.first <= line <= chunk.last:
                lines.setdefault(chunk, line)
    files = list(dict.fromkeys(place.path for place in found))[:_MOST_PLACES]
    chunks = list(dict.fromkeys([*lines, *failing_tests(project, failure, files)]))
    tests = [chunk for chunk in chunks if _is_test(project, chunk)]
    weights = {chunk: min(1, 3 / turn) ** 1.5 for turn, chunk in enumerate(tests, 1)}
    frames = [chunk for chunk in chunks if chunk not in weights]
    for turn, chunk in enumerate(frames):
        # The innermost frame is the last in Python and the first elsewhere.
        weight = min(1, 4 / (1 + min(turn, len(frames) - 1 - turn)))
        weights[chunk] = weight * (0.1 if project.roles[chunk.path] is Role.NOISE else 1)
    return weights, lines


def _named_files(
    project: Project, found: Sequence[Place], tests: Sequence[Chunk], named: Sequence[str]
) -> dict[str, float]:
    """The files that are mentioned, and those that the failing tests' files are named for."""
    mentioned = list(dict.fromkeys([*named, *(place.path for place in found if not place.line)]))
    files = dict.fromkeys(mentioned[:_MOST_PLACES], min(1, 4 / max(1, len(mentioned))))
    test_files = [*(test.path for test in tests), *(path for path in files if project.roles[path] is Role.TEST)]
    for test in list(dict.fromkeys(test_files))[:5]:
        likeness = _likeness(project, test)
        best = _best(likeness, 3)
        for path in best:
            share = 1 if likeness[path] == likeness[best[0]] else 0.5
            files[path] = max(files.get(path, 0), _NAMESAKE * share * min(1, likeness[path]))
    return {path: score for path, score in files.items() if project.roles[path] is not Role.NOISE}


def _likeness(project: Project, test: str) -> dict[str, float]:
    """How much the name of each source file is like that of a test file. Their folders break a tie."""
    wanted, test_folder = _parts(subject(test)), _parts(folder(test))
    likeness = {}
    for name, paths in project.by_module.items():
        parts = _parts(name)
        if wanted.isdisjoint(parts):
            continue
        for path in paths:
            if project.roles[path] is Role.SOURCE and family(path) == family(test):
                shared_folders = len(_parts(folder(path)) & test_folder)
                likeness[path] = len(wanted & parts) / len(wanted | parts) + 0.01 * shared_folders
    return likeness


def _parts(name: str) -> set[str]:
    return set(terms(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name)))


def _follow(project: Project, references: References, starts: Scores) -> Scores:
    """What the starts use, what that uses, and so on. A name that few files hold says more."""
    total: defaultdict[Chunk, float] = defaultdict(float)
    frontier, followed = starts, set()
    for _ in range(_STEPS):
        reached: defaultdict[Chunk, float] = defaultdict(float)
        for chunk in _best(frontier, _WIDTH):
            followed.add(chunk)
            uses = references.of(chunk)
            crowd = max(1, sum(uses.values()) / 4) ** 0.5
            for target, share in uses.items():
                holders = min((len(project.holders.get(name, ())) for name in target.defines), default=1)
                weight = frontier[chunk] * share * (0.4 + project.rarity(holders)) / crowd
                # A test's helper stands for the test.
                weight *= 0.8 if project.roles[target.path] is Role.TEST else _FADING
                reached[target] = math.hypot(reached[target], weight)
        for chunk, weight in reached.items():
            total[chunk] = math.hypot(total[chunk], weight)
        frontier = {chunk: min(1, weight) for chunk, weight in reached.items() if chunk not in followed}
    return total


def _query(project: Project, task: str, failure: str, tests: Sequence[Chunk]) -> dict[str, float]:
    def plain(text: str) -> str:
        """Without paths, which are followed already, and frames."""
        return re.sub(r"(?m)^\s*at .*|(?<!\S)\S*/\S*\.\w\S*|(?<!\S)--?\w\S*", " ", text)

    titles = " ".join(held.name for test in tests[:5] for held in test.within)
    sources = [(plain(failure), _MESSAGE), *((test.text, _BODY) for test in tests[:5]), (titles, 1), (plain(task), 1)]
    weights = {term: weight for text, weight in sources for term in terms(text) if len(term) > 1}
    idle = set(terms(_IDLE_WORDS))
    kept = [
        term for term in _best(weights, len(weights)) if term not in idle and not (term.isdigit() and len(term) < 3)
    ]
    return {term: weights[term] for term in kept[:_MOST_TERMS]}


def _holders(project: Project, query: Iterable[str]) -> dict[str, set[str]]:
    """The files that hold each term, also as a part of a name or in their path."""
    found: dict[str, set[str]] = {term: set() for term in query}
    if not found:
        return found
    # Finding a word's terms is slow, and most words cannot match.
    may_match = re.compile("|".join(dict.fromkeys(re.escape(term[:3]) for term in found))).search
    for index in (project.holders, project.by_module):
        for word, paths in index.items():
            if may_match(word.lower().replace("_", "")):
                for term in found.keys() & terms(word):
                    found[term].update(paths)
    return found


def _by_words(project: Project, query: Mapping[str, float], files: Iterable[str]) -> Scores:
    """BM25 over the chunks of the files that hold the most telling words. The best has 1."""
    holders = _holders(project, query)
    weights = {term: query[term] * project.rarity(len(paths)) for term, paths in holders.items() if paths}
    paths = dict.fromkeys([*files, *_files_to_search(project, weights, holders)])
    chunks = [chunk for path in paths for chunk in project.chunks(path)]
    index = Index(terms(chunk.text) for chunk in chunks)
    titles = Index(terms(" ".join(chunk.defines[:3])) for chunk in chunks)
    homes = Index(terms(f"{module(chunk.path)} {chunk.owner}") for chunk in chunks)

    totals = [0.0] * len(chunks)
    for term, weight in weights.items():
        frequencies = index.frequencies([term])
        for number, score in index.scores(frequencies).items():
            totals[number] += weight * score
        bonus = weight * rarity(len(frequencies), len(chunks))
        for number in titles.frequencies([term]):
            totals[number] += bonus
        for number in homes.frequencies([term]):
            totals[number] += bonus / 2

    scores = {
        chunk: total * _WORTH[project.roles[chunk.path]] for chunk, total in zip(chunks, totals, strict=True) if total
    }
    best = max(scores.values(), default=0) or 1
    return {chunk: (score / best) ** 1.5 for chunk, score in scores.items()}


def _files_to_search(project: Project, weights: Mapping[str, float], holders: Mapping[str, set[str]]) -> list[str]:
    """Of each role, the few that hold the weightiest terms. Splitting every file would take too long."""
    merits: defaultdict[str, float] = defaultdict(float)
    for term, weight in weights.items():
        for path in sorted(holders[term]):
            merits[path] += weight
    for path in merits:
        merits[path] /= math.log(2000 + len(project.texts[path]))
    paths, taken = [], Counter[Role]()
    for path in _best(merits, len(merits)):
        role = project.roles[path]
        taken[role] += 1
        if taken[role] <= _SEARCHED.get(role, 0):
            paths.append(path)
    return paths


def _file_scores(project: Project, scores: Scores, files: Mapping[str, float], knows_tests: bool) -> dict[str, float]:
    """A fix often touches more of a file than the function that the evidence names."""
    best: defaultdict[str, float] = defaultdict(float)
    for chunk, score in scores.items():
        best[chunk.path] = max(best[chunk.path], score)
    found = {}
    for path in dict.fromkeys([*files, *best]):
        is_test = knows_tests and project.roles[path] is Role.TEST
        score = files.get(path, 0) * (0.15 if is_test else 1)
        if project.roles[path] is Role.SOURCE:
            score += 0.5 * best[path]
        # The longer the file, the less that says of any one part.
        found[path] = score * min(2, (12_000 / max(1, len(project.texts[path]))) ** 0.4)
    return {path: score for path, score in found.items() if score}
