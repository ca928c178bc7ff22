"""Sections, tables, turns and the other small parts of a page."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from crossfire.domain import events
from crossfire.views.html.elements import Content, Html, join, tag
from crossfire.views.html.model_text import prose
from crossfire.views.words import short_model

Tone = Literal["", "good", "warning", "bad"]
COLOURS = 6  # as many as the style sheet has


@dataclass(frozen=True)
class Section:
    title: str
    body: Html


def section(title: str, *content: Content) -> Section:
    return Section(title, join(*content))


def answer(title: str, *content: Content) -> Section:
    """The section that a page opens with."""
    return Section(title, tag("div", *content, class_="answer"))


def heading(*content: Content) -> Html:
    """Within a section."""
    return tag("h3", *content)


def paragraph(*content: Content) -> Html:
    return tag("p", *content) if any(content) else Html()


def note(*content: Content, tone: Tone = "") -> Html:
    """An aside in small type or, with a tone, a coloured box."""
    return tag("p", *content, class_=f"callout {tone}" if tone else "note") if any(content) else Html()


def badge(text: str, tone: Tone = "") -> Html:
    return tag("span", text, class_=f"badge {tone}".strip())


def code(text: str) -> Html:
    return tag("pre", tag("code", text)) if text else Html()


def bullets(items: Iterable[Content], *, numbered: bool = False) -> Html:
    listed = [tag("li", item) for item in items if item]
    return tag("ol" if numbered else "ul", *listed) if listed else Html()


def facts(values: Mapping[str, Content]) -> Html:
    pairs = [join(tag("dt", name), tag("dd", value)) for name, value in values.items() if value]
    return tag("dl", *pairs) if pairs else Html()


def table(header: Sequence[str], rows: Iterable[Sequence[Content]], *, figures_from: int | None = None) -> Html:
    """The columns from `figures_from` on are aligned to the right."""

    def row(kind: str, cells: Sequence[Content]) -> Html:
        first = len(cells) if figures_from is None else figures_from
        return tag("tr", *(tag(kind, cell, class_="figure" if at >= first else None) for at, cell in enumerate(cells)))

    body = [row("td", cells) for cells in rows]
    if not body:
        return Html()
    return tag("div", tag("table", tag("thead", row("th", header)), tag("tbody", *body)), class_="scroll", tabindex=0)


def folded(summary: Content, *content: Content, unfolded: bool = False) -> Html:
    """A part that opens on a click, and is always open in print."""
    if not any(content):
        return Html()
    return tag("details", tag("summary", summary), tag("div", *content), open="" if unfolded else None)


def card(title: Content, *content: Content, aside: Content = None, side: int | None = None) -> Html:
    """`side` picks its colour: that of the series at the same place in a chart."""
    head = tag("header", tag("strong", title), aside and tag("span", aside, class_="aside"))
    return tag("article", head, *content, class_="card" if side is None else f"card side c{side % COLOURS}")


def turn(spoke: events.Spoke, *after: Content, side: int | None = None) -> Html:
    """`after` is what a format knows beyond the words."""
    spare = spoke.replaced and join(" ", badge(f"in place of {short_model(spoke.replaced)}", "warning"))
    return card(spoke.speaker, prose(spoke.text), *after, aside=join(short_model(spoke.model), spare), side=side)
