"""Small documents made on the spot, and a reader that keeps what it was told."""

import io
import zipfile
from pathlib import Path

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from crossfire.documents.readers import read_documents

SCHEMAS = "http://schemas.openxmlformats.org"
NAMESPACES = f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:m="{SCHEMAS}/officeDocument/2006/math"'
RELATED = f"{SCHEMAS}/officeDocument/2006/relationships"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
PRIVATE_KEY = "-----BEGIN " + "PRIVATE KEY-----\n" + "MadeUp00" * 8 + "\n"


class Read:
    def __init__(self, *names, **options):
        self.warnings, self.notes = [], []
        self.documents = read_documents(
            [str(name) for name in names], warn=self.warnings.append, say=self.notes.append, **options
        )
        self.names = [document.name for document in self.documents]
        self.text = "".join(document.text for document in self.documents)


def write(name, content="text"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def pdf(*lines, password=None):
    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, saved = PdfWriter(), io.BytesIO()
    for line in lines:
        page, stream = writer.add_blank_page(612, 792), DecodedStreamObject()
        font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        stream.set_data(f"BT /F1 12 Tf 72 720 Td ({line}) Tj ET".encode())
        page.replace_contents(stream.flate_encode())
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(saved)
    return saved.getvalue()


def archive(parts):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return packed.getvalue()


def relations(*links):
    """Each is a kind and a target. Their ids are r0, r1 and so on."""
    entries = (f'<Relationship Id="r{n}" Type="{RELATED}/{kind}" Target="{to}"/>' for n, (kind, to) in enumerate(links))
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{"".join(entries)}</Relationships>'


def docx(body, footnotes="", **others):
    parts = {"footnotes": footnotes, **others}
    return archive(
        {
            "word/document.xml": f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": relations(*((kind, f"{kind}.xml") for kind in parts)),
            **{f"word/{kind}.xml": f"<w:{kind} {NAMESPACES}>{xml}</w:{kind}>" for kind, xml in parts.items()},
        }
    )


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(*runs, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{''.join(runs)}</w:p>"
