"""The figures, dates, quotations, links and citations that an edit changed or dropped."""

import re
import unicodedata
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from crossfire.checks.facts import Fact, Kind, blanked, facts_in, is_english, words_of
from crossfire.text.phrases import one_line
from crossfire.text.sentences import SENTENCE_END

_NEAR = 6  # words on each side that make a fact's surroundings
_COMMON = 40  # a word beside more new facts than this points to none of them
_MOST_SEARCHED = 2000  # quotations, each through the whole text
_STOP = frozenset(words_of("a an the of in on at to for by and or is was are were it its that this with as from"))
_JOINS = re.compile(r"\b(?:and|or)\b")
_SENTENCE_END = re.compile(rf"{SENTENCE_END}|\n")

_Place = tuple[str, tuple[str, ...], tuple[str, ...]]


@dataclass(frozen=True)
class ChangedFact:
    kind: Kind
    was: str  # as the original has it
    now: str  # empty if it is gone
    message: str


@dataclass(frozen=True)
class Allowed:
    """The changes that were asked for."""

    kinds: Collection[Kind] = ()  # every fact of these kinds may change
    old_facts: str = ""  # a text that holds the facts which may change
    new_facts: str = ""  # and one that holds those which may come in another's place
    is_shortened: bool = False  # any fact may go, though none may change
    removed: Sequence[tuple[int, int]] = ()  # spans of the original that went on purpose, in order
    is_translation: bool = False


class _Text:
    def __init__(self, text: str, english: bool | None = None) -> None:
        self.text, self.facts = text, facts_in(text, english)
        self.counts = Counter(fact.readings[0] for fact in self.facts)
        self.units: defaultdict[str, set[str]] = defaultdict(set)
        for fact in self.facts:
            for value in (*fact.readings, *fact.parts):
                self.units[value].add(fact.unit)
        # Other facts are no part of the surroundings, since they may have changed too.
        self.plain = blanked(text, [(fact.start, fact.end) for fact in self.facts if fact.kind != "quotation"])
        self.searches = 0

    @cached_property
    def letters(self) -> str:
        """The whole text, then the quotations alone, which joins one that "she said" has split."""
        return "".join(
            [*words_of(self.text), " ", *(fact.readings[0] for fact in self.facts if fact.kind == "quotation")]
        )

    @cached_property
    def digits(self) -> set[str]:
        return {_digits(value) for fact in self.facts for value in (*fact.readings, *fact.parts)} - {""}

    def states(self, fact: Fact) -> bool:
        for value in fact.readings:
            units = self.units.get(value)
            if units and (not fact.unit or units & {fact.unit, ""}):
                return True
        if fact.kind == "quotation":
            self.searches += 1
            return self.searches <= _MOST_SEARCHED and fact.readings[0] in self.letters
        if fact.kind == "date":  # the year may be given once for several dates
            year, slash, day = fact.readings[0].partition("/")
            return slash + day in self.counts and year in self.units
        return False

    def names(self, fact: Fact) -> bool:
        """As `states`, but a date may be named without its year."""
        return self.states(fact) or (fact.kind == "date" and f"/{fact.readings[0].partition('/')[2]}" in self.counts)

    def sides(self, fact: Fact) -> tuple[list[str], list[str]]:
        before, after = self.plain[max(0, fact.start - 80) : fact.start], self.plain[fact.end : fact.end + 80]
        before, after = _JOINS.sub("", before), _JOINS.sub("", after)  # "12 and 15" may become "15 and 12"
        return words_of(_SENTENCE_END.split(before)[-1])[-_NEAR:], words_of(_SENTENCE_END.split(after)[0])[:_NEAR]

    def place(self, fact: Fact) -> _Place:
        before, after = self.sides(fact)
        return fact.kind, tuple(before[-3:]), tuple(after[:3])

    def clues(self, fact: Fact) -> set[str]:
        """The telling words nearby, and the very next ones by their side."""
        before, after = self.sides(fact)
        near = {*before, *after} - _STOP | {f"<{word}" for word in before[-1:]} | {f">{word}" for word in after[:1]}
        if fact.kind in ("quotation", "link"):
            near |= set(words_of(self.shown(fact))[:40]) - _STOP - {"http", "https", "www", "com", "org"}
        return near | ({f"unit {fact.unit}"} if fact.unit else set())

    def shown(self, fact: Fact) -> str:
        return self.text[fact.start : fact.end]

    def has_more(self, fact: Fact, other: "_Text") -> bool:
        return self.counts[fact.readings[0]] > other.counts[fact.readings[0]]

    def by_place(self, shared: set[str]) -> dict[_Place, list[Fact]]:
        """Without the facts on `shared` lines, which the edit did not touch."""
        lines = self.text.split("\n")
        ends = list(accumulate(len(line) + 1 for line in lines))
        places = defaultdict(list)
        for fact in self.facts:
            if lines[bisect(ends, fact.start)] not in shared:
                places[self.place(fact)].append(fact)
        return places


def changed_facts(original: str, edited: str, allowed: Allowed) -> list[ChangedFact]:
    """Those that changed come first, and then those that are gone."""
    if original.strip() == edited.strip():
        return []
    is_translation = _is_translation(original, edited, asked=allowed.is_translation)
    english = None if is_translation else is_english(original)  # or 25.943 could be read in two ways
    old, new = _Text(original, english), _Text(edited, english)
    old_facts, new_facts = _Text(allowed.old_facts, english), _Text(allowed.new_facts, english)
    # A translation rewrites every passage, and must still hold their facts.
    removed = () if is_translation else allowed.removed
    found: dict[tuple[str, str], ChangedFact] = {}
    for fact, successor in _in_translation(old, new) if is_translation else _differences(old, new):
        if fact.kind in allowed.kinds or old_facts.names(fact):
            continue
        if successor and new_facts.names(successor):
            continue
        if not successor and (allowed.is_shortened or _lies_in(fact, removed)):
            continue
        was, now = old.shown(fact), new.shown(successor) if successor else ""
        found.setdefault((was, now), ChangedFact(fact.kind, was, now, _message(old, fact, now)))
    return sorted(found.values(), key=lambda change: not change.now)


def _lies_in(fact: Fact, spans: Sequence[tuple[int, int]]) -> bool:
    place = bisect(spans, fact.start, key=lambda span: span[0]) - 1
    return place >= 0 and fact.start < spans[place][1]


def _differences(old: _Text, new: _Text) -> Iterator[tuple[Fact, Fact | None]]:
    """Each fact that is not kept, with the one that took its place."""
    before, after = (Counter(one.text.split("\n")) for one in (old, new))
    replaced = dict(_replaced_in_place(old, new, {line for line, count in before.items() if after[line] == count}))
    taken = set(replaced.values())
    arrivals: defaultdict[tuple[str, str], list[Fact]] = defaultdict(list)
    for fact in new.facts:
        is_new = not old.states(fact) or (fact.kind == "quotation" and new.has_more(fact, old))
        if is_new and not fact.weak and fact not in taken:
            for clue in new.clues(fact):
                arrivals[fact.kind, clue].append(fact)
    for fact in old.facts:
        if fact in replaced:
            yield fact, replaced[fact]
        elif not fact.weak:
            is_kept = new.states(fact)
            if is_kept and (fact.kind == "quotation" or not old.has_more(fact, new)):
                continue
            beside = (arrivals.get((fact.kind, clue), []) for clue in sorted(old.clues(fact)))
            votes = Counter(other for facts in beside if len(facts) <= _COMMON for other in facts if other not in taken)
            best = next((other for other, count in votes.most_common(1) if count >= (4 if is_kept else 2)), None)
            if best:
                taken.add(best)
                yield fact, best
            elif not is_kept:
                yield fact, None


def _replaced_in_place(old: _Text, new: _Text, shared: set[str]) -> Iterator[tuple[Fact, Fact]]:
    """Between the same words stands another value. This also finds a swap, and a change to one of several mentions."""
    now = new.by_place(shared)
    for place, before in old.by_place(shared).items():
        after = now.get(place, [])
        if len(before) != len(after):
            continue
        kind, left, right = place
        is_anchored = len(left) + len(right) >= 3 and kind != "quotation"
        is_reordered = sorted(fact.readings for fact in before) == sorted(fact.readings for fact in after)
        for fact, other in zip(before, after, strict=True):
            if _agree(fact, other) or (is_reordered and fact.readings != other.readings):
                continue
            if fact.weak and other.weak and kind == "figure" and not (fact.unit and other.unit):
                continue
            if is_anchored or (not fact.weak and old.has_more(fact, new) and new.has_more(other, old)):
                yield fact, other


def _agree(fact: Fact, other: Fact) -> bool:
    values = {*fact.readings} & {*other.readings, *other.parts} or {*fact.parts} & {*other.readings}
    return bool(values) and (fact.unit == other.unit or not fact.unit or not other.unit)


def _is_translation(original: str, edited: str, *, asked: bool) -> bool:
    before, after = ({word for word in words_of(text[:50_000]) if word.isalpha()} for text in (original, edited))
    shared = len(before & after) / max(1, len(after))
    if asked:
        return shared < 0.6
    # Two texts in one language share their commonest words, however much one rewrites the other.
    return shared < 0.15 and min(len(before), len(after)) > 10


def _in_translation(old: _Text, new: _Text) -> Iterator[tuple[Fact, Fact | None]]:
    """Words, months and separators differ by language, so only links, reference numbers and digits are compared."""
    for fact in old.facts:
        if fact.kind == "quotation" or fact.weak or new.states(fact):
            continue
        if fact.kind == "link" or fact.readings[0][0] in "[@\\":
            yield fact, None
        elif not _may_be_spelled(fact) and ":" not in fact.readings[0]:
            numbers = re.findall(r"\d+" if fact.kind == "date" else r"\d[\d.,\s]*", old.shown(fact))
            if any(
                _digits(number) not in new.digits
                for number in numbers
                if len(_digits(number)) > 1 and not _is_month(number)
            ):
                yield fact, None


def _is_month(number: str) -> bool:
    return number in ("11", "12")


def _digits(number: str) -> str:
    """1.84 million, 1,84 Millionen and 184万 have the same."""
    return "".join(str(unicodedata.decimal(char)) for char in number if char.isdecimal()).strip("0")


def _may_be_spelled(fact: Fact) -> bool:
    """In a translation, since numbers in words are read in few languages."""
    value = fact.readings[0]
    return fact.kind == "figure" and value.isdecimal() and (int(value) <= 20 or len(_digits(value)) == 1)


def _message(old: _Text, fact: Fact, now: str) -> str:
    was = old.shown(fact)
    if fact.kind == "quotation":
        was, now = _from_the_difference(was, now)
        return f'The quotation "{was}" became "{now}".' if now else f'The quotation "{was}" is gone.'
    what = f"became {one_line(now, 120)}" if now else "is gone"
    if fact.kind == "link":
        return f"The link {one_line(was, 120)} {what}."
    before = _SENTENCE_END.split(old.text[max(0, fact.start - 60) : fact.start])[-1]
    after = _SENTENCE_END.split(old.text[fact.end : fact.end + 60])[0].rstrip(".")
    context = " ".join(before.split(" ")[-5:]) + was + " ".join(after.split(" ")[:5])
    return f'The {fact.kind} {one_line(was, 60)} {what}, in "{one_line(context)}".'


def _from_the_difference(was: str, now: str) -> tuple[str, str]:
    first, second = (text.strip("\"“”„«»「」'‘’> ").split() for text in (was, now))
    same = next(
        (at for at, pair in enumerate(zip(first, second, strict=False)) if words_of(pair[0]) != words_of(pair[1])),
        min(len(first), len(second)),
    )
    start = max(0, same - 5)
    lead = "…" if start else ""
    return one_line(lead + " ".join(first[start:]), 90), one_line(lead + " ".join(second[start:]), 90)
