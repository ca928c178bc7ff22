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

P, A = (f"{{{SCHEMAS}/{name}/2006/main}}" for name in ("presentationml", "drawingml"))

_MEDIA = "has sound or video, which is left out"
_RELATED = {"comments": extraction.COMMENTS, "oleObject": extraction.EMBEDDED, "package": extraction.EMBEDDED}
_RELATED |= {"video": _MEDIA, "audio": _MEDIA, "diagramData": extraction.DIAGRAMS}
_FURNITURE = ("sldNum", "dt", "ftr", "hdr")  # placeholders that repeat on every slide


def read_pptx(package: Package) -> str:
    relations, texts = package.relations(package.main), []
    for number, entry in enumerate(package.tree(package.main).findall(f"{P}sldIdLst/{P}sldId"), 1):
        place, (_, part) = f"slide {number}", relations[entry.get(RELATION_ID)]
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
            if (first := next((text for text in notes.iterfind(f".//{A}r/{A}t") if text.text), None)) is not None:
                first.text = verbatim("[notes] ") + first.text
        texts += [text.text or "" for text in slide.iter(f"{A}t")]
        slide.find(f"{P}cSld/{P}spTree").insert(0, _text_box(verbatim(f"[{place}]")))
    text = package.to_markdown(texts) if package.tree(package.main).find(f"{P}sldIdLst/*") is not None else ""
    return require_text(text) if re.sub(r"\[slide \d+\]", "", text).strip() else ""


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
            if holder.get("type") == "ftr" and (footer := "".join(shape.itertext(f"{A}t")).strip()):
                package.losses.add("has footers, which are left out", footer)
            replace(shape)
    arrows = (shape for shape in slide.iter(f"{A}prstGeom") if "arrow" in shape.get("prst", "").lower())
    heads = (end for end in slide.iter(f"{A}headEnd", f"{A}tailEnd") if end.get("type", "none") != "none")
    if has(slide, "stCxn", "endCxn") or next(arrows, None) is not None or next(heads, None) is not None:
        package.losses.add(extraction.DIAGRAMS, place)
    if has(slide, "blip"):  # as a shape's or the slide's background
        package.losses.add(extraction.PICTURES, place)


def _rewrite_runs(package: Package, slide: Element, place: str) -> None:
    for text in slide.iterfind(f".//{A}r/{A}t"):
        run = text.getparent()
        fonts = {font.tag: font.get("typeface", "") for font in run.iter(f"{A}latin", f"{A}sym")}
        letters, signs = fonts.get(f"{A}latin", ""), fonts.get(f"{A}sym")
        pieces = enumerate(re.split("([\uf020-\uf0ff]+)", text.text or ""))
        text.text = "".join(package.signs(piece, signs if n % 2 and signs else letters, place) for n, piece in pieces)
        baseline = next((properties.get("baseline", "0") for properties in run.iter(f"{A}rPr")), "0")
        if height := float(baseline.removesuffix("%")):
            text.text = shifted(text.text, is_raised=height > 0)


def _text_box(text: str) -> Element:
    shape = element = etree.Element(f"{P}sp")
    for tag in (f"{P}txBody", f"{A}p", f"{A}r", f"{A}t"):
        element = etree.SubElement(element, tag)
    element.text = text
    return shape
