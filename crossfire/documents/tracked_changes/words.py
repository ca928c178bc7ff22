"""A text as paragraphs of words, and the edits between two such texts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from crossfire.text.differences import gaps

END, OBJECT, NOTE = "\n", "\ufffc", "\ufff9"  # a paragraph's end; a picture; a footnote's mark
LABEL = re.compile(r"(?:\d+(?:\.\d+)*[.)]|\d+(?:\.\d+)+|\(\w{1,4}\)|[A-Za-z][.)]|[ivxIVX]{2,5}[.)]|[☒☐])\s+")
BAND = 25  # paragraphs by which a pairing may stray

_WORD = re.compile(r"\s+|[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+(?:['’.,][^\W\u2e80-\u9fff]+)*|.", re.DOTALL)
_ADDED = re.compile(r"(\[\^\w+\])|\[(?:image(?:: [^\]]*)?|object)\]|([\^_])\(([^()]*)\)|<br>")
_MARKS = {"strong": "b", "em": "i"}


class Word(NamedTuple):
    text: str
    marks: frozenset[str] = frozenset()  # "b", "i", "superscript" and "subscript"


@dataclass(frozen=True, eq=False)
class Paragraph:
    kind: str  # "h1" to "h6", "item", "cell", "note" or "p"
    start: int  # its place among all words
    words: tuple[Word, ...]  # with its end

    @property
    def end(self) -> int:
        return self.start + len(self.words)


class Edit(NamedTuple):
    """Replaces the old words from `start` to `end`, or puts in a whole paragraph there."""

    start: int
    end: int
    words: Sequence[Word] = ()
    paragraph: Paragraph | None = None


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Of a paragraph's words and the spaces between them. A number such as "1.2 " that opens it is one word."""
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    if label := LABEL.match(text, start, end):
        yield label.span()
        start = label.end()
    yield from (word.span() for word in _WORD.finditer(text, start, end))


def normal(word: str) -> str:
    return re.sub(r"\s+", " ", word)


def paragraphs_of(markdown: str) -> list[Paragraph]:
    found: list[Paragraph] = []
    for kind, letters in _blocks(markdown):
        text = "".join(letter for letter, _ in letters)
        if words := [Word(normal(text[start:end]), letters[start][1]) for start, end in spans(text)]:
            found.append(Paragraph(kind, found[-1].end if found else 0, (*words, Word(END))))
    return found


def edits_between(old: Sequence[Paragraph], new: Sequence[Paragraph]) -> Iterator[Edit]:
    """In order. Paragraphs are paired first, so that each keeps its own end, which holds its style."""
    keys = [
        [f"{each.kind == 'cell'}{''.join(word.text for word in each.words)}" for each in side] for side in (old, new)
    ]
    for a, b, c, d in gaps(*keys):
        at = old[a].start if a < len(old) else old[-1].end if old else 0
        for before, after in _paired(old[a:b], new[c:d]):
            if before and after:
                yield from _within(before, after)
            else:
                yield Edit(at, before[0].end) if before else Edit(at, at, after[0].words, after[0])
            at = before[-1].end if before else at


def _within(before: Sequence[Paragraph], after: Sequence[Paragraph]) -> Iterator[Edit]:
    """Changes with only a space between them read better as one."""
    old, new = ([word for each in side for word in each.words][:-1] for side in (before, after))
    joined: list[tuple[int, int, int, int]] = []
    for a, b, c, d in gaps([word.text for word in old], [word.text for word in new]):
        if joined and a == joined[-1][1] + 1 and old[a - 1].text == " ":
            a, _, c, _ = joined.pop()
        joined.append((a, b, c, d))
    return (Edit(before[0].start + a, before[0].start + b, new[c:d]) for a, b, c, d in joined)


def _paired(
    old: Sequence[Paragraph], new: Sequence[Paragraph]
) -> list[tuple[Sequence[Paragraph], Sequence[Paragraph]]]:
    """The pairing that keeps the most words. Two paragraphs may become one, and one two."""
    bags = [
        [{word.text.casefold() for word in each.words if word.text.strip()} for each in side] for side in (old, new)
    ]

    def gain(i: int, j: int, taken: int, given: int) -> float:
        kinds = {each.kind for each in (*old[i : i + taken], *new[j : j + given])}
        if not (taken and given):
            return 0
        if len(kinds) > 1 and (taken + given > 2 or kinds & {"cell", "note"}):
            return -1
        ours, theirs = (set().union(*part) for part in (bags[0][i : i + taken], bags[1][j : j + given]))
        return len(ours & theirs) ** 2 / len(ours | theirs) + (0.01 * (len(kinds) == 1) if taken == given else -1)

    reach = BAND + min(abs(len(old) - len(new)), 8 * BAND)
    best: dict[tuple[int, int], tuple[float, int, int]] = {(0, 0): (0, 0, 0)}
    for i in range(len(old) + 1):
        first, last = (row * len(new) // max(1, len(old)) for row in (i - 1, i + 1))
        for j in range(max(0, first - reach), min(len(new), last + reach) + 1) if old else range(len(new) + 1):
            moves = [(t, g) for t, g in ((1, 0), (0, 1), (1, 1), (2, 1), (1, 2)) if (i - t, j - g) in best]
            if moves:
                best[i, j] = max(
                    ((best[i - t, j - g][0] + gain(i - t, j - g, t, g), t, g) for t, g in moves),
                    key=lambda move: move[0],
                )
    pairs, i, j = [], len(old), len(new)
    while i or j:
        _, taken, given = best[i, j]
        pairs.append((old[i - taken : i], new[j - given : j]))
        i, j = i - taken, j - given
    return pairs[::-1]


def _blocks(markdown: str) -> Iterator[tuple[str, list[Word]]]:
    """Each paragraph's kind and its letters."""
    # Or a list would take in the notes that follow it, and one note the next.
    tokens, label = _parser().parse(re.sub(r"(?m)^(?=\[\^\w+\]:)", "\n", markdown)), ""
    for at, token in enumerate(tokens):
        if token.type == "list_item_open":
            label = f"{token.info}{token.markup} " * bool(token.info)
        elif token.type in ("fence", "code_block"):
            yield from (("p", list(map(Word, line))) for line in token.content.split("\n"))
        elif token.type == "inline":
            opener, is_note = tokens[at - 1], re.match(r"\[\^\w+\]:", token.content)
            kind = "cell" if opener.tag in ("td", "th") else "item" if tokens[at - 2].tag == "li" else opener.tag
            for letters in _letters(token.children or (), label):
                yield ("note", letters[2:]) if is_note else (kind, letters)
            label = ""


def _letters(inline: Sequence[Token], label: str) -> Iterator[list[Word]]:
    """A cell may hold several paragraphs."""
    letters, marks = list(map(Word, label)), frozenset[str]()
    for token in inline:
        if mark := _MARKS.get(token.type.rpartition("_")[0]):
            marks ^= {mark}
        text, position = " " if token.type.endswith("break") else OBJECT if token.type == "image" else token.content, 0
        for added in _ADDED.finditer(text):
            letters += [Word(letter, marks) for letter in text[position : added.start()]]
            position = added.end()
            if added[0] == "<br>":
                yield letters
                letters = []
            elif added[2]:
                letters += [
                    Word(letter, marks | {"superscript" if added[2] == "^" else "subscript"}) for letter in added[3]
                ]
            else:
                letters.append(Word(NOTE if added[1] else OBJECT))
        letters += [Word(letter, marks) for letter in text[position:]]
    yield letters


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("js-default", {"html": False}).disable("reference")
