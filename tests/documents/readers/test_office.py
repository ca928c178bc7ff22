import pytest

from crossfire.domain.errors import UsageError
from tests.documents.readers.samples import RELATED, SCHEMAS, Read, archive, docx, paragraph, relations, run, write

CLAUSES = (
    '<w:abstractNum w:abstractNumId="0">'
    + "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="{look}"/></w:lvl>'
        for depth, look in enumerate(["%1.", "%1.%2"])
    )
    + '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    '<w:num w:numId="2"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="3"><w:abstractNumId w:val="0"/>'
    '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>'
)
RAISED = '<w:vertAlign w:val="superscript"/>'


def word(*body, **parts):
    return Read(write("a.docx", docx("".join(body), **parts)))


def listed(number=1, depth=0):
    return f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{number}"/></w:numPr>'


def lines(read):
    return [line.strip(" -") for line in read.text.split("\n") if line]


def test_lists_of_one_kind_share_a_count_until_one_restarts_it():
    items = [paragraph(run(name), properties=listed(int(n))) for name, n in zip("ABCDE", "11231", strict=True)]
    read = word(paragraph(run("So.")).join(items), numbering=CLAUSES)
    assert lines(read)[::2] == ["1. A", "2. B", "3. C", "1. D", "2. E"]


def test_a_level_may_come_from_a_style_that_another_is_based_on():
    styles = f'<w:style w:type="paragraph" w:styleId="Sub"><w:pPr>{listed(depth=1)}</w:pPr></w:style>'
    styles += '<w:style w:type="paragraph" w:styleId="Own"><w:basedOn w:val="Sub"/></w:style>'
    body = paragraph(run("A"), properties=listed()), paragraph(run("B"), properties='<w:pStyle w:val="Own"/>')
    assert lines(word(*body, numbering=CLAUSES, styles=styles)) == ["1. A", "1.1 B"]


@pytest.mark.parametrize(
    ("content", "mark"), [(f"<w:del>{run('B')}</w:del>", "<w:del/>"), (run("B", "<w:vanish/>"), "<w:vanish/>")]
)
def test_a_deleted_or_hidden_clause_takes_no_number(content, mark):
    gone = paragraph(content, properties=f"{listed()}<w:rPr>{mark}</w:rPr>")
    read = word(gone.join(paragraph(run(name), properties=listed()) for name in "AC"), numbering=CLAUSES)
    assert (lines(read), len(read.warnings)) == (["1. A", "2. C"], 1)


def test_text_that_a_style_hides_is_left_out_with_a_warning():
    style = '<w:style w:type="character" w:styleId="Aside"><w:rPr><w:vanish/></w:rPr></w:style>'
    aside = '<w:rStyle w:val="Aside"/>'
    read = word(paragraph(run("700", aside), run("900", f'{aside}<w:vanish w:val="0"/>')), styles=style)
    assert (read.text, read.warnings) == ("900\n", ["a.docx has hidden text, which is left out."])


def field(settings):
    start = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{settings}</w:ffData></w:fldChar></w:r>'
    return start + '<w:r><w:fldChar w:fldCharType="end"/></w:r>'


def control(settings, content):
    return f"<w:sdt><w:sdtPr>{settings}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (run("10") + run("-", RAISED) + run("6", RAISED) + run(",1") + run("st", RAISED), "10^(-6),1st"),
        (run("H") + run("2", '<w:vertAlign w:val="subscript"/>') + run("O"), "H_(2)O"),
        (run("900", "<w:strike/>"), "~~900~~"),
        ("<w:r><w:t>3</w:t><w:noBreakHyphen/><w:t>5</w:t><w:ptab/><w:t>7</w:t></w:r>", "3-5 7"),
        ('<w:r><w:t>3</w:t><w:br w:type="page"/><w:t>5</w:t></w:r>', "3\\\n5"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>' + run("m", '<w:rFonts w:ascii="Symbol"/>'), "≥μ"),
        (run("þ¨", '<w:rFonts w:ascii="Wingdings"/>'), "☑☐"),
        (field("<w:checkBox><w:checked/></w:checkBox>") + field("<w:checkBox/>"), "☒☐"),
        (field('<w:ddList><w:result w:val="1"/><w:listEntry w:val="A"/><w:listEntry w:val="B"/></w:ddList>'), "B"),
        (control('<w:checkbox><w:checked w:val="1"/></w:checkbox>', run("R")), "☒"),
        (control("<w:showingPlcHdr/>", run("Name")), "[not filled in: Name]"),
        (f"<w:r><w:ruby><w:rt>{run('うみ')}</w:rt><w:rubyBase>{run('海')}</w:rubyBase></w:ruby></w:r>", "海(うみ)"),
        (f"{run('A')}<w:r><w:pict><w:txbxContent>{paragraph(run('B'))}</w:txbxContent></w:pict></w:r>", "A\n\nB"),
    ],
    ids=range(13),
)
def test_what_changes_a_paragraphs_meaning_is_read(content, expected):
    read = word(paragraph(content))
    assert (read.text, read.warnings) == (f"{expected}\n", [])


def test_a_dropped_capital_joins_its_word():
    assert word(paragraph(run("D"), properties='<w:framePr w:dropCap="drop"/>'), paragraph(run("ue"))).text == "Due\n"


def test_rows_in_a_control_are_kept_and_deleted_ones_are_not():
    def row(text, properties=""):
        return f"<w:tr><w:trPr>{properties}</w:trPr>{f'<w:tc>{paragraph(run(text))}</w:tc>' * 2}</w:tr>"

    read = word(f"<w:tbl>{row('A')}{row('B', '<w:del/>')}{control('', row('C'))}</w:tbl>")
    assert read.text == "| A | A |\n| --- | --- |\n| C | C |\n"


@pytest.mark.parametrize(
    ("content", "loss"),
    [
        ('<w:r><w:drawing><docPr descr="A map"/><pic/></w:drawing></w:r>', "pictures"),
        ("<w:r><w:drawing><relIds/></w:drawing></w:r>", "diagrams"),
        ("<w:r><w:object/></w:r>", "embedded"),
        ('<w:r><w:sym w:font="Webdings" w:char="F021"/></w:r>', "special font"),
        (f"<w:novelty>{run('Penalty')}</w:novelty>", "with the words: Penalty"),
    ],
    ids=range(5),
)
def test_a_loss_is_named(content, loss):
    [warning] = word(paragraph(run("Text"), content)).warnings
    assert loss in warning


def test_a_page_header_is_quoted_in_a_warning_unless_it_is_a_page_number():
    read = word(paragraph(run("Text")), header=paragraph(run("[DRAFT]")), footer=paragraph(run("Page 2 of 3")))
    assert read.warnings == ["a.docx has page headers or footers, which are left out: [DRAFT]."]


def workbook(rows, columns="", strings="", other='state="hidden"'):
    main = f'xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{RELATED}"'
    sheets = f'<sheet name="Piers" sheetId="1" r:id="r0"/><sheet name="Old" sheetId="2" r:id="r1" {other}/>'
    links = ("worksheet", "a.xml"), ("worksheet", "b.xml"), ("styles", "styles.xml"), ("sharedStrings", "strings.xml")
    parts = {
        "_rels/.rels": relations(("officeDocument", "xl/workbook.xml")),
        "xl/workbook.xml": f"<workbook {main}><sheets>{sheets}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": relations(*links),
        "xl/a.xml": f"<worksheet {main}><cols>{columns}</cols><sheetData>{rows}</sheetData></worksheet>",
        "xl/b.xml": f"<worksheet {main}><sheetData/></worksheet>",
        "xl/Strings.xml": f"<sst {main}>{strings}</sst>",  # in another case than its link
        "xl/styles.xml": f'<styleSheet {main}><numFmts><numFmt numFmtId="164" formatCode="0.0;[Red]0.0"/></numFmts>'
        '<fonts><font/><font><strike/></font><font><name val="Wingdings"/></font></fonts>'
        '<cellXfs><xf fontId="0"/><xf fontId="1"/><xf fontId="2"/><xf numFmtId="164"/></cellXfs></styleSheet>',
    }
    return Read(write("a.xlsx", archive(parts)))


def test_what_a_workbook_hides_is_named():
    cells = '<c r="A{0}"><v>{0}1</v></c><c r="B{0}"><v>{0}2</v></c><c r="C{0}"><v>{0}3</v></c>'.format
    rows = f'<row r="1">{cells(1)}</row><row r="2" hidden="1">{cells(2)}</row><row r="3">{cells(3)}</row>'
    read = workbook(rows, '<col min="2" max="2" hidden="1"/>')
    assert read.text == "| 11 | 13 |\n| --- | --- |\n| 31 | 33 |\n"
    assert [warning.rpartition(": ")[2] for warning in read.warnings] == ["Piers!2.", "Piers!B.", "Old."]


@pytest.mark.parametrize(
    ("cell", "string", "expected", "loss"),
    [
        ('t="s"><v>0</v>', "<t>Plain</t>", "Plain", None),
        ('t="s" s="1"><v>0</v>', "<t>Gone</t>", "~~Gone~~", None),
        ('t="s" s="2"><v>0</v>', "<t>ü</t>", "✓", None),
        ('t="s"><v>0</v>', "<t>1_x000D_\n2</t>", "1<br>2", None),
        ('t="s"><v>0</v>', f"<t>10</t><r><rPr>{RAISED.replace('w:', '')}</rPr><t>6</t></r>", "10^(6)", None),
        ('s="3"><v>-5</v>', "", "-5.0", None),
        ("><f>B1*2</f><v>8</v>", "", "8", None),
        ("><f>B1*2</f><v/>", "", "=B1*2", "no stored result"),
        ('s="1"><v>7</v>', "", "7", "struck-out numbers"),
    ],
    ids=range(9),
)
def test_a_cell_keeps_its_meaning(cell, string, expected, loss):
    read = workbook(f'<row r="1"><c r="A1" {cell}</c></row>', strings=f"<si>{string}</si>", other="")
    assert f"| {expected} |" in read.text
    assert [loss in warning and "Piers!A1" in warning for warning in read.warnings] == [True] * bool(loss)


def test_a_sheet_that_spans_the_whole_grid_is_refused():
    with pytest.raises(UsageError, match="more than can be read"):
        workbook('<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576"><c r="XFD1048576"><v>2</v></c></row>')


def shape(text, about="", properties=""):
    body = f"<p:txBody><a:p><a:r><a:rPr {properties}/><a:t>{text}</a:t></a:r></a:p></p:txBody>"
    return f"<p:sp><p:nvSpPr><p:cNvPr {about}/></p:nvSpPr>{body}</p:sp>"


def test_slides_keep_their_numbers_and_what_is_not_shown_is_named():
    names = f'xmlns:p="{SCHEMAS}/presentationml/2006/main" xmlns:a="{SCHEMAS}/drawingml/2006/main" xmlns:r="{RELATED}"'
    slide = f"<p:sld {names} {{}}><p:cSld><p:spTree>{{}}</p:spTree></p:cSld></p:sld>".format
    picture = '<p:pic><p:nvPicPr><p:cNvPr descr="A map"/></p:nvPicPr></p:pic>'
    entries = "".join(f'<p:sldId r:id="r{number}"/>' for number in range(3))
    parts = {
        "ppt/presentation.xml": f"<p:presentation {names}><p:sldIdLst>{entries}</p:sldIdLst></p:presentation>",
        "ppt/_rels/presentation.xml.rels": relations(*(("slide", f"{name}.xml") for name in "abc")),
        "ppt/a.xml": slide("", shape("6", properties='baseline="30000"') + shape("Answer", 'hidden="1"')),
        "ppt/b.xml": slide('show="0"', shape("Spare")),
        "ppt/c.xml": slide("", picture),
        "ppt/_rels/c.xml.rels": relations(("chart", "chart.xml")),
        "ppt/chart.xml": "<chartSpace><yVal/></chartSpace>",
    }
    read = Read(write("a.pptx", archive(parts)))
    assert read.text == "[slide 1]\n\n^(6)\n\n[slide 3]\n\n[image: A map]\n"
    assert read.warnings == [
        "a.pptx has hidden shapes, which are left out: slide 1.",
        "a.pptx has hidden slides, which are left out: slide 2.",
        "a.pptx has charts whose values may be left out: slide 3.",
        "a.pptx has pictures, which models do not see: slide 3.",
    ]
