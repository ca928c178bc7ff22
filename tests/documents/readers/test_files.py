import os
import threading
import tracemalloc
from pathlib import Path

import pytest

from crossfire.documents.readers import extraction
from crossfire.domain.errors import UsageError
from tests.documents.readers.samples import PNG, PRIVATE_KEY, Read, archive, docx, paragraph, pdf, run, write

PAGE = "<!DOCTYPE html><title>Tides</title><script>track()</script><nav>Home</nav><p>High at <b>noon</b>.</p>"
MEMO = docx(paragraph(run("Memo.")))


def test_pages_are_marked_and_blank_ones_are_named():
    read = Read(write("paper.pdf", pdf("One.", "", "Three.")))
    assert read.text == "[page 1]\nOne.\n\n[page 3]\nThree.\n"
    assert read.warnings == ["paper.pdf has no text (blank or scanned) on page 2, of 3."]


def test_a_pdf_that_opens_without_a_password_is_read():
    assert Read(write("locked.pdf", pdf("One.", password=""))).text == "[page 1]\nOne.\n"


def test_content_outranks_the_name():
    read = Read(write("a.txt", pdf("One.")), write("b", MEMO), write("c.pdf", "Not found."))
    assert [document.text for document in read.documents] == ["[page 1]\nOne.\n", "Memo.\n", "Not found."]
    assert read.warnings == ["c.pdf is not the PDF that its name says, and was read as text."]


def test_docx_keeps_its_structure():
    def cell(text, properties=""):
        return f"<w:tc><w:tcPr>{properties}</w:tcPr>{paragraph(run(text))}</w:tc>"

    rows = [
        cell("Site") + cell("Cost"),
        cell("North", '<w:vMerge w:val="restart"/>') + cell("7|8"),
        cell("", "<w:vMerge/>") + cell("9"),
    ]
    note = '<w:r><w:footnoteReference w:id="5"/></w:r>'
    body = (
        paragraph(run("Pier"), properties='<w:pStyle w:val="Heading2"/>')
        + paragraph(run("Old ", "<w:b/>"), run("and "), run("long", "<w:i/>"), note)
        + f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"
    )
    footnote = f'<w:footnote w:id="5">{paragraph(run("In 1998."))}</w:footnote>'
    heading = '<w:style w:type="paragraph" w:styleId="Heading2"><w:name w:val="heading 2"/></w:style>'
    read = Read(write("memo.docx", docx(body, footnote, styles=heading)))
    assert read.text == (
        "## Pier\n\n**Old** and *long*[^1]\n\n"
        "| Site | Cost |\n| --- | --- |\n| North | 7\\|8 |\n|  | 9 |\n\n[^1]: In 1998.\n"
    )
    assert read.warnings == []


def test_tracked_changes_are_accepted_with_a_notice():
    changes = f'<w:del w:id="1"><w:r><w:delText>390</w:delText></w:r></w:del><w:ins w:id="2">{run("412")}</w:ins>'
    moved = f'<w:moveFrom w:id="3">{run("Now ")}</w:moveFrom>', f'<w:moveTo w:id="4">{run(" now")}</w:moveTo>'
    read = Read(write("memo.docx", docx(paragraph(moved[0], changes, moved[1]))))
    assert read.text == "412 now\n"
    assert "tracked changes" in read.warnings[0]


def test_fields_and_equations_are_not_lost():
    field = f'<w:fldSimple w:instr="SEQ Table">{run("3 ")}</w:fldSimple>'
    equation = "<m:oMath><m:r><m:t>x=</m:t></m:r><m:r><m:t>2</m:t></m:r></m:oMath>"
    read = Read(write("memo.docx", docx(paragraph(run("Table "), field, equation))))
    assert (read.text, read.warnings) == ("Table 3 $x=2$\n", [])


def test_a_named_page_becomes_markdown_unless_its_markup_is_wanted():
    write("site/tides.html", PAGE)
    assert Read("site/tides.html").text == "# Tides\n\nHigh at **noon**.\n"
    assert Read("site/tides.html", keep_html=True).text == Read("site").text == PAGE


@pytest.mark.parametrize("name", ["a.py", "a.csv", "a.json", "a.md"])
def test_text_is_verbatim(name):
    text = '\t<html> a;"b,c"  \n\n\n\u2028e\u0301\xa0'
    assert Read(write(name, text)).text == text


UNREADABLE = {
    "scan.pdf": (pdf(""), "OCR"),
    "locked.pdf": (pdf("One.", password="word"), "encrypted"),
    "cut.pdf": (pdf("One.")[:200], "damaged"),
    "cut.docx": (MEMO[:-30], "damaged"),
    "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(500), "password"),
    "sheet.ods": (archive({"content.xml": "<a/>"}), "XLSX"),
    "half.docx": (archive({"word/document.xml": "<document><body><p>Half"}), "damaged"),
    "note.msg": (b"\xd0\xcf\x11\xe0" + bytes(500), ".eml"),
    "entities.docx": (archive({"word/document.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}), "damaged"),
    "photo.txt": (PNG, "image"),
    "letter.rtf": (rb"{\rtf1 Dear}", "DOCX"),
    "program": (bytes(range(256)), "not text"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_what_cannot_be_read_is_refused_by_name_with_advice(name):
    content, advice = UNREADABLE[name]
    with pytest.raises(UsageError, match=f"^{name} .*{advice}"):
        Read(write(name, content))


@pytest.mark.parametrize("name", ["", "gone.md", "~nobody-at-all/a.md", "x" * 5000])
def test_a_bad_name_is_a_usage_error(name):
    with pytest.raises(UsageError):
        Read(name)


@pytest.mark.parametrize("content", [b"", b" \r\n", b"\xff\xfe", docx("")], ids=range(4))
def test_an_empty_file_warns(content):
    read = Read(write("empty.docx", content))
    assert (read.documents, read.warnings) == ([], ["empty.docx is empty."])


@pytest.mark.parametrize(("name", "text"), [(".env", "A=1"), ("notes.md", PRIVATE_KEY)])
def test_a_named_secret_file_is_read_only_for_the_user_and_with_a_warning(name, text):
    with pytest.raises(UsageError, match="is a secret file"):
        Read(write(name, text))
    read = Read(name, may_send_secret=lambda path: True)
    assert read.text == text
    assert "secret" in read.warnings[0]


def test_names_are_short_unique_and_in_order(here):
    files = [write(name, name) for name in ("z/b.md", "../x/a.md", "../y/a.md", "../lib/src/c.py", "odd\n.md")]
    Path("alias.md").symlink_to("z/b.md")
    read = Read(here / "z/b.md", "../x/a.md", "../y/a.md", "alias.md", "z", "../lib", files[-1])
    assert read.names == ["z/b.md", "a.md", "a (2).md", "lib/src/c.py", "odd .md"]
    assert [document.source for document in read.documents] == [str(file.resolve()) for file in files]


def test_no_name_spells_out_the_home_folder(here, monkeypatch):
    monkeypatch.setenv("HOME", str(here / "home/zoe"))
    write("home/zoe/papers/a.md")
    assert Read("~/papers/a.md").names == ["a.md"]
    assert Read("~").names == Read("~/papers").names == ["papers/a.md"]


def test_a_named_pipe_is_read_once():
    os.mkfifo("queue")
    threading.Thread(target=write, args=("queue", "line\n" * 50_000), daemon=True).start()
    assert Read("queue", "./queue").text == "line\n" * 50_000


def peak_of_refusing(name, words):
    tracemalloc.start()
    try:
        with pytest.raises(UsageError, match=words):
            Read(name)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_huge_file_is_refused_unread():
    os.truncate(write("huge.txt", "word " * 2000), extraction.MAX_TEXT_BYTES + 1)
    assert peak_of_refusing("huge.txt", "50 MB") < extraction.MB


def test_a_zip_bomb_is_refused_unpacked():
    Read(write("memo.docx", MEMO))  # the libraries are loaded before memory is measured
    write("bomb.docx", docx(" " * extraction.MAX_OFFICE_UNPACKED_BYTES))
    assert peak_of_refusing("bomb.docx", "unpacks") < extraction.MB


@pytest.mark.parametrize(
    ("limit", "value", "content", "words"),
    [
        ("MAX_PAGES", 2, pdf("a", "b", "c"), "3 pages"),
        ("MAX_PDF_STREAM_BYTES", 1000, pdf("a" * 2000), "unpacks"),
        ("MAX_PDF_UNPACKED_BYTES", 1000, pdf("a" * 600, "b" * 600), "unpacks"),
        ("MAX_TAGS", 5, MEMO, "unpacks"),
        ("MAX_OFFICE_PARTS", 1, MEMO, "unpacks"),
    ],
    ids=range(5),
)
def test_each_limit_holds(monkeypatch, limit, value, content, words):
    assert Read(write("file", content)).text
    monkeypatch.setattr(extraction, limit, value)
    with pytest.raises(UsageError, match=words):
        Read("file")


def test_a_slow_conversion_is_given_up(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(extraction, "MAX_SECONDS", 0.01)
    monkeypatch.setattr("anydoc.to_markdown_bytes", lambda *_: release.wait())
    with pytest.raises(UsageError, match=r"memo\.docx takes more than"):
        Read(write("memo.docx", MEMO))
    release.set()


def test_the_limit_on_text_is_for_all_inputs_together(monkeypatch):
    monkeypatch.setattr(extraction, "MAX_TEXT_BYTES", 7)
    with pytest.raises(UsageError, match=r"^b\.md takes the inputs past"):
        Read(write("a.md"), write("b.md"))


def test_a_long_document_shows_signs_of_life_and_a_short_one_does_not():
    assert Read(write("book.pdf", pdf(*["Text."] * 101))).notes == [
        "Reading book.pdf: 101 pages.",
        "Reading book.pdf: 100 of 101 pages.",
    ]
    assert Read(write("book.docx", docx(paragraph(run("Text.")) * 300))).notes == ["Reading book.docx: 300 paragraphs."]
    assert Read(write("memo.pdf", pdf("One.")), write("memo.docx", MEMO)).notes == []
