"""A text as paragraphs of words, and the edits between two such texts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from crossfire.text.differences import Gap, gaps

END, OBJECT, NOTE = "\n", "\ufffc", "\ufff9"  # a paragraph's end; a picture; a footnote's mark
LABEL = re.compile(r"(?:\d+(?:\.\d+)*[.)]|\d+(?:\.\d+)+|\(\w{1,4}\)|[A-Za-z][.)]|[ivxIVX]{2,5}[.)]|[☒☐])\s+")
BAND = 25  # paragraphs by which a pairing may stray

_WORD = re.compile(r"\s+|[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+(?:['’.,][^\W\u2e80-\u9fff]+)*|.", re.DOTALL)
_ADDED = re.compile(r"(\[\^\w+\])|\[(?:image(?:: [^\]]*)?|object)\]|([\^_])\(([^()]*)\)|<br>")
_MOVES = ((1, 0), (0, 1), (1, 1), (2, 1), (1, 2))  # how many old paragraphs may become how many new ones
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

    @cached_property
    def vocabulary(self) -> set[str]:
        return {word.text.casefold() for word in self.words if word.text.strip()}


class Edit(NamedTuple):
    """Replaces the old words from `start` to `end`, or puts in a whole paragraph there."""

    start: int
    end: int
    words: Sequence[Word] = ()
    paragraph: Paragraph | None = None


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Of a paragraph's words and the spaces between them. A number such as "1.2 " that opens it is one word."""
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    label = LABEL.match(text, start, end)
    if label:
        yield label.span()
        start = label.end()
    yield from (word.span() for word in _WORD.finditer(text, start, end))


def normal(word: str) -> str:
    return re.sub(r"\s+", " ", word)


def paragraphs_of(markdown: str) -> list[Paragraph]:
    found: list[Paragraph] = []
    for kind, letters in _blocks(markdown):
        text = "".join(letter for letter, _ in letters)
        words = [Word(normal(text[start:end]), letters[start].marks) for start, end in spans(text)]
        if words:
            found.append(Paragraph(kind, found[-1].end if found else 0, (*words, Word(END))))
    return found


def edits_between(old: Sequence[Paragraph], new: Sequence[Paragraph]) -> Iterator[Edit]:
    """In order. Paragraphs are paired first, so that each keeps its own end, which holds its style."""
    for old_start, old_end, new_start, new_end in gaps(_keys(old), _keys(new)):
        position = old[old_start - 1].end if old_start else 0
        for before, after in _paired(old[old_start:old_end], new[new_start:new_end]):
            if before and after:
                yield from _within(before, after)
            elif before:
                yield Edit(position, before[0].end)
            else:
                yield Edit(position, position, after[0].words, after[0])
            if before:
                position = before[-1].end


def _keys(paragraphs: Sequence[Paragraph]) -> list[str]:
    """Equal for paragraphs with the same words, unless just one of them is a table's cell."""
    keys = []
    for paragraph in paragraphs:
        place = "cell" if paragraph.kind == "cell" else "text"
        keys.append(place + "".join(word.text for word in paragraph.words))
    return keys


def _within(before: Sequence[Paragraph], after: Sequence[Paragraph]) -> Iterator[Edit]:
    """Changes with only a space between them read better as one."""
    old, new = _words_before_the_end(before), _words_before_the_end(after)
    joined: list[Gap] = []
    previous_end = 0
    for old_start, old_end, new_start, new_end in gaps([word.text for word in old], [word.text for word in new]):
        if joined and old_start == previous_end + 1 and old[previous_end].text == " ":
            old_start, _, new_start, _ = joined.pop()
        joined.append((old_start, old_end, new_start, new_end))
        previous_end = old_end
    offset = before[0].start
    for old_start, old_end, new_start, new_end in joined:
        yield Edit(offset + old_start, offset + old_end, new[new_start:new_end])


def _words_before_the_end(paragraphs: Sequence[Paragraph]) -> list[Word]:
    words = [word for paragraph in paragraphs for word in paragraph.words]
    return words[:-1]


class _Step(NamedTuple):
    """The last step of a pairing: `taken` old paragraphs become `given` new ones."""

    score: float  # of the whole pairing
    taken: int
    given: int


def _paired(
    old: Sequence[Paragraph], new: Sequence[Paragraph]
) -> list[tuple[Sequence[Paragraph], Sequence[Paragraph]]]:
    """The pairing that keeps the most words. Two paragraphs may become one, and one two.

    `best[i, j]` is the best pairing of the first i old and the first j new paragraphs.
    """
    best = {(0, 0): _Step(0, 0, 0)}
    for i in range(len(old) + 1):
        for j in _band(i, len(old), len(new)):
            steps = []
            for taken, given in _MOVES:
                earlier = best.get((i - taken, j - given))
                if earlier is not None:
                    score = earlier.score + _gain(old[i - taken : i], new[j - given : j])
                    steps.append(_Step(score, taken, given))
            if steps:
                best[i, j] = max(steps, key=lambda step: step.score)
    pairs = []
    i, j = len(old), len(new)
    while i or j:
        _, taken, given = best[i, j]
        pairs.append((old[i - taken : i], new[j - given : j]))
        i -= taken
        j -= given
    return pairs[::-1]


def _band(row: int, old_count: int, new_count: int) -> range:
    """The columns near the diagonal. Searching only those keeps the time linear."""
    if not old_count:
        return range(new_count + 1)
    reach = BAND + min(abs(old_count - new_count), 8 * BAND)
    first = (row - 1) * new_count // old_count
    last = (row + 1) * new_count // old_count
    return range(max(0, first - reach), min(new_count, last + reach) + 1)


def _gain(before: Sequence[Paragraph], after: Sequence[Paragraph]) -> float:
    """What it is worth to treat `after` as an edit of `before`."""
    if not before or not after:
        return 0
    is_one_to_one = len(before) == len(after)
    kinds = {paragraph.kind for paragraph in (*before, *after)}
    if len(kinds) > 1 and (not is_one_to_one or kinds & {"cell", "note"}):
        return -1
    ours = set().union(*(paragraph.vocabulary for paragraph in before))
    theirs = set().union(*(paragraph.vocabulary for paragraph in after))
    likeness = len(ours & theirs) ** 2 / len(ours | theirs)
    if not is_one_to_one:
        return likeness - 1  # a split or a join must earn its place
    return likeness + 0.01 if len(kinds) == 1 else likeness


def _blocks(markdown: str) -> Iterator[tuple[str, list[Word]]]:
    """Each paragraph's kind and its letters."""
    # Or a list would take in the notes that follow it, and one note the next.
    spaced = re.sub(r"(?m)^(?=\[\^\w+\]:)", "\n", markdown)
    tokens = _parser().parse(spaced)
    label = ""
    for at, token in enumerate(tokens):
        if token.type == "list_item_open":
            label = f"{token.info}{token.markup} " if token.info else ""
        elif token.type in ("fence", "code_block"):
            for line in token.content.split("\n"):
                yield "p", [Word(letter) for letter in line]
        elif token.type == "inline":
            is_note = re.match(r"\[\^\w+\]:", token.content)
            for letters in _letters(token.children or (), label):
                if is_note:
                    yield "note", letters[2:]  # without its mark and the colon
                else:
                    yield _kind_of(tokens, at), letters
            label = ""


def _kind_of(tokens: Sequence[Token], at: int) -> str:
    """Of the paragraph whose text is `tokens[at]`."""
    opener = tokens[at - 1]
    if opener.tag in ("td", "th"):
        return "cell"
    return "item" if tokens[at - 2].tag == "li" else opener.tag


def _letters(inline: Sequence[Token], label: str) -> Iterator[list[Word]]:
    """A cell may hold several paragraphs."""
    letters = [Word(letter) for letter in label]
    marks: frozenset[str] = frozenset()
    for token in inline:
        mark = _MARKS.get(token.type.rpartition("_")[0])
        if mark:
            marks ^= {mark}  # an opening token turns it on, and a closing one off
        text = _text_of(token)
        position = 0
        for added in _ADDED.finditer(text):
            letters += [Word(letter, marks) for letter in text[position : added.start()]]
            position = added.end()
            note, shift_sign, shifted_text = added.groups()
            if added[0] == "<br>":
                yield letters
                letters = []
            elif shift_sign:
                shift = "superscript" if shift_sign == "^" else "subscript"
                letters += [Word(letter, marks | {shift}) for letter in shifted_text]
            else:
                letters.append(Word(NOTE if note else OBJECT))
        letters += [Word(letter, marks) for letter in text[position:]]
    yield letters


def _text_of(token: Token) -> str:
    if token.type.endswith("break"):
        return " "
    return OBJECT if token.type == "image" else token.content


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("js-default", {"html": False}).disable("reference")
