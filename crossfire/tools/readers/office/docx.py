"""A Word document as Markdown."""

import io
import re
import zipfile
from collections.abc import Callable

import mammoth
from bs4 import BeautifulSoup

from crossfire.text.decoding import decode
from crossfire.tools.readers import extraction, html
from crossfire.tools.readers.extraction import Extracted, NotReadable

_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='Quote'] => blockquote > p:fresh
p[style-name='Intense Quote'] => blockquote > p:fresh
p[style-name='Quotations'] => blockquote > p:fresh
p[style-name='Block Quotation'] => blockquote > p:fresh
p[style-name='Preformatted Text'] => pre:separator('\\n')
p[style-name='Source Code'] => pre:separator('\\n')
r[style-name='Emphasis'] => em
r[style-name='Strong Emphasis'] => strong
"""
_REMARKS = {
    r"<w:(?:ins|del|moveFrom|moveTo)\s": "has tracked changes; it is read with all of them accepted.",
    r"<w:commentReference\s": "has comments, which are left out.",
    r"<m:oMath[\s>]": "has equations; models see their symbols without the layout.",
    r"<w:altChunk\s": "has imported parts, which are left out. Saving it again in Word takes them in.",
}
_NOTE = re.compile(r"(?:foot|end)note--?\d+$")
_DAMAGED = "is a damaged Word document. Open it and save it again as .docx."
_MANY_PARAGRAPHS = 300


def read_docx(data: bytes, progress: Callable[[str], None]) -> Extracted:
    try:
        parts = _text_parts(data)
        if (paragraphs := sum(xml.count("</w:p>") for xml in parts.values())) >= _MANY_PARAGRAPHS:
            progress(f"{paragraphs:,} paragraphs")
        converted = mammoth.convert_to_html(
            _repacked(parts),
            style_map=_STYLES,
            include_embedded_style_map=False,
            convert_image=mammoth.images.img_element(lambda image: {}),
        )
        soup = html.parse(converted.value)
        if soup.img and not soup.get_text().strip():
            raise NotReadable("holds pictures and no text. Run them through OCR and give the result.")
        _write_notes_as_markdown(soup)
        text = html.to_markdown(soup)
    except NotReadable:
        raise
    except Exception:  # a damaged file raises errors of every type
        raise NotReadable(_DAMAGED) from None
    remarks = (remark for mark, remark in _REMARKS.items() if any(re.search(mark, xml) for xml in parts.values()))
    return Extracted(text, tuple(remarks))


def _text_parts(data: bytes) -> dict[str, str]:
    """Measures before it unpacks, and never unpacks a picture."""
    too_large = NotReadable("unpacks to more than can be read. Split it, or save it as text.")
    if data.count(b"PK\x01\x02") > extraction.MAX_DOCX_PARTS:  # the entries of the archive's index
        raise too_large
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not any(name.startswith("word/") for name in archive.namelist()):
            raise NotReadable("is an archive or office file, but not DOCX. Unpack it, or export it as PDF or CSV.")
        members = [member for member in archive.infolist() if member.filename.endswith((".xml", ".rels"))]
        if sum(member.file_size for member in members) > extraction.MAX_DOCX_UNPACKED_BYTES:
            raise too_large
        parts = {}
        for member in members:
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack unbounded
                raise NotReadable(_DAMAGED)
            with archive.open(member) as part:
                parts[member.filename] = decode(part.read(member.file_size)).text  # the stated size may be a lie
    if sum(xml.count("<") for xml in parts.values()) > extraction.MAX_TAGS:
        raise too_large
    if any("<!ENTITY" in xml for xml in parts.values()):
        raise NotReadable(_DAMAGED)
    return parts


def _repacked(parts: dict[str, str]) -> io.BytesIO:
    """With equations and simple fields as ordinary text, since mammoth drops both."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, xml in parts.items():
            xml = re.sub(r"\A<\?xml[^>]*>|</?(?:w:fldSimple|m:oMathPara)\b[^<>]*>", "", xml)
            archive.writestr(name, re.sub(r"(?s)<m:oMath[\s>].*?(?:</m:oMath>|\Z)", _equation, xml))
    return packed


def _equation(found: re.Match[str]) -> str:
    symbols = " ".join(re.findall(r"<m:t(?:\s[^<>]*)?>([^<]*)", found[0]))
    return f"<w:r><w:t>[equation: {symbols}]</w:t></w:r>"


def _write_notes_as_markdown(soup: BeautifulSoup) -> None:
    numbers = {}
    for link in soup.select("sup > a[id*='note-ref-']"):
        numbers[str(link["href"])[1:]] = number = link.get_text().strip("[]")
        link.replace_with(f"[^{number}]")
    for raised in soup.find_all("sup"):
        if raised.get_text().startswith("[^"):
            raised.unwrap()
    for link in soup.select("a[href^='#']"):
        if "note-ref-" in str(link["href"]):
            link.extract()
        else:
            link.unwrap()  # a bookmark's name means nothing in Markdown
    for note in soup.find_all("li", id=_NOTE):
        for paragraph in note.find_all("p"):
            paragraph.append(" ")
            paragraph.unwrap()
        note.insert(0, f"[^{numbers[str(note['id'])]}]: ")
        note.smooth()
        note.name = "p"
        if note.parent and note.parent.name == "ol":
            note.parent.name = "div"
