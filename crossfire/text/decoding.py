"""Bytes to text, however the text was saved."""

import codecs
import re
import unicodedata
from typing import NamedTuple

from crossfire.text.code_pages import guess_code_page

SNIFF_BYTES = 8192

_MARKS = {  # UTF-32 comes first: its little-endian mark begins with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_CONTROLS = bytes([*range(7), *range(14, 26), *range(28, 32)])  # not those that logs and DOS files hold
_STRAY_AS_CP1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}


class Decoded(NamedTuple):
    text: str  # with its own line ends, and without the mark
    encoding: str
    bom: bytes = b""
    in_doubt: bool = False  # the encoding is a guess that the user should hear of
    lossy: bool = False  # some bytes were invalid, so `encode` cannot give them back

    def encode(self, text: str) -> bytes:
        """Saves text as this was saved. Raises UnicodeEncodeError if a code page lacks one of its characters."""
        return self.bom + text.encode(self.encoding)


def looks_binary(data: bytes) -> bool:
    """Needs only the first SNIFF_BYTES."""
    head = data[:SNIFF_BYTES]
    if head.startswith(tuple(_MARKS)):
        bom = _mark_of(head)
        text = head[len(bom) :].decode(_MARKS[bom], "replace")
        return _has_controls(text.encode()) or text.count("\ufffd") > 2 + len(text) // 10
    return _has_controls(head) and not _unmarked_utf16(head)


def decode(data: bytes) -> Decoded:
    """Raises ValueError if the bytes are not text."""
    if looks_binary(data):
        raise ValueError("is not text")
    if bom := _mark_of(data):
        return _as(data[len(bom) :], _MARKS[bom])._replace(bom=bom)
    if encoding := _unmarked_utf16(data[:SNIFF_BYTES]):
        return _as(data, encoding)
    try:
        return Decoded(data.decode(), "utf-8")
    except UnicodeDecodeError:
        pass
    if _is_mostly_utf8(data):
        return _as(data, "utf-8")
    encoding, in_doubt = guess_code_page(data)
    decoded = _as(data, encoding)
    # Some Asian code pages have two spellings of one character.
    lossy = decoded.lossy or decoded.text.encode(encoding, "replace") != data
    return decoded._replace(in_doubt=in_doubt, lossy=lossy)


def unix_lines(text: str) -> str:
    """CR CR LF, which a second conversion to Windows line ends leaves behind, is one line end."""
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _mark_of(data: bytes) -> bytes:
    return next((mark for mark in _MARKS if data.startswith(mark)), b"")


def _has_controls(data: bytes) -> bool:
    """One stray control character does not make a long text binary."""
    return (len(data) - len(data.translate(None, _CONTROLS))) * 50 > len(data) or b"\0\0\0" in data


def _as(data: bytes, encoding: str) -> Decoded:
    try:
        return Decoded(data.decode(encoding), encoding)
    except UnicodeDecodeError:
        if encoding == "utf-8":  # most often a line that a Windows program appended
            return Decoded(data.decode(errors="surrogateescape").translate(_STRAY_AS_CP1252), encoding, lossy=True)
        return Decoded(data.decode(encoding, "replace"), encoding, lossy=True)


def _is_mostly_utf8(data: bytes) -> bool:
    valid = data.decode(errors="ignore")
    sequences = len(valid) - len(valid.encode("ascii", "ignore"))
    stray = len(data) - len(valid.encode())
    return sequences >= stray and sequences > 1


def _unmarked_utf16(head: bytes) -> str | None:
    """Told by its ASCII characters, whose other half is zero: text in any script has spaces or line ends."""
    if b"\0" not in head:
        return None
    found = []
    for encoding in ("utf-16-le", "utf-16-be"):
        text = head[: len(head) // 2 * 2].decode(encoding, "replace")[: SNIFF_BYTES // 2 - 1]
        plain = len(re.findall("[\t\n\r -~]", text))
        odd = sum(char == "\ufffd" or unicodedata.category(char) in ("Cn", "Co") for char in text)
        is_spaced = plain * 5 > len(text) or (re.search("[ \n\r]", text) and not _is_ascii_with_nuls(head))
        if is_spaced and odd * 100 <= len(text) and not _has_controls(text.encode()):
            found.append((len(re.findall("[ \n\r]", text)), plain, encoding))
    return max(found)[2] if found else None


def _is_ascii_with_nuls(head: bytes) -> bool:
    return len(re.findall(rb"[\t\n\r -~]", head)) * 100 > len(head) * 97
