"""Orders chunks by BM25, then interleaves them so that each thing that a query names gets its turn."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from crossfire.context.bm25 import rarity
from crossfire.context.chunk_store import DEFINED, ChunkStore
from crossfire.context.chunks.chunk import SHORTEST
from crossfire.context.terms import terms

Phrase = tuple[str, ...]
Hits = dict[int, float]  # a phrase's score, by chunk

_PAIR_WEIGHT = 0.5
_NAME_WEIGHT = 1.5
_NEIGHBOUR_SHARE = 0.2
_WEAK = 0.15  # of the best score; below it a chunk counts only as one of a term's first few
_FIRST_FEW = 3
_MOST_LEADERS = 64
_TASK_WORK, _DRAFT_WORK = 400_000, 60_000  # chunks to check for one query; its rarest terms go first

# These say what to do, not what to look for.
_TASK_WORDS = """
summary summarize summarise overview outline abstract synopsis recap tldr gist write give tell explain describe list
make provide read say document text file attached following above below main key point short brief briefly concise word
sentence paragraph bullet whole entire important fix bug improve proofread rewrite
如何 什么 怎么 多少 哪些 总结 摘要 概括 要約 文档 文章
"""


@dataclass(frozen=True)
class Ranking:
    order: Sequence[int]  # the relevant chunks, best first
    leaders: Sequence[int]  # of those, the ones that are the best for some term
    weights: Mapping[str, float]  # of the query's terms


def rank_for_task(store: ChunkStore, task: str) -> Ranking:
    task_words = set(terms(_TASK_WORDS))
    every = terms(task)
    named = [term for term in every if term not in task_words]
    if not named:
        return Ranking((), (), {})
    phrases: list[Phrase] = [(term,) for term in named]
    phrases += [(DEFINED + term,) for term in named]
    phrases += [pair for pair in pairwise(every) if not task_words.issuperset(pair)]
    hits = _search(store, phrases, commonest=0.5, work=_TASK_WORK)
    hits |= _named_files(store, named)
    totals = _totals(hits)
    priorities, leaders = _take_turns(store, hits, totals)
    # What is said about a thing often runs on into the next chunk.
    for number, priority in list(priorities.items()):
        for neighbour in (number + 1, number - 1):
            if neighbour in store.ranges[store.owners[number]]:
                priorities[neighbour] = max(priorities.get(neighbour, 0), _NEIGHBOUR_SHARE * priority)
    order = _best_first(store, priorities)
    first = [number for number in order if number in leaders][:_MOST_LEADERS]
    return Ranking(order, first, _weights(hits))


def rank_for_draft(store: ChunkStore, draft: str) -> Ranking:
    """Stricter than for a task: any long text shares a few words with any chunk."""
    found = terms(draft)
    phrases: list[Phrase] = [(prefix + term,) for term in dict.fromkeys(found) for prefix in ("", DEFINED)]
    hits = _search(store, phrases, commonest=0.2, work=_DRAFT_WORK)
    shared = Counter(number for scores in hits.values() for number in scores)
    rare = {number for scores in hits.values() if len(scores) <= _FIRST_FEW for number in scores}
    priorities, _ = _take_turns(store, hits, _totals(hits))
    bearing = {number: priority for number, priority in priorities.items() if shared[number] > 1 or number in rare}
    return Ranking(_best_first(store, bearing), (), _weights(hits))


def _best_first(store: ChunkStore, priorities: Hits) -> list[int]:
    """Without prose that repeats a better chunk of the same section title, such as boilerplate."""
    firsts: dict[object, int] = {}
    for number in sorted(priorities, key=lambda number: -priorities[number]):
        chunk = store.chunks[number]
        wording = chunk.text
        repeatable = chunk.is_code or len(wording) < SHORTEST
        firsts.setdefault(number if repeatable else (chunk.title, wording), number)
    return list(firsts.values())


def _search(store: ChunkStore, phrases: Sequence[Phrase], commonest: float, work: int) -> dict[Phrase, Hits]:
    """BM25 for each phrase, but for those that are in more than the `commonest` share of chunks."""
    index, total = store.index, len(store.chunks)
    costs = {phrase: min(len(index.candidates(term)) for term in phrase) for phrase in dict.fromkeys(phrases)}
    hits: dict[Phrase, Hits] = {}
    for phrase in sorted(costs, key=costs.__getitem__):
        if work < 0:
            break
        work -= costs[phrase]
        found = index.frequencies(phrase)
        if not 0 < len(found) <= max(_FIRST_FEW, commonest * total):
            continue
        # A long definition is no less the definition of its name.
        scores = index.scores(found, by_length=not phrase[0].startswith(DEFINED))
        weight = _PAIR_WEIGHT if len(phrase) > 1 else 1
        hits[phrase] = {number: weight * score for number, score in scores.items()}
    return hits


def _named_files(store: ChunkStore, named: Sequence[str]) -> dict[Phrase, Hits]:
    """Every chunk of a file whose name sets it apart, as if that were one more term."""
    total = len(store.documents)
    scores: defaultdict[int, float] = defaultdict(float)
    for phrase in dict.fromkeys([*zip(named), *pairwise(named)]):
        owners = store.names.frequencies(phrase)
        if len(owners) <= total / 2:
            for owner in owners:
                scores[owner] += _NAME_WEIGHT * rarity(len(owners), total)
    return {
        ("", str(owner)): dict.fromkeys(store.ranges[owner], score)
        for owner, score in scores.items()
        if store.ranges[owner]
    }


def _totals(hits: Mapping[Phrase, Hits]) -> Hits:
    totals: defaultdict[int, float] = defaultdict(float)
    for scores in hits.values():
        for number, score in scores.items():
            totals[number] += score
    return totals


def _take_turns(store: ChunkStore, hits: Mapping[Phrase, Hits], totals: Hits) -> tuple[Hits, set[int]]:
    """A term counts for less in each further chunk that holds it, so a much-discussed one crowds out no other."""
    floor = _WEAK * max(totals.values(), default=0)
    priorities: defaultdict[int, float] = defaultdict(float)
    leaders: set[int] = set()
    by_merit = sorted((number for number in store.spread if number in totals), key=lambda number: -totals[number])
    places = {number: place for place, number in enumerate(by_merit)}
    for phrase, scores in hits.items():
        holders = sorted(scores, key=places.__getitem__)
        leaders.add(holders[0])
        # The parts of a named definition or file are wanted together, not in place of each other.
        fading = 0.15 if not phrase[0] or phrase[0].startswith(DEFINED) else 0.5
        for turn, number in enumerate(holders):
            if turn >= _FIRST_FEW and totals[number] < floor:
                break
            priorities[number] += scores[number] / (1 + turn) ** fading
    return dict(priorities), leaders


def _weights(hits: Mapping[Phrase, Hits]) -> dict[str, float]:
    return {phrase[0]: max(scores.values()) for phrase, scores in hits.items() if len(phrase) == 1}
