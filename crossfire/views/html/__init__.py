"""The pieces that reports are made of. A plain `str` is always escaped; only `Html` is markup.

    from crossfire.views import html
    from crossfire.views.html import markdown as md

    page = html.page(
        state,
        "Report",
        html.answer("Answer", html.prose(text) if text else html.note("There is no answer yet.")),
        html.section("Scores", html.table(["Seat", "Score"], [["Red", "7.5"]], figures_from=1)),
        html.section("Transcript", html.heading("Round 1"), *map(html.turn, spoken)),
    )
    transcript = md.document(state, "Transcript", "## Round 1", *map(md.turn, spoken), f"Winner: {md.line(name)}")

`page` adds the title, the run's state, its troubles, the commands that steered it, the timeline of calls and the cost
by model. Wherever content is taken, None and "" are left out; so is a section, list or table with nothing in it.
"""

from crossfire.views.html.chart import line_chart
from crossfire.views.html.frame import page
from crossfire.views.html.parts import (
    Html,
    Section,
    answer,
    badge,
    bullets,
    card,
    code,
    facts,
    folded,
    heading,
    join,
    note,
    paragraph,
    prose,
    section,
    table,
    tag,
    turn,
)

__all__ = [
    "Html",
    "Section",
    "answer",
    "badge",
    "bullets",
    "card",
    "code",
    "facts",
    "folded",
    "heading",
    "join",
    "line_chart",
    "note",
    "page",
    "paragraph",
    "prose",
    "section",
    "table",
    "tag",
    "turn",
]
