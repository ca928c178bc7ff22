"""Bytes to text, however the text was saved."""

import codecs
from contextlib import suppress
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
# A stray byte in UTF-8 was most likely pasted from a Western code page. U+FFFD in its place would lose it.
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}
_AS_SPACES = bytes.maketrans(b"\a\b\x1a\x1b", b"    ")  # logs and DOS files hold these; chardet takes them for binary


class Decoded(NamedTuple):
    text: str  # with its own line ends, and without the mark
    encoding: str
    bom: bytes = b""
    lossy: bool = False  # `encode` cannot give the bytes back, as when some were invalid
    is_declared: bool = False

    @property
    def is_guess(self) -> bool:
        return not (self.is_declared or self.encoding.startswith("utf-"))

    @property
    def plain(self) -> str:
        """With LF line ends, and without a second mark or DOS's end-of-file sign."""
        return unix_lines(self.text).lstrip("\ufeff").removesuffix("\x1a")

    @property
    def warning(self) -> str | None:
        """Worded to follow the file's name."""
        if self.is_guess:
            return f"is not UTF-8, and was read as {self.encoding}, a guess. To be sure, save it as UTF-8."
        if self.lossy and self.encoding == "utf-8":
            return "has bytes that are not valid utf-8. They were read as cp1252, so a few characters may be wrong."
        if self.lossy:
            return f"has bytes that are not valid {self.encoding}, so a few characters may be wrong."
        return None

    def encode(self, text: str) -> bytes:
        """Saves text as this was saved. Raises UnicodeEncodeError if a code page lacks one of its characters."""
        return self.bom + text.encode(self.encoding)


def decode(data: bytes, declared: str | None = None) -> Decoded:
    """`declared` is the code page that a web page or an email names. Raises ValueError if the bytes are not text."""
    encoding = _detect(data)
    # A label often outlives a conversion to Unicode. ISO 2022, though, looks like ASCII.
    is_unicode = encoding is not None and encoding.startswith("utf-") and not (data.isascii() and b"\x1b$" in data)
    if declared and not is_unicode:
        with suppress(LookupError, ValueError):
            name = codecs.lookup(declared).name
            if not name.startswith("utf-") and "escape" not in name:
                name = "cp1252" if name == "iso8859-1" else name  # as browsers read it
                return Decoded(data.decode(name), name, is_declared=True)
    if not encoding:
        raise ValueError("is not text")
    bom = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    encoding, body = _MARKS.get(bom, encoding), data.removeprefix(bom)
    if encoding == "utf-8":
        return _decode_utf8(body, bom)
    text = body.decode(encoding, "replace")
    return Decoded(text, encoding, bom, lossy=text.encode(encoding, "replace") != body)


def _decode_utf8(body: bytes, bom: bytes) -> Decoded:
    with suppress(UnicodeDecodeError):
        return Decoded(body.decode(), "utf-8", bom)
    text = body.decode(errors="surrogateescape").translate(_STRAY_BYTES)
    return Decoded(text, "utf-8", bom, lossy=True)


def looks_binary(data: bytes) -> bool:
    """Needs only the first SNIFF_BYTES."""
    return not _detect(data[:SNIFF_BYTES])


def is_plainly_binary(data: bytes) -> bool:
    """Far quicker than `looks_binary`, but it takes UTF-16 for binary unless that has a byte order mark."""
    return b"\0" in data and not data.startswith(tuple(_MARKS))


def unix_lines(text: str) -> str:
    """CR CR LF, which a second conversion to Windows line ends leaves behind, is one line end."""
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _detect(data: bytes) -> str | None:
    if not data.translate(None, _PLAIN_ASCII):  # as most configs are, so a start need not wait for chardet to load
        return "utf-8"
    import chardet  # slow to load

    found = chardet.detect(
        data.translate(_AS_SPACES), max_bytes=len(data), include_encodings=_UNICODE + _CODE_PAGES, compat_names=False
    )
    encoding = found["encoding"]
    is_code_page = encoding is not None and not encoding.startswith("utf-")
    if encoding == "ascii" or (is_code_page and _is_mostly_utf8(data)):
        return "utf-8"
    return encoding


def _is_mostly_utf8(data: bytes) -> bool:
    """chardet gives up on UTF-8 for one stray byte, but text in a code page is seldom valid UTF-8 by chance."""
    valid = data.decode(errors="ignore")
    stray_bytes = len(data) - len(valid.encode())
    accents = len(valid) - len(valid.encode("ascii", "ignore"))
    return accents >= 2 * stray_bytes - 1
