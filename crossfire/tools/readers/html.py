"""HTML as Markdown."""

import warnings
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from crossfire.tools.readers.extraction import MAX_TAGS

_UNSEEN = ("script", "style", "template", "svg", "iframe", "nav", "title")


class _Converter(MarkdownConverter):
    def convert_img(self, el: Tag, text: str, parent_tags: Any) -> str:
        """Never the address, which may be the whole picture in base64."""
        described = " ".join(str(el.get("alt") or "").split())
        return f"[image: {described}]" if described else "[image]"

    def convert_sup(self, el: Tag, text: str, parent_tags: Any) -> str:
        """Kept as a tag, or ten to the sixth would read as 106."""
        return f"<{el.name}>{text}</{el.name}>" if text.strip() else text

    convert_sub = convert_sup


def parse(html: str) -> BeautifulSoup:
    with warnings.catch_warnings(action="ignore"):  # advice to programmers, on markup that looks like XML or a path
        return BeautifulSoup(html, "html.parser")


def to_markdown(soup: BeautifulSoup) -> str:
    for table in soup.find_all("table"):
        _square_up(table, soup)
    converter = _Converter(
        heading_style="atx", bullets="-", escape_asterisks=False, escape_underscores=False, table_infer_header=True
    )
    return converter.convert_soup(soup).strip() + "\n"


def page_to_markdown(html: str) -> str | None:
    """None if the page shows no text of its own, or is too large or too deeply nested to convert."""
    if html.count("<") > MAX_TAGS:
        return None
    try:
        soup = parse(html)
        title = " ".join(soup.title.get_text().split()) if soup.title and not soup.h1 else ""
        for element in soup.find_all(_UNSEEN):
            element.extract()
        text = to_markdown(soup)
    except RecursionError:
        return None
    return (f"# {title}\n\n{text}" if title else text) if text.strip() else None


def _square_up(table: Tag, soup: BeautifulSoup) -> None:
    """Keeps each value in its column: Markdown has no cell that spans rows, and a bar would end a cell."""
    covered: dict[int, int] = {}  # by column, the last row that a cell from above reaches
    for number, row in enumerate(row for row in table.find_all("tr") if row.find_parent("table") is table):
        column = 0
        for cell in row.find_all(["td", "th"], recursive=False):
            while covered.get(column, -1) >= number:
                cell.insert_before(soup.new_tag(cell.name))
                column += 1
            for _ in range(_span(cell, "colspan")):
                covered[column] = number + _span(cell, "rowspan") - 1
                column += 1
            for text in cell.find_all(string=True):
                if "|" in text and "\\|" not in text:
                    text.replace_with(text.replace("|", "\\|"))


def _span(cell: Tag, attribute: str) -> int:
    value = str(cell.get(attribute, ""))
    return min(max(int(value[:4]), 1), 1000) if value.isdecimal() else 1
