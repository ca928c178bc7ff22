"""A result alone, as a document: HTML or DOCX, with headings, tables and linked references."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from crossfire.checks.citations import addresses_in, citations_in, split_references
from crossfire.text.phrases import one_line
from crossfire.views.html.frame import bare_page
from crossfire.views.html.parts import Html, prose, tag
from crossfire.views.words import harmless

_SAFE = ("https://", "http://", "mailto:")
_ENTRY = re.compile(r"^([ \t]*(?:[-*] )?)(?:\[\^?(\d{1,3})\]:?|(\d{1,3})[.)])(?= )", re.MULTILINE)
_NOT_IN_XML = re.compile("[\ufffe\uffff]")


def _links_in(text: str) -> list[tuple[int, int, str, str]]:
    """The spans that are a citation, a reference's number or a bare address, each with its kind and its target."""
    body, listed = split_references(text)
    plain = re.sub(r"`[^`\n]*`|\[[^\]\n]*\]\([^)\n]*\)", lambda match: " " * len(match[0]), body)
    spans = [
        (*each[:2], "cite", f"ref{each.cites[0].number}")
        for each in citations_in(plain)
        if each.cites[0].number in listed
    ]
    for entry in _ENTRY.finditer(text):
        number = int(entry[2] or entry[3])
        if body[entry.end(1)] == " " and (words := listed.get(number)):
            spans.append((entry.end(1), entry.end(), "entry", f"ref{number}"))
            for address in addresses_in(words):
                if text[(start := text.find(address, entry.end())) - 1] in " \n":
                    spans.append((start, start + len(address), "address", address))
    spans.sort()
    return [span for at, span in enumerate(spans) if not at or span[0] >= spans[at - 1][1]]


def as_html(text: str, title: str) -> str:
    def link(words: str, kind: str, target: str) -> Html:
        if kind == "entry":
            return tag("span", words, id=target)
        return tag("a", words, href=f"#{target}" if kind == "cite" else target, rel="noopener noreferrer nofollow")

    inserts = [(start, end, link(text[start:end], kind, target)) for start, end, kind, target in _links_in(text)]
    heading = re.match(r"\s*# (.+)", text)
    return bare_page(
        one_line(heading[1] if heading else title),
        tag("main", prose(text, below=0, inserts=inserts), class_="document"),
    )


def as_docx(text: str) -> bytes:
    import docx

    text = re.sub("[\ufdd0\ufdd1\ufffe\uffff]", "", harmless(text))
    spans = _links_in(text)
    links = [(text[start:end], kind, target) for start, end, kind, target in spans]
    for number, (start, end, _, _) in reversed(list(enumerate(spans))):
        text = f"{text[:start]}\ufdd0{number}\ufdd1{text[end:]}"
    document, packed = docx.Document(), io.BytesIO()
    document.core_properties.author = document.core_properties.comments = ""
    parser = MarkdownIt("js-default", {"html": False, "maxNesting": 40}).disable(["image", "reference"])
    _WordWriter(document, links).blocks(SyntaxTreeNode(parser.parse(text)).children)
    document.save(packed)
    return packed.getvalue()


class _WordWriter:
    def __init__(self, document: Any, links: Sequence[tuple[str, str, str]]) -> None:
        self._document, self._links = document, links

    def blocks(self, nodes: Sequence[SyntaxTreeNode], style: str | None = None, depth: int = 0) -> None:
        for node in nodes:
            match node.type:
                case "heading":
                    self._inline(self._document.add_heading(level=int(node.tag[1])), node)
                case "paragraph":
                    self._inline(self._document.add_paragraph(style=style), node)
                case "bullet_list" | "ordered_list":
                    self._list(node, depth)
                case "blockquote":
                    self.blocks(node.children, "Quote", depth)
                case "fence" | "code_block":
                    self._document.add_paragraph(node.content.rstrip("\n"), style="macro")
                case "table":
                    self._table([row for part in node.children for row in part.children])

    def _list(self, node: SyntaxTreeNode, depth: int) -> None:
        """Numbers are written out, since one style's automatic ones would run on from list to list."""
        level = f" {min(depth + 1, 3)}" * bool(depth)
        for item in node.children:
            first = self._document.add_paragraph(
                f"{item.info}.\t" * bool(item.info), f"List{' Bullet' * (not item.info)}{level}"
            )
            opening = [child for child in item.children[:1] if child.type == "paragraph"]
            for child in opening:
                self._inline(first, child)
            self.blocks(item.children[len(opening) :], f"List Continue{level}", depth + 1)

    def _table(self, rows: Sequence[SyntaxTreeNode]) -> None:
        table = self._document.add_table(0, len(rows[0].children), "Table Grid")
        for row in rows:
            for cell, node in zip(table.add_row().cells, row.children, strict=False):
                self._inline(cell.paragraphs[0], node, {"strong"} if node.type == "th" else frozenset())
        self._document.add_paragraph()

    def _inline(self, paragraph: Any, node: SyntaxTreeNode, marks: Any = frozenset(), address: str = "") -> None:
        if node.type == "link" and str(node.attrs["href"]).lower().startswith(_SAFE):
            address = str(node.attrs["href"])
        for child in node.children:
            self._inline(paragraph, child, {*marks, node.type}, address)
        if node.type in ("text", "code_inline", "softbreak", "hardbreak"):
            for words, kind, target in self._pieces(node.content if "break" not in node.type else "\n", address):
                run = paragraph.add_run(words)
                run.bold, run.italic, run.font.strike = (name in marks or None for name in ("strong", "em", "s"))
                run.font.name = "Courier New" if node.type == "code_inline" else None
                if kind:
                    _link(paragraph, run, kind, target)

    def _pieces(self, text: str, address: str) -> Iterator[tuple[str, str, str]]:
        for place, piece in enumerate(re.split("\ufdd0(\\d+)\ufdd1", text)):
            if place % 2 and int(piece) < len(self._links):
                yield self._links[int(piece)]
            elif piece:
                yield _NOT_IN_XML.sub("", harmless(piece)), "address" * bool(address), address


def _link(paragraph: Any, run: Any, kind: str, target: str) -> None:
    from docx.opc.constants import RELATIONSHIP_TYPE
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn
    from docx.shared import RGBColor

    if kind == "entry":
        run.element.addprevious(OxmlElement("w:bookmarkStart", {qn("w:id"): target[3:], qn("w:name"): target}))
        run.element.addnext(OxmlElement("w:bookmarkEnd", {qn("w:id"): target[3:]}))
        return
    is_inner = kind == "cite"
    value = target if is_inner else paragraph.part.relate_to(target, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    run.font.color.rgb = RGBColor(0x1A, 0x5F, 0xB4)
    run.element.addprevious(link := OxmlElement("w:hyperlink", {qn("w:anchor" if is_inner else "r:id"): value}))
    link.append(run.element)
