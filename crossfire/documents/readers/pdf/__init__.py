"""The text of a PDF, page by page."""

import io
import logging
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Event
from typing import Any

from pypdf import PageObject, PasswordType, PdfReader, apply_configuration
from pypdf.errors import LimitReachedError
from pypdf.generic import ArrayObject, StreamObject

from crossfire.documents.readers import extraction
from crossfire.documents.readers.extraction import TOO_LARGE, Extracted, Losses, NotReadable, short_list
from crossfire.documents.readers.pdf.annotations import read_annotations
from crossfire.documents.readers.pdf.page import PageReader
from crossfire.documents.readers.symbols import UNKNOWN
from crossfire.text.decoding import unix_lines

_DAMAGED = "is a damaged PDF. Download or export it again."
_OCR = "Run it through OCR (ocrmypdf, for one) and give the result."
_MANY_PAGES, _PAGES_A_LINE = 20, 100
_EXTRAS = {
    ("/AcroForm", "/XFA"): "is an XFA form, whose values may be missing. Printing it to a new PDF takes them in",
    ("/Names", "/EmbeddedFiles"): extraction.ATTACHMENTS,
    ("/OCProperties", "/OCGs"): "has layers, and the text of hidden ones is read too",
}


def read_pdf(data: bytes, progress: Callable[[str], None], is_over: Event) -> Extracted:
    log = logging.getLogger("pypdf")
    most = extraction.MAX_PDF_STREAM_BYTES
    if not log.handlers:  # or every flaw that pypdf works around is printed
        log.addHandler(logging.NullHandler())
    with apply_configuration(
        zlib_maximum_output_length=most,
        lzw_maximum_output_length=most,
        run_length_maximum_output_length=most,
        array_based_stream_maximum_output_length=most,
    ):
        reader = _open(data)
        losses = Losses()
        texts = []  # None for a page that could not be read
        size = 0
        total = len(reader.pages)
        for done, page in enumerate(reader.pages):
            if total >= _MANY_PAGES and done % _PAGES_A_LINE == 0:
                progress(f"{done:,} of {total:,} pages" if done else f"{total:,} pages")
            text = _text_of(page, losses, f"page {done + 1}", is_over)
            texts.append(text)
            size += len(text or "")
            if size > extraction.MAX_TEXT_BYTES or is_over.is_set():
                raise NotReadable(TOO_LARGE)
        _name_extras(reader, losses)
    _require_text(texts)
    pages = (f"[page {number}]\n{text}\n" for number, text in enumerate(texts, 1) if text)
    return Extracted("\n".join(pages), (*_missing_pages(texts), *losses.warnings()))


def _require_text(texts: Sequence[str | None]) -> None:
    whole = "".join(text for text in texts if text)
    if not whole:
        is_damaged = not texts or None in texts
        raise NotReadable(_DAMAGED if is_damaged else f"has no text; it may be a scan. {_OCR}")
    if UNKNOWN in whole and not re.search(r"\w", whole):
        raise NotReadable(f"has fonts that do not say which letters they show. {_OCR}")


def _missing_pages(texts: Sequence[str | None]) -> list[str]:
    blank = [str(number) for number, text in enumerate(texts, 1) if text == ""]
    unreadable = [str(number) for number, text in enumerate(texts, 1) if text is None]
    warnings = []
    for numbers, problem in ((blank, "has no text (blank or scanned) on"), (unreadable, "could not be read on")):
        if numbers:
            noun = "pages" if len(numbers) > 1 else "page"
            warnings.append(f"{problem} {noun} {short_list(numbers)}, of {len(texts):,}.")
    return warnings


def _open(data: bytes) -> PdfReader:
    try:
        reader = PdfReader(io.BytesIO(data))
        # Many PDFs are encrypted with an empty password, and open anywhere without one.
        if reader.is_encrypted and reader.decrypt("") == PasswordType.NOT_DECRYPTED:
            raise NotReadable("is encrypted. Save a copy without the password and give that.")
        if len(reader.pages) > extraction.MAX_PAGES:
            raise NotReadable(f"has {len(reader.pages):,} pages, and the limit is {extraction.MAX_PAGES:,}. Split it.")
        size = 0
        for page in reader.pages:  # unpacking is quick and parsing is slow, so all is measured first
            size += _unpacked_size(page)
            if size > extraction.MAX_PDF_UNPACKED_BYTES:
                raise NotReadable(TOO_LARGE)
        return reader
    except NotReadable:
        raise
    except LimitReachedError:
        raise NotReadable(TOO_LARGE) from None
    except Exception:  # a damaged file raises errors of every type
        raise NotReadable(_DAMAGED) from None


def _unpacked_size(page: PageObject) -> int:
    size = 0
    try:
        contents = page["/Contents"]
        parts = contents if isinstance(contents, ArrayObject) else [contents]
        for part in parts:
            stream = part.get_object()
            if isinstance(stream, StreamObject):
                size += len(stream.get_data())
            if size > extraction.MAX_PDF_STREAM_BYTES:
                raise LimitReachedError
    except LimitReachedError:
        raise
    except Exception:  # the page is blank, or is reported when its text is asked for
        pass
    return size


def _text_of(page: PageObject, losses: Losses, place: str, is_over: Event) -> str | None:
    try:
        text, flaws = PageReader(is_over).read(page)
    except Exception:  # one bad page does not cost the others
        return None
    if text.strip():
        for flaw in flaws:
            losses.add(flaw, place)
    try:
        text = "\n".join([text.rstrip(), *read_annotations(page, losses, place)])
    except Exception:
        losses.add("has form fields or notes that could not be read", place)
    text = re.sub("[\ufb00-\ufb06]", lambda ligature: unicodedata.normalize("NFKC", ligature[0]), unix_lines(text))
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # fonts can map to half a character
    text = re.sub("[\0-\x08\x0b\x0e-\x1f]", UNKNOWN, text.replace("\f", "\n"))  # signs for which the font has no letter
    return "\n".join(line.rstrip() for line in text.split("\n")).strip()


def _name_extras(reader: PdfReader, losses: Losses) -> None:
    catalogue: Any = reader.root_object
    for path, loss in _EXTRAS.items():
        with suppress(Exception):  # mostly it is not there
            if catalogue[path[0]][path[1]]:
                losses.add(loss)
