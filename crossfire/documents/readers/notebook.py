"""A Jupyter notebook as Markdown: its cells and their outputs, without pictures."""

import json
import re
from collections.abc import Iterator
from typing import Any

from crossfire.documents.readers import extraction
from crossfire.documents.readers.extraction import Extracted, Losses
from crossfire.text.decoding import unix_lines
from crossfire.text.fences import fence_for

_INLINE_DATA = re.compile(r"data:[\w/+.-]{1,60};base64,[A-Za-z0-9+/=]+")
_SAVED_PICTURE = re.compile(r'(?<="image/)(png|jpeg|gif)"\s*:\s*"[^"]*"')
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_OLD_TYPES = {"text": "text/plain", "html": "text/html", "latex": "text/latex"}  # of the third version of the format
_OLD_TYPES |= {kind: f"image/{kind}" for kind in ("png", "jpeg", "svg")}


def read_notebook(text: str) -> Extracted:
    losses = Losses()
    try:
        markdown = "\n\n".join(_blocks(json.loads(text, strict=False), losses))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):  # as after a merge with conflicts
        bare = _SAVED_PICTURE.sub(r'\1": "[image]"', _INLINE_DATA.sub("left-out", text))
        return Extracted(bare, ("is not a valid notebook, and was read as text, without its pictures.",))
    return Extracted(unix_lines(markdown).encode(errors="replace").decode() + "\n", losses.warnings())


def _blocks(notebook: dict[str, Any], losses: Losses) -> Iterator[str]:
    about = notebook.get("metadata", {})
    language = about.get("language_info", {}).get("name") or about.get("kernelspec", {}).get("language", "")
    cells = [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]
    for number, cell in enumerate(cells, 1):
        place = f"cell {number}"
        source = _joined(cell.get("source", cell.get("input", "")))
        if not source.strip() and not cell.get("outputs"):
            continue
        if cell.get("cell_type") == "code":
            yield f"[{place}]\n{_fenced(source, language)}"
        else:
            source, inline = _INLINE_DATA.subn("left-out", source)
            if inline or cell.get("attachments"):
                losses.add(extraction.PICTURES, place)
            yield f"[{place}]\n{source.strip()}"
        shown = (_output(output, losses, place) for output in cell.get("outputs", ()))
        outputs = "\n".join(output.rstrip() for output in shown if output.strip())
        if outputs:
            yield f"[output]\n{_fenced(_COLOUR.sub('', outputs))}"


def _output(output: dict[str, Any], losses: Losses, place: str) -> str:
    if "ename" in output:
        return "\n".join(output.get("traceback") or [f"{output['ename']}: {output.get('evalue', '')}"])
    data = output.get("data") or {kind: output[key] for key, kind in _OLD_TYPES.items() if key in output}
    plain = _joined(data.get("text/plain", ""))
    if any(kind.startswith("image/") for kind in data):
        losses.add(extraction.PICTURES, place)
        return extraction.picture("")
    if plain and not re.fullmatch(r"<[^\n]*>\s*", plain):  # `<IPython.core.display.HTML object>` says nothing
        return re.sub(r"(?m)^.*\r(?=[^\n])", "", plain)  # a progress bar overwrites its line
    written = data.get("text/markdown") or data.get("text/latex")
    if written:
        return _INLINE_DATA.sub("left-out", _joined(written))
    if "text/html" in data:
        from crossfire.documents.readers.html import to_markdown  # Beautiful Soup and lxml are heavy

        markdown = to_markdown(_joined(data["text/html"]), losses, place)
        if markdown:
            return markdown
    if "application/json" in data:
        return json.dumps(data["application/json"], ensure_ascii=False)
    if data.keys() - {"text/plain"}:
        losses.add("has interactive outputs, which are left out", place)
    return plain


def _joined(lines: str | list[str]) -> str:
    return "".join(lines)


def _fenced(text: str, language: str = "") -> str:
    fence = fence_for(text)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
