"""A presentation's slides, each under its number, with the speaker's notes."""

import re

from lxml import etree

from crossfire.documents.readers import extraction
from crossfire.documents.readers.office.package import (
    RELATION_ID,
    SCHEMAS,
    Element,
    Package,
    choose_alternatives,
    has,
    is_true,
    replace,
    require_text,
    shifted,
    verbatim,
)

P = f"{{{SCHEMAS}/presentationml/2006/main}}"
A = f"{{{SCHEMAS}/drawingml/2006/main}}"

_MEDIA = "has sound or video, which is left out"
_RELATED = {"comments": extraction.COMMENTS, "oleObject": extraction.EMBEDDED, "package": extraction.EMBEDDED}
_RELATED |= {"video": _MEDIA, "audio": _MEDIA, "diagramData": extraction.DIAGRAMS}
_FURNITURE = ("sldNum", "dt", "ftr", "hdr")  # placeholders that repeat on every slide


def read_pptx(package: Package) -> str:
    relations = package.relations(package.main)
    texts = []
    for number, entry in enumerate(package.tree(package.main).findall(f"{P}sldIdLst/{P}sldId"), 1):
        place = f"slide {number}"
        _, part = relations[entry.get(RELATION_ID)]
        slide = package.tree(part)
        if not is_true(slide.get("show", "1")):
            package.losses.add("has hidden slides, which are left out", place)
            replace(entry)
            continue
        for kind, _ in package.relations(part).values():
            if kind in _RELATED:
                package.losses.add(_RELATED[kind], place)
        package.name_unread_charts(part, place)
        _rewrite_shapes(package, slide, place)
        _rewrite_runs(package, slide, place)
        for notes in map(package.tree, package.related(part, "notesSlide")):
            _rewrite_runs(package, notes, place)
            first = next((text for text in notes.iterfind(f".//{A}r/{A}t") if text.text), None)
            if first is not None:
                first.text = verbatim("[notes] ") + first.text
        texts += [text.text or "" for text in slide.iter(f"{A}t")]
        slide.find(f"{P}cSld/{P}spTree").insert(0, _text_box(verbatim(f"[{place}]")))
    if package.tree(package.main).find(f"{P}sldIdLst/*") is None:
        return ""
    text = package.to_markdown(texts)
    has_content = bool(re.sub(r"\[slide \d+\]", "", text).strip())
    return require_text(text) if has_content else ""


def _rewrite_shapes(package: Package, slide: Element, place: str) -> None:
    choose_alternatives(slide)
    for about in list(slide.iter(f"{P}cNvPr")):
        shape = about.getparent().getparent()
        holder = about.getparent().find(f"{P}nvPr/{P}ph")
        if is_true(about.get("hidden")):
            package.losses.add("has hidden shapes, which are left out", place)
            replace(shape)
        elif shape.tag == f"{P}pic" and shape.getparent().tag != f"{P}oleObj":
            package.losses.add(extraction.PICTURES, place)
            replace(shape, _text_box(verbatim(extraction.picture(about.get("descr", "")))))
        elif holder is not None and holder.get("type") in _FURNITURE:
            footer = "".join(shape.itertext(f"{A}t")).strip()
            if holder.get("type") == "ftr" and footer:
                package.losses.add("has footers, which are left out", footer)
            replace(shape)
    has_arrows = any("arrow" in shape.get("prst", "").lower() for shape in slide.iter(f"{A}prstGeom"))
    has_arrowheads = any(end.get("type", "none") != "none" for end in slide.iter(f"{A}headEnd", f"{A}tailEnd"))
    if has(slide, "stCxn", "endCxn") or has_arrows or has_arrowheads:
        package.losses.add(extraction.DIAGRAMS, place)
    if has(slide, "blip"):  # as a shape's or the slide's background
        package.losses.add(extraction.PICTURES, place)


def _rewrite_runs(package: Package, slide: Element, place: str) -> None:
    for text in slide.iterfind(f".//{A}r/{A}t"):
        run = text.getparent()
        fonts = {font.tag: font.get("typeface", "") for font in run.iter(f"{A}latin", f"{A}sym")}
        letter_font = fonts.get(f"{A}latin", "")
        sign_font = fonts.get(f"{A}sym") or letter_font
        pieces = []
        for index, piece in enumerate(re.split("([\uf020-\uf0ff]+)", text.text or "")):
            is_signs = index % 2 == 1  # `split` gives what it splits at as every second piece
            pieces.append(package.signs(piece, sign_font if is_signs else letter_font, place))
        text.text = "".join(pieces)
        baseline = next((properties.get("baseline", "0") for properties in run.iter(f"{A}rPr")), "0")
        height = float(baseline.removesuffix("%"))
        if height:
            text.text = shifted(text.text, is_raised=height > 0)


def _text_box(text: str) -> Element:
    shape = element = etree.Element(f"{P}sp")
    for tag in (f"{P}txBody", f"{A}p", f"{A}r", f"{A}t"):
        element = etree.SubElement(element, tag)
    element.text = text
    return shape
