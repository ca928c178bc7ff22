"""Reports in Markdown. Outside text cannot break their structure, and brings no HTML or image into a viewer."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from markdown_it import MarkdownIt

from crossfire.domain import events
from crossfire.domain.state import RunState
from crossfire.text.fences import fence_for
from crossfire.text.phrases import inert
from crossfire.views.html.frame import byline, caveats
from crossfire.views.html.parts import DEEPEST, LONGEST_PARSED
from crossfire.views.speeches import credit
from crossfire.views.words import harmless

_INLINE = re.compile(r"[\\`*\[\]<|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[#>+=-]|#$")
_LIST_NUMBER = re.compile(r"^(\d+)([.)](?: |$))")
_DEFINITION = re.compile(r"^([\s>*+-]*)(\[[^\]]+\]:)")
_NEXT = "\n\n# next"


def document(state: RunState, kind: str, *blocks: str | None) -> str:
    """The title and the run's state, then the blocks. Those are Markdown: outside text goes through a helper here."""
    top = [f"# {line(kind)}: {line(state.spec.title)}", byline(state)]
    for caveat in caveats(state):
        top += [f"**{caveat.label}.** {line(caveat.text)}", bullets(caveat.details)]
    return "\n\n".join(block for block in [*top, *blocks] if block) + "\n"


def line(text: str) -> str:
    """Plain words on one line, for a heading, a cell or a sentence."""
    words = " ".join(harmless(text).split())
    escaped = _INLINE.sub(r"\\\g<0>", words)
    return _LIST_NUMBER.sub(r"\1\\\2", escaped)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {line(item)}" for item in items if item.strip())


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = [[line(cell) for cell in row] for row in rows]
    if not body:
        return ""
    lines = [[line(name) for name in header], ["---"] * len(header), *body]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def fenced(text: str) -> str:
    fence = fence_for(text)
    return f"{fence}text\n{harmless(text).rstrip()}\n{fence}"


def prose(text: str, *, below: int = 3) -> str:
    """Markdown that stays Markdown, with its headings below that level. What cannot be tamed is fenced."""
    text = harmless(text).strip("\n").rstrip()
    if len(text) > LONGEST_PARSED:
        return fenced(text)
    tamed = _tamed(text, below)
    return tamed if _is_contained(tamed, below) else fenced(text)


def quote(text: str) -> str:
    """As `prose`, in a block quote, which shows where the text ends."""
    if not text.strip():
        return ""
    rows = prose(text.expandtabs(4)).split("\n")
    return "\n".join(f"> {row}".rstrip() for row in rows)


def turn(spoke: events.Spoke) -> str:
    return f"### {line(spoke.speaker)} ({line(credit(spoke))})\n\n{quote(spoke.text)}".rstrip()


@cache
def _viewer() -> MarkdownIt:
    return MarkdownIt("commonmark", {"maxNesting": DEEPEST}).enable("table")


@cache
def _outliner() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])


def _tamed(text: str, below: int) -> str:
    blocks = _outliner().parse(text)
    code: set[int] = set()  # the numbers of the rows that are code
    for block in blocks:
        if block.type in ("fence", "code_block") and block.map:
            code.update(range(*block.map))
    rows = [row if at in code else _escaped(row) for at, row in enumerate(text.split("\n"))]
    headings = [block for block in blocks if block.type == "heading_open"]
    ranks = sorted({block.tag for block in headings})
    for block in headings:
        first, end = block.map or (0, 0)
        marks = "#" * min(6, below + 1 + ranks.index(block.tag))
        if block.markup.startswith("#"):
            rows[first] = rows[first].replace(block.markup, marks, 1)
        else:  # underlined
            rows[first] = f"{marks} {rows[first]}"
            rows[end - 1] = ""
    tamed = "\n".join(rows)
    if blocks and blocks[-1].type == "fence" and _outliner().parse(tamed + _NEXT)[-1].type == "fence":
        return f"{tamed}\n{blocks[-1].markup}"  # a reply that was cut off
    return tamed


def _escaped(row: str) -> str:
    return _DEFINITION.sub(r"\1\\\2", inert(row))


def _is_contained(text: str, below: int) -> bool:
    """Asks a parser, since escaping by pattern can be fooled."""
    found: dict[str, object] = {}
    tokens = _viewer().parse(text + _NEXT, found)
    if any(token.level >= DEEPEST - 1 for token in tokens):  # the parser has not seen what lies deeper
        return False
    kinds = {token.type for block in tokens for token in (block, *(block.children or ()))}
    high = [token for token in tokens if token.type == "heading_open" and int(token.tag[1]) <= below]
    ends_well = len(high) == 1 and tokens[-1].type == "heading_close" and tokens[-1].tag == "h1"
    return ends_well and not found.get("references") and not kinds & {"html_block", "html_inline", "image"}
