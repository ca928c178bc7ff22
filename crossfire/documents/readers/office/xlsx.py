"""A workbook's visible cells, as they are displayed."""

import re
from typing import NamedTuple

from lxml import etree

from crossfire.documents.readers import extraction, symbols
from crossfire.documents.readers.office.package import (
    RELATION_ID,
    SCHEMAS,
    Element,
    Package,
    has,
    is_true,
    shifted,
    verbatim,
)

S = f"{{{SCHEMAS}/spreadsheetml/2006/main}}"

_CONTROLS = "has form controls, such as tick boxes, which are left out"
_RELATED = {"comments": extraction.COMMENTS, "threadedComment": extraction.COMMENTS, "ctrlProp": _CONTROLS}
_RELATED |= {"control": _CONTROLS, "oleObject": extraction.EMBEDDED, "package": extraction.EMBEDDED}
_DRAWN = {"pic": extraction.PICTURES, "chart": "has charts, which are left out"}
_DRAWN |= dict.fromkeys(("t", "relIds"), "has text boxes or diagrams, which are left out")


class _Font(NamedTuple):
    name: str = ""
    is_struck: bool = False
    shift: str = ""

    @classmethod
    def of(cls, font: Element) -> "_Font":
        values = {setting.tag.removeprefix(S): setting.get("val", "1") for setting in font}
        shift = values.get("vertAlign", "").replace("baseline", "")
        return cls(values.get("name") or values.get("rFont", ""), is_true(values.get("strike")), shift)

    @property
    def has_meaning(self) -> bool:
        return bool(self.is_struck or self.shift or symbols.is_symbol_font(self.name))


def read_xlsx(package: Package) -> str:
    cells = _Cells(package)
    relations = package.relations(package.main)
    for entry in package.tree(package.main).iter(f"{S}sheet"):
        name = entry.get("name", "")
        _, part = relations.get(entry.get(RELATION_ID), ("", ""))
        if entry.get("state", "visible") != "visible":
            package.losses.add("has hidden sheets, which are left out", name)
        elif not part:
            package.losses.add("has sheets that could not be read", name)
        else:
            _name_hidden(package, package.tree(part), name)
            _name_extras(package, part, name)
            for cell in package.tree(part).iter(f"{S}c"):
                cells.rewrite(cell, name)
    _keep_minus_signs(package.beside("styles"))
    return package.to_markdown()


def _name_hidden(package: Package, sheet: Element, name: str) -> None:
    for place, row in enumerate(sheet.iter(f"{S}row"), 1):
        if is_true(row.get("hidden")) and has(row, "v", "is", "f"):
            package.losses.add("has hidden or filtered rows, which are left out", f"{name}!{row.get('r', place)}")
    for columns in sheet.iter(f"{S}col"):
        if is_true(columns.get("hidden")):
            span = dict.fromkeys(_letters(int(columns.get(end, 1))) for end in ("min", "max"))
            package.losses.add("has hidden columns, which are left out", f"{name}!{':'.join(span)}")


def _letters(column: int) -> str:
    """1 is A, and 27 is AA."""
    letters = ""
    while column > 0:
        column, last = divmod(column - 1, 26)
        letters = chr(ord("A") + last) + letters
    return letters


def _name_extras(package: Package, part: str, name: str) -> None:
    for kind, target in package.relations(part).values():
        if kind in _RELATED:
            package.losses.add(_RELATED[kind], name)
        elif kind == "drawing" and target:
            for tag, loss in _DRAWN.items():
                if has(package.tree(target), tag):
                    package.losses.add(loss, name)


def _keep_minus_signs(styles: Element) -> None:
    """A format may tell a negative number by its colour alone."""
    for number_format in styles.iter(f"{S}numFmt"):
        sections = number_format.get("formatCode", "").split(";")
        bare = [re.sub(r"(?i)\[(?:red|blue|green|magenta|color ?\d+)\]|_.", "", section) for section in sections]
        if len(bare) > 1 and bare[0] and bare[0] == bare[1]:
            number_format.set("formatCode", ";".join([sections[0], f"-{bare[1]}", *sections[2:]]))


class _Cells:
    def __init__(self, package: Package) -> None:
        self._package = package
        styles = package.beside("styles")
        fonts = {str(number): _Font.of(font) for number, font in enumerate(styles.iterfind(f"{S}fonts/{S}font"))}
        formats = enumerate(styles.iterfind(f"{S}cellXfs/{S}xf"))
        self._fonts = {str(number): fonts.get(style.get("fontId"), _Font()) for number, style in formats}
        self._strings = {str(number): item for number, item in enumerate(package.beside("sharedStrings"))}
        self._texts: dict[tuple[Element, _Font], str | None] = {}

    def rewrite(self, cell: Element, sheet: str) -> None:
        if not len(cell):
            return
        losses = self._package.losses
        place = f"{sheet}!{cell.get('r', '')}"
        font = self._fonts.get(cell.get("s", "0"), _Font())
        kind = cell.get("t")
        value = cell.findtext(f"{S}v")
        formula = cell.findtext(f"{S}f")
        item = self._strings.get((value or "").strip()) if kind == "s" else cell.find(f"{S}is")
        if kind == "s" and value and item is None:
            losses.add("has cells whose text is missing from the file", place)
        elif cell.get("vm") and kind == "e":  # the error is for programs that know no pictures in cells
            losses.add(extraction.PICTURES, sheet)
            _write(cell, verbatim("[image]"))
        elif item is not None:
            if (item, font) not in self._texts:
                self._texts[item, font] = self._marked_up(item, font, place)
            text = self._texts[item, font]
            if text:
                _write(cell, text)
        elif formula is not None and (value is None or (not value and kind != "str")):
            losses.add("has formulas with no stored result; saving it in a spreadsheet program adds them", place)
            _write(cell, verbatim(f"={formula or '…'}"))
        elif value and kind == "str" and font.has_meaning:
            _write(cell, self._in_font(value, font, place))
        elif value and font.is_struck:
            losses.add("has struck-out numbers, which are read like any other", place)

    def _marked_up(self, item: Element, font: _Font, place: str) -> str | None:
        """None if anydoc reads it rightly."""
        runs = [(item.findtext(f"{S}t", ""), font)]
        for run in item.iterfind(f"{S}r"):
            own = run.find(f"{S}rPr")
            runs.append((run.findtext(f"{S}t", ""), font if own is None else _Font.of(own)))
        marked = "".join(self._in_font(text, font, place) for text, font in runs)
        marked = re.sub("(?:_x000D_|\r)?\n|_x000[AD]_", verbatim("<br>"), marked.strip())
        return None if marked == "".join(text for text, _ in runs).strip() else marked

    def _in_font(self, text: str, font: _Font, place: str) -> str:
        text = self._package.signs(text, font.name, place)
        if font.shift:
            text = shifted(text, is_raised=font.shift == "superscript")
        if font.is_struck and text.strip():
            text = text.replace(text.strip(), verbatim("~~") + text.strip() + verbatim("~~"), 1)
        return text


def _write(cell: Element, text: str) -> None:
    cell[:] = []
    cell.set("t", "inlineStr")
    etree.SubElement(etree.SubElement(cell, f"{S}is"), f"{S}t").text = text
