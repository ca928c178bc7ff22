import pytest

from tests.documents.readers.samples import Read, write


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<table><tr><th>A<th>B<tr><td>1<td>2</table>", "| A | B |\n| --- | --- |\n| 1 | 2 |"),
        ('<ol start="3"><li>A<li value="7">B<li>C</ol>', "3. A\n7. B\n8. C"),
        ('<ol type="a"><li>A<ol type="I" start="4"><li>B</ol><li>C</ol>', "a. A\n   IV. B\nb. C"),
        ("<ol reversed><li>A<li>B</ol>", "2. A\n1. B"),
        ("<p><input type=checkbox checked>A <input type=radio>B <input value=12>", "☒ A ☐ B [12]"),
        ("<select><option>A<option selected>B</select>", "[B]"),
        ('<strike>A</strike> <span style="text-decoration: line-through">B</span>', "~~A~~ ~~B~~"),
        ("<style>.c{text-decoration:line-through} @media print{.c{display:none}}</style><p class=c>A", "~~A~~"),
        ('<p>5 <font face="Symbol">m</font>g', "5 μg"),
        ("<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "(1)/(2)"),
        ('<?xml version="1.0"?><div>A</div></body></html><p>B', "A\n\nB"),
        ('<style>.tab{display:none} .tab.open{display:block}</style><p class="tab open">A', "A"),
        ("notes.txt", "notes.txt"),
    ],
    ids=range(13),
)
@pytest.mark.filterwarnings("error")
def test_what_changes_a_pages_meaning_is_read(html, expected):
    read = Read(write("a.html", html))
    assert (read.text, read.warnings) == (f"{expected}\n", [])


@pytest.mark.parametrize("hiding", ["hidden", 'style="color: red; display : none"', "class=aside"])
def test_hidden_text_is_left_out_with_a_warning(hiding):
    read = Read(write("a.html", f"<style>.aside {{ display: none }}</style><p>900<p {hiding}>700"))
    assert (read.text, read.warnings) == ("900\n", ["a.html has hidden text, which is left out."])


def test_a_diagram_keeps_its_words():
    read = Read(write("a.html", "<svg><text>Port</text><text>Pier</text></svg>"))
    assert read.text == "[diagram: Port, Pier]\n"
    assert "diagrams" in read.warnings[0]


@pytest.mark.parametrize("html", ["<script>draw()</script>", "<div>" * 3000 + "Deep"], ids=["script", "deep"])
def test_a_page_that_cannot_be_converted_goes_as_source_with_a_warning(html):
    read = Read(write("a.html", html))
    assert read.text == html
    assert "its source" in read.warnings[0]


@pytest.mark.parametrize("encoding", ["cp1257", "utf-8", "utf-16"])
def test_a_declared_code_page_counts_unless_the_page_was_saved_again_as_unicode(encoding):
    read = Read(write("a.html", '<meta charset="windows-1257"><p>Rīga'.encode(encoding)))
    assert (read.text, read.warnings) == ("Rīga\n", [])
