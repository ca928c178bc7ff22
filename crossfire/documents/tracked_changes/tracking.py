"""Carries each edit over to the file. One that has no sure place there becomes a comment."""

import io
import posixpath
import re
import shutil
import zipfile
from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby

from lxml import etree

from crossfire.documents.readers.extraction import NotReadable
from crossfire.documents.readers.office.package import SCHEMAS, Element, Package
from crossfire.documents.readers.office.word_styles import Styles, W
from crossfire.documents.tracked_changes.runs import Marker, Placed, is_deleted, isolated, joined, new_run, words_in
from crossfire.documents.tracked_changes.words import END, LABEL, NOTE, OBJECT, Edit, Word, edits_between, paragraphs_of
from crossfire.text.differences import gaps
from crossfire.text.phrases import one_line

_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_COMMENTS_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.comments+xml"


class CannotTrack(Exception):
    """The message says why, for the user."""


def with_tracked_changes(data: bytes, before: str, after: str) -> tuple[bytes, list[str]]:
    """The file, and the comments that stand for edits. `before` is the file as it was read."""
    try:
        package = Package(data)
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if b"purl.oclc.org/ooxml" in archive.read(package.main):
                raise CannotTrack("it is in the Strict format. Save it as an ordinary Word document")
        tracker = _Tracker(package, before)
        tracker.track(list(edits_between(tracker.paragraphs, paragraphs_of(_NOT_IN_XML.sub("", after)))))
        return _saved(data, package, tracker.comments), [_text_of(comment) for comment in tracker.comments]
    except (NotReadable, zipfile.BadZipFile, etree.LxmlError, LookupError, ValueError) as error:
        raise CannotTrack(f"the original could not be marked up ({one_line(repr(error), 100)})") from error


class _Tracker:
    def __init__(self, package: Package, before: str) -> None:
        stories = [package.tree(package.main), package.beside("footnotes"), package.beside("endnotes")]
        self._body, self._marker = stories[0], Marker([*stories, package.beside("comments")])
        self.paragraphs, self.comments = paragraphs_of(before), list[Element]()
        self._old = [word for paragraph in self.paragraphs for word in paragraph.words]
        self._starts = [paragraph.start for paragraph in self.paragraphs]
        styles = Styles(package.beside("styles"))
        placed = [word for story in _in_reading_order(*stories) for word in words_in(story, styles)]
        self._places: dict[int, Placed] = {}  # by the place of each old word that the file has
        ours = theirs = 0
        for a, b, _, d in [*gaps([w.text for w in self._old], [w.text for w in placed]), (len(self._old), 0, 0, 0)]:
            self._places |= dict(zip(range(ours, a), placed[theirs : theirs + a - ours], strict=True))
            ours, theirs = b, d

    def track(self, edits: Sequence[Edit]) -> None:
        """Whole paragraphs go in first. The rest is done from the end, so that no cut moves a place that is needed."""
        pending, last = [], dict[int, Element]()
        for edit in map(self._without_labels, _with_rows_whole(edits)):
            if edit.paragraph and self._add_paragraph(edit, last):
                continue
            if edit.paragraph or not self._can_be_placed(edit):
                self._comment(edit)
            elif edit.words or edit.start < edit.end:
                pending.append(edit)
        for edit in reversed(pending):
            self._replace(edit)
        self._delete_emptied_rows(pending)

    def _is_own_label(self, at: int) -> bool:
        """Word makes it, and mends it, by itself."""
        return at in range(len(self._old)) and at not in self._places and bool(LABEL.fullmatch(self._old[at].text))

    def _without_labels(self, edit: Edit) -> Edit:
        near = self._starts[max(0, (at := bisect_right(self._starts, edit.start)) - 2) : at]
        is_numbered = any(map(self._is_own_label, near if edit.paragraph else near[-1:]))
        words = [word for word in edit.words if not (is_numbered and LABEL.fullmatch(word.text))]
        start = edit.start + (edit.start < edit.end and self._is_own_label(edit.start))
        return edit._replace(start=start, words=words)

    def _can_be_placed(self, edit: Edit) -> bool:
        gone = [at for at in range(edit.start, edit.end) if not self._is_own_label(at)]
        texts = {word.text for word in (*edit.words, *(self._old[at] for at in gone))}
        if texts & {NOTE, OBJECT} or any(at not in self._places for at in gone):
            return False
        ends = [at for at in gone if self._old[at].text == END]
        is_whole = not edit.words and bool(gone) and ends == gone[-1:] and self._opens_paragraph(edit.start)
        if not is_whole and not all(self._run_on(self._places[at].paragraph) for at in ends):
            return False
        if not edit.words:
            return True
        if (anchor := self._anchor(edit)) is None:
            return False
        holders = self._places[anchor].pieces[0].node.getparent().iterancestors()
        return END not in texts or next(h for h in holders if h.tag not in (f"{W}ins", f"{W}moveTo")).tag == f"{W}p"

    def _opens_paragraph(self, at: int) -> bool:
        return at in self._starts or self._is_own_label(at - 1)

    def _anchor(self, edit: Edit) -> int | None:
        """The word beside which new ones go: the last that is replaced, or else a neighbour."""
        near = [*reversed(range(edit.start, edit.end)), edit.start - 1, edit.end]
        return next((at for at in near if at in self._places and self._places[at].pieces), None)

    @staticmethod
    def _run_on(paragraph: Element) -> list[Element]:
        """The paragraphs whose ends must go to join this one to the next text; none if a table is between."""
        found = [paragraph]
        for following in paragraph.itersiblings():
            if following.tag in (f"{W}bookmarkStart", f"{W}bookmarkEnd"):
                continue
            if following.tag != f"{W}p" or found[-1].find(f"{W}pPr/{W}sectPr") is not None:
                break
            if any((text.text or "").strip() for text in following.iter(f"{W}t")):
                return found
            found.append(following)
        return []

    def _replace(self, edit: Edit) -> None:
        gone = [self._places[at] for at in range(edit.start, edit.end) if at in self._places]
        marks = [
            self._marker.delete(isolated(piece)) for piece in reversed(joined([p for w in gone for p in w.pieces]))
        ]
        for word in (word for word in gone if word.text == END):
            self._delete_end(word.paragraph, is_join=bool(edit.words) or not self._opens_paragraph(edit.start))
        if not edit.words or (at := self._anchor(edit)) is None:
            return
        is_after = at < edit.end
        anchor = marks[0] if marks else isolated(self._places[at].pieces[-1 if is_after else 0])
        like, marks_there = (marks[-1][0], self._old[edit.start].marks) if marks else (anchor, self._old[at].marks)
        if self._old[at].text in (NOTE, OBJECT):
            like = next(
                (run for run in anchor.itersiblings(f"{W}r", preceding=True) if run.find(f"{W}t") is not None), None
            )
        insertion = self._marker.beside(anchor, after=is_after, within_link=bool(marks))
        self._fill(insertion, edit.words, like, marks_there)

    def _delete_end(self, paragraph: Element, *, is_join: bool) -> None:
        following = next(paragraph.itersiblings(f"{W}p", f"{W}tbl", f"{W}sdt"), None)
        can_go = following is not None and following.tag == f"{W}p" and paragraph.find(f"{W}pPr/{W}sectPr") is None
        for each in self._run_on(paragraph) if is_join else [paragraph] * can_go:
            if not is_deleted(each):
                self._marker.mark_end(each, "del")

    def _fill(self, insertion: Element, words: Sequence[Word], like: Element | None, marks: frozenset[str]) -> None:
        """New words look like their neighbour, but for the emphasis in which the Markdown sets them apart."""
        for (is_end, own), group in groupby(words, key=lambda word: (word.text == END, word.marks)):
            if is_end:
                insertion.addnext(rest := self._marker.mark("ins"))
                self._marker.split_after(insertion)
                self._drop_if_empty(insertion)
                insertion = rest
            else:
                text = "".join(word.text for word in group)
                insertion.append(new_run(text, like, {mark: mark in own for mark in own ^ marks}))
        self._drop_if_empty(insertion)

    @staticmethod
    def _drop_if_empty(insertion: Element) -> None:
        if not len(insertion):
            insertion.getparent().remove(insertion)

    def _add_paragraph(self, edit: Edit, last: dict[int, Element]) -> bool:
        """It takes the style of the nearest paragraph of its kind."""
        assert edit.paragraph
        kind, at = edit.paragraph.kind, bisect_right(self._starts, edit.start - 1)
        known = [
            (each, self._places[each.end - 1].paragraph)
            for each in self.paragraphs[max(0, at - 1) : at + 1]
            if each.end - 1 in self._places
        ]
        beside = [(each, own) for each, own in known if each.kind not in ("cell", "note")]
        if kind in ("cell", "note") or not beside or {word.text for word in edit.words} & {NOTE, OBJECT}:
            return False
        akin = (
            each
            for each in self.paragraphs
            if each.kind == kind and each.end - 2 in self._places and each.end - 1 in self._places
        )
        model = min(akin, key=lambda each: abs(each.end - edit.start), default=None)
        word = self._places[model.end - 2] if model else None
        paragraph = self._marker.new_paragraph(word and word.paragraph)
        paragraph.append(insertion := self._marker.mark("ins"))
        like = word.pieces[0].node.getparent() if word and word.text not in (NOTE, OBJECT) else None
        self._fill(insertion, edit.words[:-1], like, self._old[model.end - 2].marks if model else frozenset())
        (each, neighbour) = beside[0]
        if each.start >= edit.start:
            neighbour.addprevious(paragraph)
        else:
            previous: Element = last.get(edit.start, neighbour)
            previous.addnext(paragraph)
            self._keep_last_end(paragraph)
        last[edit.start] = paragraph
        return True

    def _keep_last_end(self, paragraph: Element) -> None:
        """A document's last end cannot be rejected, so the one before it counts as the new one."""
        if next(paragraph.itersiblings(f"{W}p", f"{W}tbl", f"{W}sdt"), None) is None:
            before = paragraph.getprevious()
            etree.strip_elements(paragraph.find(f"{W}pPr"), f"{W}ins")
            self._marker.mark_end(before, "ins")

    def _delete_emptied_rows(self, edits: Sequence[Edit]) -> None:
        touched = (self._places[edit.start].paragraph for edit in edits if edit.start in self._places)
        for row in dict.fromkeys(next(paragraph.iterancestors(f"{W}tr"), None) for paragraph in touched):
            if (
                row is not None
                and not "".join(text.text or "" for text in row.iter(f"{W}t")).strip()
                and next(row.iter(f"{W}drawing", f"{W}pict"), None) is None
            ):
                if (properties := row.find(f"{W}trPr")) is None:
                    row.insert(len(row.findall(f"{W}tblPrEx")), properties := etree.Element(f"{W}trPr"))
                properties.insert(len(properties) - len(properties.findall(f"{W}trPrChange")), self._marker.mark("del"))

    def _comment(self, edit: Edit) -> None:
        old, new = (_spelled(words) for words in (self._old[edit.start : edit.end], edit.words))
        words = f"Replace “{old}” with “{new}”." if old and new else f"Delete “{old}”." if old else f"Add “{new}”."
        in_body = (at for at, word in self._places.items() if word.paragraph.getroottree().getroot() is self._body)
        nearest = min(in_body, key=lambda at: abs(at - edit.start + 0.5 * (edit.start == edit.end)), default=None)
        paragraph = next(self._body.iter(f"{W}p")) if nearest is None else self._places[nearest].paragraph
        self.comments.append(comment := self._marker.mark("comment"))
        etree.SubElement(comment, f"{W}p").append(new_run(words, None, {}))
        number = {f"{W}id": comment.get(f"{W}id")}
        paragraph.insert(len(paragraph.findall(f"{W}pPr")), etree.Element(f"{W}commentRangeStart", number))
        etree.SubElement(paragraph, f"{W}commentRangeEnd", number)
        etree.SubElement(etree.SubElement(paragraph, f"{W}r"), f"{W}commentReference", number)


def _with_rows_whole(edits: Sequence[Edit]) -> list[Edit]:
    """New cells at one place make one comment."""
    whole: list[Edit] = []
    for edit in edits:
        if (
            whole
            and whole[-1].start == edit.start
            and all(e.paragraph and e.paragraph.kind == "cell" for e in (whole[-1], edit))
        ):
            edit = edit._replace(words=[*whole.pop().words, Word("| "), *edit.words])
        whole.append(edit)
    return whole


def _in_reading_order(body: Element, *notes: Element) -> list[Element]:
    """The reader puts the notes after the text, in the order of their marks."""
    by_mark = {(f"{note.tag}Reference", note.get(f"{W}id")): note for story in notes for note in story}
    marks = ((mark.tag, mark.get(f"{W}id")) for mark in body.iter(f"{W}footnoteReference", f"{W}endnoteReference"))
    return [body, *(by_mark[mark] for mark in dict.fromkeys(marks) if mark in by_mark)]


def _spelled(words: Sequence[Word]) -> str:
    return " ".join("".join(word.text for word in words).replace(NOTE, "[note]").replace(OBJECT, "[picture]").split())


def _text_of(comment: Element) -> str:
    return "".join(comment.itertext())


def _saved(data: bytes, package: Package, comments: Sequence[Element]) -> bytes:
    """Every part that no edit can have touched is copied as it is."""
    names = [
        package.main,
        *(name for kind in ("footnotes", "endnotes") for name in package.related(package.main, kind)),
    ]
    trees = {name: package.tree(name) for name in names}
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        if comments:
            _comments_part(package, source, trees).extend(comments)
        for member in (member for member in source.infolist() if member.filename not in trees):
            with source.open(member) as given, archive.open(member.filename, "w") as copy:
                shutil.copyfileobj(given, copy)
        for name, tree in trees.items():
            archive.writestr(name, etree.tostring(tree, xml_declaration=True, encoding="UTF-8", standalone=True))
    return packed.getvalue()


def _comments_part(package: Package, source: zipfile.ZipFile, trees: dict[str, Element]) -> Element:
    for name in package.related(package.main, "comments"):
        return trees.setdefault(name, package.tree(name))
    folder, main = posixpath.split(package.main)
    name, listing = posixpath.join(folder, "comments.xml"), posixpath.join(folder, "_rels", f"{main}.rels")
    space = f"{SCHEMAS}/package/2006/relationships"
    trees[listing] = links = (
        package.tree(listing)
        if listing in source.namelist()
        else etree.Element(f"{{{space}}}Relationships", nsmap={None: space})
    )
    kind = f"{SCHEMAS}/officeDocument/2006/relationships/comments"
    etree.SubElement(links, f"{{{space}}}Relationship", Id="rIdCrossfire", Type=kind, Target="comments.xml")
    trees["[Content_Types].xml"] = types = package.tree("[Content_Types].xml")
    etree.SubElement(types, types.tag.replace("}Types", "}Override"), PartName=f"/{name}", ContentType=_COMMENTS_TYPE)
    return trees.setdefault(name, etree.Element(f"{W}comments", nsmap={"w": W[1:-1]}))
