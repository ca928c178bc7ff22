"""Bytes to text, however the text was saved."""

import codecs
from typing import NamedTuple

SNIFF_BYTES = 8192

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Among all the code pages that chardet knows, a short Western text often fits a rare one best.
_CODE_PAGES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "iso8859-2", "koi8-r", "cp866"),
    *("cp932", "euc-jp", "gb18030", "cp949", "big5"),
)
# chardet's name for a marked file leaves out the byte order, which writing back needs.
_MARKS = {  # UTF-32 comes first: its little-endian mark begins with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_PLAIN_ASCII = bytes([*b"\t\n\r", *range(32, 127)])
_AS_SPACES = bytes.maketrans(b"\a\b\x1a\x1b", b"    ")  # logs and DOS files hold these; chardet takes them for binary


class Decoded(NamedTuple):
    text: str  # with its own line ends, and without the mark
    encoding: str
    bom: bytes = b""
    lossy: bool = False  # `encode` cannot give the bytes back, as when some were invalid

    @property
    def is_guess(self) -> bool:
        return not self.encoding.startswith("utf-")

    def encode(self, text: str) -> bytes:
        """Saves text as this was saved. Raises UnicodeEncodeError if a code page lacks one of its characters."""
        return self.bom + text.encode(self.encoding)


def decode(data: bytes) -> Decoded:
    """Raises ValueError if the bytes are not text."""
    if not (encoding := _detect(data)):
        raise ValueError("is not text")
    bom = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    encoding, body = _MARKS.get(bom, encoding), data.removeprefix(bom)
    text = body.decode(encoding, "replace")
    return Decoded(text, encoding, bom, lossy=text.encode(encoding, "replace") != body)


def looks_binary(data: bytes) -> bool:
    """Needs only the first SNIFF_BYTES."""
    return not _detect(data[:SNIFF_BYTES])


def unix_lines(text: str) -> str:
    """CR CR LF, which a second conversion to Windows line ends leaves behind, is one line end."""
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _detect(data: bytes) -> str | None:
    if not data.translate(None, _PLAIN_ASCII):  # as most configs are, so a start need not wait for chardet to load
        return "utf-8"
    import chardet

    found = chardet.detect(
        data.translate(_AS_SPACES), max_bytes=len(data), include_encodings=_UNICODE + _CODE_PAGES, compat_names=False
    )
    return "utf-8" if found["encoding"] == "ascii" else found["encoding"]
