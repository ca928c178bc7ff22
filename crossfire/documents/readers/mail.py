"""A saved email, or a mailbox of them: the main headers and the text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message

from crossfire.documents.readers import extraction
from crossfire.documents.readers.extraction import Extracted, Losses, NotReadable
from crossfire.text.decoding import SNIFF_BYTES, decode

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_NEXT_MESSAGE = re.compile(rb"(?m)^From \S+ +\w{3} \w{3} .*\d\n")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_BROKEN = ("CloseBoundaryNotFoundDefect", "InvalidBase64LengthDefect", "InvalidBase64CharactersDefect")


def read_mail(data: bytes) -> Extracted:
    with suppress(ValueError):  # each part has a code page of its own, unless an editor saved the whole as UTF-16
        head = decode(data[:SNIFF_BYTES])
        if head.bom or head.encoding.startswith("utf-16"):
            data = decode(data).plain.encode()
    data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n").lstrip()
    letter = _Letter()
    try:
        messages = _NEXT_MESSAGE.split(data)[1:] if _NEXT_MESSAGE.match(data) else [data]
        blocks = []
        for message in messages:
            blocks += [block.strip() for block in letter.message(message_from_bytes(message))]
    except (ValueError, RecursionError):
        raise NotReadable("is a damaged email. Save it again, or copy its text into a file.") from None
    text = "\n\n".join(block for block in blocks if block)
    return Extracted(text.replace("\0", "") + "\n", letter.losses.warnings())


class _Letter:
    def __init__(self) -> None:
        self.losses = Losses()

    def message(self, message: Message) -> Iterator[str]:
        yield "\n".join(f"{name}: {self._header(value)}" for name in _HEADERS for value in message.get_all(name, ()))
        yield from self._part(message)

    def _part(self, part: Message) -> Iterator[str]:
        kind = part.get_content_type()
        name = self._file_name(part)
        if kind in _ENCRYPTED:
            raise NotReadable("is encrypted, or wrapped in a signature. Open it, and copy its text into a file.")
        if part.is_multipart():
            yield from self._within(part)
        elif kind.endswith("-signature") or (kind == "text/css" and not name):  # the latter is of a saved web page
            return
        elif kind.startswith("image/"):
            self.losses.add(extraction.PICTURES, name)
        elif name or part.get_content_disposition() == "attachment" or not kind.startswith(("text/", "multipart/")):
            self.losses.add(extraction.ATTACHMENTS, name or kind)
            yield f"[attachment: {name or kind}]"
        else:
            yield self._body(part)
        if kind.startswith("multipart/") and not part.is_multipart():
            self.losses.add("has parts that cannot be told apart, and are read as they were sent")
        if any(type(defect).__name__ in _BROKEN for defect in part.defects):
            self.losses.add("is cut off or damaged, so some of its text may be missing")

    def _within(self, part: Message) -> Iterator[str]:
        kind = part.get_content_type()
        parts = [one for one in part.get_payload() if isinstance(one, Message)]
        if kind == "multipart/alternative":
            # The last is the richest, and the one that a mail program shows. The plain one may be a stub.
            bodies = [
                one for one in parts if one.is_multipart() or one.get_content_type() in ("text/plain", "text/html")
            ]
            for body in reversed(bodies):
                blocks = list(self._part(body))
                if "".join(blocks).strip():
                    yield from blocks
                    break
            parts = [one for one in parts if one not in bodies]
        for one in parts:
            if kind in ("message/rfc822", "message/global"):
                yield "[attached message]"
                yield from self.message(one)
            elif kind.startswith("message/"):  # a report on delivery, which consists of headers
                yield "\n".join(f"{name}: {self._header(value)}" for name, value in one.items())
            else:
                yield from self._part(one)

    def _body(self, part: Message) -> str:
        payload = part.get_payload(decode=True)
        text = self._text(payload if isinstance(payload, bytes) else b"", part.get_content_charset())
        if part.get_content_type() == "text/html":
            from crossfire.documents.readers.html import to_markdown  # Beautiful Soup and lxml are heavy

            markdown = to_markdown(text, self.losses)
            return text if markdown is None else markdown
        return text

    def _file_name(self, part: Message) -> str:
        """`get_filename` garbles a name in raw UTF-8."""
        named = Message()
        for header in ("Content-Type", "Content-Disposition"):
            if header in part:
                named[header] = self._header(part[header])
        return named.get_filename("")

    def _header(self, value: str) -> str:
        try:
            pieces = decode_header(value)
        except HeaderParseError:
            pieces = [(str(value), None)]
        texts = (piece if isinstance(piece, str) else self._text(piece, charset) for piece, charset in pieces)
        return " ".join("".join(texts).split())

    def _text(self, data: bytes, charset: str | None) -> str:
        decoded = decode(data, charset)
        if decoded.warning:
            self.losses.add(decoded.warning.removesuffix("."))
        return decoded.plain
