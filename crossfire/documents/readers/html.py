"""HTML as Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from crossfire.documents.readers import extraction, symbols
from crossfire.documents.readers.extraction import Extracted, Losses

_UNSEEN = ("script", "style", "template", "nav", "title", "datalist")
_HIDDEN = re.compile(r"(?i)(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)")
_STYLED = {"del": "line-through", "sup": r"vertical-align\s*:\s*super", "sub": r"vertical-align\s*:\s*sub"}
_FONT = re.compile(r"(?i)font-family\s*:\s*[\"']?([\w ]+)")
_CLASS_RULE = re.compile(r"\s*(\w*)\.([\w-]+)\s*")
# Beautiful Soup warns of an XML declaration, and lxml drops what follows the end of the body.
_FRAME = re.compile(r"(?i)<\?xml[^<>]*>|</(?:body|html)\s*>")
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5}
_ROMAN |= {"iv": 4, "i": 1}
_LIST_STYLES = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_LIST_STYLES |= {"lower-roman": "i", "upper-roman": "I"}


class _Converter(MarkdownConverter):
    def convert_img(self, el: Tag, text: str, parent_tags: Any) -> str:
        """Never the address, which may be the whole picture in base64."""
        return extraction.picture(str(el.get("alt") or ""))

    def convert_sup(self, el: Tag, text: str, parent_tags: Any) -> str:
        """Kept as a tag, or ten to the sixth would read as 106."""
        return f"<{el.name}>{text}</{el.name}>" if text.strip() else text

    convert_sub = convert_sup

    def convert_li(self, el: Tag, text: str, parent_tags: Any) -> str:
        if not text.strip():
            return "\n"
        marker = f"{el.get('data-marker', '-')} "
        indented = re.sub(r"\n(?=.)", "\n" + " " * len(marker), text.strip())
        return f"{marker}{indented}\n"


def read_page(html: str) -> Extracted:
    losses = Losses()
    markdown = to_markdown(html, losses)
    if markdown:
        return Extracted(markdown, losses.warnings(), ("was read as a web page, without its markup and scripts.",))
    problem = (
        "is too large or too deeply nested to convert" if markdown is None else "shows no text without its scripts"
    )
    return Extracted(html, (f"{problem}, so models get its source.",))


def to_markdown(html: str, losses: Losses, place: str = "") -> str | None:
    """None if it is too large or too deeply nested to convert."""
    if html.count("<") > extraction.MAX_TAGS:
        return None
    try:
        soup = BeautifulSoup("<!doctype html>" + _FRAME.sub("", html), "lxml")
        title = " ".join(soup.title.get_text().split()) if soup.title and not soup.h1 else ""
        _apply_class_rules(soup)
        for element in soup.find_all(_UNSEEN):
            element.extract()
        _write_out_formulas(soup)
        _write_out_controls(soup)
        for loss in (*_apply_styles(soup), *_write_out_media(soup)):
            losses.add(loss, place)
        for numbered in soup.find_all("ol"):
            _number(numbered)
        for table in soup.find_all("table"):
            _square_up(table, soup)
        converter = _Converter(
            heading_style="atx", bullets="-", escape_asterisks=False, escape_underscores=False, table_infer_header=True
        )
        text = converter.convert_soup(soup).strip()
    except RecursionError:
        return None
    if not text:
        return ""
    return f"# {title}\n\n{text}\n" if title else f"{text}\n"


def _style_rules(soup: BeautifulSoup) -> Iterator[tuple[str, str, bool]]:
    """The selectors and the body of each rule in the page itself, and whether it lies within another, as in @media."""
    for sheet in soup.find_all("style", media=lambda media: media in (None, "all", "screen")):
        css = re.sub(r"(?s)/\*.*?(?:\*/|\Z)|<!--|-->", "", sheet.get_text())
        opened = []
        before = ""
        for piece in re.split("([{}])", css):
            if piece == "{":
                opened.append(before)
            elif piece == "}" and opened:
                yield opened.pop(), before, bool(opened)
            before = piece


def _apply_class_rules(soup: BeautifulSoup) -> None:
    """Copies the rules for a bare class into its elements: editors export struck-out text in that way."""
    rules: defaultdict[tuple[str, str], str] = defaultdict(str)
    shown = set()  # classes that some rule displays, as for the open one of several tabs
    for selectors, body, is_nested in _style_rules(soup):
        if "display" in body and not _HIDDEN.search(body):
            shown.update(re.findall(r"\.([\w-]+)", selectors))
        if is_nested:
            continue
        for selector in selectors.split(","):
            rule = _CLASS_RULE.fullmatch(selector)
            if rule:
                rules[rule[1].lower(), rule[2]] += f"{body};"
    if not rules:
        return
    for element in soup.find_all(class_=True):
        classes = element.get_attribute_list("class")
        own = str(element.get("style", ""))
        style = "".join(rules[tag, name] for name in classes for tag in ("", element.name))
        if "display" in own or shown.intersection(classes):
            style = _HIDDEN.sub("", style)
        element["style"] = style + own


def _apply_styles(soup: BeautifulSoup) -> list[str]:
    losses = []
    for element in soup.find_all(True):
        style = str(element.get("style", ""))
        is_hidden = element.has_attr("hidden") or _HIDDEN.search(style)
        if is_hidden and element.name not in ("html", "body"):  # a script shows those once it has loaded
            if element.extract().get_text().strip():
                losses.append(extraction.HIDDEN_TEXT)
            continue
        if element.name == "strike":
            element.name = "del"
        losses += _translate_signs(element, style)
        if style:
            _wrap_styled_text(element, style, soup)
    return losses


def _translate_signs(element: Tag, style: str) -> list[str]:
    """Returns the losses."""
    found = _FONT.search(style)
    font = found[1] if found else str(element.get("face", ""))
    if not symbols.is_symbol_font(font):
        return []
    losses = []
    for text in element.find_all(string=True):
        signs = symbols.translate(text, font)
        text.replace_with(signs)
        if symbols.UNKNOWN in signs:
            losses.append(extraction.UNKNOWN_SIGNS)
    return losses


def _wrap_styled_text(element: Tag, style: str, soup: BeautifulSoup) -> None:
    """Text that a style strikes out, raises or lowers gets the tag that says so."""
    for tag, pattern in _STYLED.items():
        if element.name not in (tag, "s") and re.search(pattern, style):
            for text in element.find_all(string=re.compile(r"\S")):
                text.wrap(soup.new_tag(tag))


def _write_out_controls(soup: BeautifulSoup) -> None:
    for field in soup.find_all("input"):
        kind = str(field.get("type", "text")).lower()
        if kind in ("checkbox", "radio"):
            field.replace_with("☒ " if field.has_attr("checked") else "☐ ")
        elif field.get("value") and kind not in ("hidden", "password", "submit", "button", "reset"):
            field.replace_with(f"[{field['value']}]")
    for menu in soup.find_all("select"):
        chosen = menu.find_all("option", selected=True) or menu.find_all("option", limit=1)
        menu.replace_with(f"[{', '.join(option.get_text().strip() for option in chosen)}]")


def _write_out_formulas(soup: BeautifulSoup) -> None:
    for formula in soup.find_all("math"):
        source = formula.find("annotation", encoding="application/x-tex")
        tex = source.get_text() if source else formula.get("alttext")
        if tex:
            formula.replace_with(f"${tex}$")
    layouts = {"mfrac": "({})/({})", "msup": "{}^({})", "msub": "{}_({})", "msubsup": "{}_({})^({})"}
    for part in reversed(soup.find_all([*layouts, "msqrt"])):
        terms = [term.get_text().strip() for term in part.find_all(True, recursive=False)]
        if part.name == "msqrt":
            part.string = f"√({part.get_text().strip()})"
        elif len(terms) == layouts[part.name].count("{}"):
            part.string = layouts[part.name].format(*terms)


def _write_out_media(soup: BeautifulSoup) -> list[str]:
    losses = [extraction.PICTURES] if soup.img else []
    for drawing in soup.find_all("svg"):
        words = ", ".join(label.get_text().strip() for label in drawing.find_all(["text", "foreignobject"]))
        if words:  # one without words is mostly an icon
            losses.append(extraction.DIAGRAMS)
        drawing.replace_with(f"[diagram: {words}]" if words else "")
    for frame in soup.find_all(["iframe", "frame", "object", "embed", "canvas", "video", "audio"]):
        losses.append(extraction.EMBEDDED)
        if frame.name == "iframe":
            frame.extract()
    return losses


def _number(numbered: Tag) -> None:
    items = [item for item in numbered.find_all("li") if item.find_parent(["ol", "ul"]) is numbered]
    step = -1 if numbered.has_attr("reversed") else 1
    number = _integer(numbered, "start", 1 if step > 0 else len(items))
    styled = (kind for name, kind in _LIST_STYLES.items() if name in str(numbered.get("style", "")))
    kind = next(styled, str(numbered.get("type", "1")))
    for item in items:
        number = _integer(item, "value", number)
        item["data-marker"] = f"{_numeral(number, kind)}."
        number += step


def _integer(element: Tag, attribute: str, default: int) -> int:
    value = str(element.get(attribute, "")).strip()
    return int(value) if re.fullmatch(r"-?\d{1,9}", value) else default


def _numeral(number: int, kind: str) -> str:
    if kind not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return str(number)
    text = ""
    while number and kind in "aA":
        number, letter = divmod(number - 1, 26)
        text = chr(ord("a") + letter) + text
    for letters, worth in _ROMAN.items():
        times, number = divmod(number, worth)
        text += letters * times
    return text.upper() if kind.isupper() else text


def _square_up(table: Tag, soup: BeautifulSoup) -> None:
    """Keeps each value in its column: Markdown has no cell that spans rows, and a bar would end a cell."""
    covered: dict[int, int] = {}  # by column, the last row that a cell from above reaches
    own_rows = [row for row in table.find_all("tr") if row.find_parent("table") is table]
    for number, row in enumerate(own_rows):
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
    return min(max(_integer(cell, attribute, 1), 1), 1000)
