"""The words of a Word file, each with its place in the XML, and the cuts and marks that make a tracked change."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from datetime import UTC, datetime
from itertools import count
from typing import NamedTuple

from lxml import etree

from crossfire.documents.readers.office.package import Element, local_name
from crossfire.documents.readers.office.word_styles import SPACE, Styles, W, is_on, text_element
from crossfire.documents.tracked_changes.words import END, NOTE, OBJECT, normal, spans

AUTHOR = "Crossfire"
_STAND_INS = {
    **dict.fromkeys(("tab", "br", "cr", "ptab"), " "),
    **dict.fromkeys(("footnoteReference", "endnoteReference"), NOTE),
    **dict.fromkeys(("drawing", "pict", "object"), OBJECT),
    "noBreakHyphen": "-",
}
_REVISIONS = [W + name for name in ("ins", "del", "moveFrom", "moveTo", "rPrChange", "pPrChange", "sectPr")]
_INSERTED = (f"{W}ins", f"{W}moveTo")
# What may follow these in a run's properties, whose order the schema fixes.
_BEFORE_BOLD = (f"{W}rStyle", f"{W}rFonts")
_BEFORE_ITALIC = (*_BEFORE_BOLD, f"{W}b", f"{W}bCs")
_AFTER_SHIFT = [W + name for name in ("rtl", "cs", "em", "lang", "eastAsianLayout", "specVanish", "oMath")]


class Piece(NamedTuple):
    node: Element  # a text, a tab or the like, within a run
    start: int
    end: int


class Placed(NamedTuple):
    text: str
    paragraph: Element
    pieces: tuple[Piece, ...] = ()


def words_in(story: Element, styles: Styles) -> Iterator[Placed]:
    """As it reads with earlier changes accepted. Text boxes are left out: Word keeps two copies of each."""
    for paragraph in story.iter(f"{W}p"):
        if _is_within(paragraph, "p"):
            continue
        letters = _letters_in(paragraph, styles)
        text = "".join(letter for letter, _, _ in letters)
        for start, end in spans(text):
            pieces = joined([Piece(node, at, at + 1) for _, node, at in letters[start:end]])
            yield Placed(normal(text[start:end]), paragraph, tuple(pieces))
        if text.strip() and not is_deleted(paragraph):
            yield Placed(END, paragraph)


def _letters_in(paragraph: Element, styles: Styles) -> list[tuple[str, Element, int]]:
    """Each visible letter, with its node and its place in that node's text."""
    inherited = styles.of_paragraph(paragraph)
    letters = []
    for run in paragraph.iter(f"{W}r"):
        is_hidden = is_on(styles.of_run(run, inherited).get(f"{W}vanish"))
        if is_hidden or _is_within(run, "del", "moveFrom", "txbxContent"):
            continue
        for node in run:
            text = (node.text or "") if node.tag == f"{W}t" else _STAND_INS.get(local_name(node), "")
            letters += [(letter, node, at) for at, letter in enumerate(text)]
    return letters


def _is_within(element: Element, *names: str) -> bool:
    return next(element.iterancestors(*(W + name for name in names)), None) is not None


def joined(pieces: Sequence[Piece]) -> list[Piece]:
    whole: list[Piece] = []
    for piece in pieces:
        if whole and whole[-1].node is piece.node and whole[-1].end == piece.start:
            piece = piece._replace(start=whole.pop().start)
        whole.append(piece)
    return whole


def is_deleted(paragraph: Element) -> bool:
    return any(paragraph.find(f"{W}pPr/{W}rPr/{W}{name}") is not None for name in ("del", "moveFrom"))


def isolated(piece: Piece) -> Element:
    """A run that holds just this piece. What comes before it stays in its node, so earlier pieces remain true."""
    node, start, end = piece
    run = node.getparent()
    if node.tag == f"{W}t":
        text = node.text
        node.set(SPACE, "preserve")
        if end < len(text):
            node.addnext(text_element(text[end:]))
        if start == 0:
            node.text = text[:end]
        else:
            node.text = text[:start]
            node.addnext(text_element(text[start:end]))
            node = node.getnext()
    if node.getnext() is not None:
        _split_off(run, node.getnext())
    before = node.getprevious()
    if before is None or before.tag == f"{W}rPr":
        return run
    return _split_off(run, node)


def _split_off(holder: Element, first: Element) -> Element:
    """Moves a child, and all after it, into a like element that follows."""
    rest = etree.Element(holder.tag, holder.attrib)
    rest.extend([*map(deepcopy, holder.findall(f"{W}rPr")), first, *list(first.itersiblings())])
    holder.addnext(rest)
    return rest


def new_run(text: str, like: Element | None, changes: dict[str, bool]) -> Element:
    """`changes` turns bold, italics, superscript or subscript on or off."""
    properties = _clean_copy(like, "rPr")
    for name, earlier_tags in (("i", _BEFORE_ITALIC), ("b", _BEFORE_BOLD)):
        if name in changes:
            etree.strip_elements(properties, W + name)
            place = sum(each.tag in earlier_tags for each in properties)
            properties.insert(place, etree.Element(W + name, {f"{W}val": "1" if changes[name] else "0"}))
    shifts = changes.keys() - {"b", "i"}
    if shifts:
        etree.strip_elements(properties, f"{W}vertAlign")
    for name in shifts:
        if changes[name]:
            place = sum(each.tag not in _AFTER_SHIFT for each in properties)
            properties.insert(place, etree.Element(f"{W}vertAlign", {f"{W}val": name}))
    run = etree.Element(f"{W}r")
    if len(properties):
        run.append(properties)
    run.append(text_element(text))
    return run


def _clean_copy(holder: Element | None, name: str) -> Element:
    found = None if holder is None else holder.find(W + name)
    properties = etree.Element(W + name) if found is None else deepcopy(found)
    etree.strip_elements(properties, *_REVISIONS)
    return properties


class Marker:
    """Makes tracked changes, each with a number of its own."""

    def __init__(self, stories: Sequence[Element]) -> None:
        taken = (each.get(f"{W}id", "") for story in stories for each in story.iter())
        self._numbers = count(1 + max((int(number) for number in taken if number.isdecimal()), default=0))
        self._date = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def mark(self, name: str) -> Element:
        return etree.Element(
            W + name, {f"{W}id": str(next(self._numbers)), f"{W}author": AUTHOR, f"{W}date": self._date}
        )

    def delete(self, run: Element) -> Element:
        mark = self.mark("del")
        run.addprevious(mark)
        mark.append(run)
        for text in run.findall(f"{W}t"):
            text.tag = f"{W}delText"
        return mark

    def mark_end(self, paragraph: Element, name: str) -> None:
        properties = paragraph.find(f"{W}pPr")
        if properties is None:
            properties = etree.Element(f"{W}pPr")
            paragraph.insert(0, properties)
        own = properties.find(f"{W}rPr")
        if own is None:
            own = etree.Element(f"{W}rPr")
            place = sum(each.tag not in (f"{W}sectPr", f"{W}pPrChange") for each in properties)
            properties.insert(place, own)
        own.insert(len(own.findall(f"{W}ins")), self.mark(name))

    def new_paragraph(self, like: Element | None) -> Element:
        paragraph = etree.Element(f"{W}p")
        paragraph.append(_clean_copy(like, "pPr"))
        self.mark_end(paragraph, "ins")
        return paragraph

    def beside(self, anchor: Element, *, after: bool, within_link: bool) -> Element:
        """An empty insertion next to a run. One cannot stand inside another, so an earlier one is split."""
        mark = self.mark("ins")
        if after:
            anchor.addnext(mark)
        else:
            anchor.addprevious(mark)
        while mark.getparent().tag in (*_INSERTED, f"{W}hyperlink"):
            holder = mark.getparent()
            is_at_edge = mark.getprevious() is None or mark.getnext() is None
            if holder.tag not in _INSERTED and (within_link or not is_at_edge):
                break
            if not is_at_edge:
                _split_off(holder, mark.getnext()).set(f"{W}id", str(next(self._numbers)))
            if mark.getprevious() is None:
                holder.addprevious(mark)
            else:
                holder.addnext(mark)
        return mark

    def split_after(self, child: Element) -> None:
        """What comes before moves to a new paragraph, and the rest keeps the old end."""
        paragraph = child.getparent()
        head = self.new_paragraph(paragraph)
        moved = paragraph[: paragraph.index(child) + 1]
        head.extend([each for each in moved if each.tag != f"{W}pPr"])
        paragraph.addprevious(head)
