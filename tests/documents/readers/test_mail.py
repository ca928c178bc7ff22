from email.message import EmailMessage

import pytest

from crossfire.domain.errors import UsageError
from tests.documents.readers.samples import Read, write

HEAD = "From: Zoë <zoe@example.org>\nSubject: Café\n\n"


def letter(text="Berth 14.", **options):
    mail = EmailMessage()
    mail["From"], mail["Subject"], mail["X-Route"] = "Zoë <zoe@example.org>", "Café", "noise"
    mail.set_content(text, **options)
    return mail


@pytest.mark.parametrize(
    ("text", "charset", "transfer"),
    [("Rīga", "windows-1257", "8bit"), ("Rīga", "utf-8", "base64"), ("港です", "iso-2022-jp", "7bit")],
)
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_headers_and_text_are_decoded(text, charset, transfer, end):
    read = Read(write("a.eml", bytes(letter(text, charset=charset, cte=transfer)).replace(b"\n", end)))
    assert (read.text, read.warnings) == (f"{HEAD}{text}\n", [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_letter_that_an_editor_saved(encoding):
    assert Read(write("a.eml", f"{HEAD}Rīga".encode(encoding))).text == f"{HEAD}Rīga\n"


def test_the_rich_version_and_a_forwarded_letter_are_read_and_an_attachment_is_named():
    mail = letter("View this in a browser.")
    mail.add_alternative("<p><s>12</s> 14", subtype="html")
    mail.add_attachment(b"%PDF", "application", "pdf", filename="reçu.pdf")
    mail.add_attachment(letter())
    read = Read(write("piped", bytes(mail)))
    assert read.text == f"{HEAD}~~12~~ 14\n\n[attachment: reçu.pdf]\n\n[attached message]\n\n{HEAD}Berth 14.\n"
    assert read.warnings == ["piped has attachments, which are left out: reçu.pdf."]


def test_a_mailbox_gives_each_letter():
    box = b"From zoe@example.org Mon Jan  5 10:00:00 2026\n" + bytes(letter(cte="base64")) + b"\n"
    assert Read(write("a.mbox", box * 2)).text == f"{HEAD}Berth 14.\n\n{HEAD}Berth 14.\n"


def test_an_encrypted_letter_is_refused():
    with pytest.raises(UsageError, match="encrypted"):
        Read(write("a.eml", "From: a@example.org\nContent-Type: application/pkcs7-mime\n\nAAAA"))
