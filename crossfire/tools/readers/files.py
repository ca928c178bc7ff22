"""Reads one file or stream, telling its kind from its content as well as its name."""

import re
from collections.abc import Callable
from enum import Enum, auto
from typing import BinaryIO

from crossfire.text.decoding import SNIFF_BYTES, decode, looks_binary, unix_lines
from crossfire.tools.readers import extraction
from crossfire.tools.readers.extraction import Extracted, NotReadable

_IMAGE = re.compile(
    rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|\0...ftyp(?:hei|avif|mif)|BM....\0\0"
)
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # also the wrapping of an encrypted DOCX
_PAGE = re.compile(r"(?i)\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)\b")


class Kind(Enum):
    TEXT = auto()
    PDF = auto()
    DOCX = auto()
    BINARY = auto()


def kind_of(head: bytes, suffix: str) -> Kind:
    if re.match(rb"%PDF-\d", head) or (suffix == ".pdf" and b"%PDF-" in head[:1024]):
        return Kind.PDF
    if head.startswith(b"PK\x03\x04"):
        return Kind.DOCX  # or another archive, which the index at its end will show
    return Kind.BINARY if _IMAGE.match(head) or head.startswith(_OLD_OFFICE) or looks_binary(head) else Kind.TEXT


def read_file(file: BinaryIO, suffix: str, size: int, *, keep_html: bool, progress: Callable[[str], None]) -> Extracted:
    """`size` is 0 where it is not known, as for a pipe. `progress` hears of a long document.

    Raises NotReadable and OSError.
    """
    data = file.read(SNIFF_BYTES)
    kind = kind_of(data, suffix)
    if kind is Kind.BINARY:
        raise NotReadable(_advice(data, suffix))
    most = extraction.MAX_TEXT_BYTES if kind is Kind.TEXT else extraction.MAX_FILE_BYTES
    # A short read was the end, and a terminal would wait for a second one.
    rest = file.read(size or most) if size <= most and len(data) == SNIFF_BYTES else b""
    if max(size, len(data) + len(rest)) > most:
        raise NotReadable(f"is larger than the limit of {extraction.megabytes(most)}. Give the part that matters.")
    if kind is Kind.PDF:
        from crossfire.tools.readers.pdf import read_pdf

        return read_pdf(data + rest, progress)
    if kind is Kind.DOCX:
        from crossfire.tools.readers.docx import read_docx

        return read_docx(data + rest, progress)
    return _read_text(data + rest, suffix, keep_html=keep_html)


def _advice(head: bytes, suffix: str) -> str:
    if _IMAGE.match(head):
        return "is an image, and only text is read. Run it through OCR, or describe it in a text file."
    if head.startswith(_OLD_OFFICE):
        return "is encrypted, or in an old Office format. Save it as DOCX, PDF or CSV, without a password."
    if suffix in (".pdf", ".docx"):
        return "is damaged. Download or export it again."
    return "is not text, PDF or DOCX. Convert it to one of these."


def _read_text(data: bytes, suffix: str, *, keep_html: bool) -> Extracted:
    if data.startswith(b"{\\rtf"):
        raise NotReadable("is in Rich Text Format. Save it as DOCX or plain text.")
    try:
        decoded = decode(data)
    except ValueError:  # only its start was text
        raise NotReadable(_advice(data, suffix)) from None
    text = unix_lines(decoded.text).lstrip("\ufeff").removesuffix("\x1a").replace("\0", "")
    warnings = []
    if decoded.is_guess:
        warnings.append(f"is not UTF-8, and was read as {decoded.encoding}, a guess. To be sure, save it as UTF-8.")
    elif decoded.lossy:
        warnings.append(f"has bytes that are not valid {decoded.encoding}, so a few characters may be wrong.")
    if suffix in (".pdf", ".docx") and text.strip():
        warnings.append(f"is not the {suffix[1:].upper()} that its name says, and was read as text.")
    is_page = suffix in (".html", ".htm", ".xhtml") or (suffix in ("", ".pdf", ".docx") and _PAGE.match(text))
    if is_page and not keep_html:
        from crossfire.tools.readers.html import page_to_markdown

        if markdown := page_to_markdown(text):
            return Extracted(markdown, tuple(warnings), ("was read as a web page, without its markup and scripts.",))
    return Extracted(text, tuple(warnings))
