"""The page around a format's sections: one file, which runs nothing and fetches nothing."""

from importlib.resources import files

from crossfire.domain import events
from crossfire.domain.state import RunState
from crossfire.text.phrases import one_line
from crossfire.views.html.calls import cost_by_model, timeline
from crossfire.views.html.elements import Html, join, tag
from crossfire.views.html.parts import Section, bullets, paragraph, section
from crossfire.views.html.standing import Caveat, byline, caveats

POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_HEAD = f"""
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
"""


def page(state: RunState, kind: str, *sections: Section | None, calls: bool = True) -> str:
    """`kind` says what the page is, such as "Debate transcript". `calls=False` ends it after the given sections."""
    shown = [part for part in (*sections, *(_record(state) if calls else ())) if part and part.body]
    title = one_line(state.spec.title) or kind
    links = [tag("a", part.title, href=f"#s{place}") for place, part in enumerate(shown)]
    header = tag(
        "header",
        tag("p", f"Crossfire · {kind}", class_="kind"),
        tag("h1", title, dir="auto"),
        tag("p", byline(state), class_="note"),
        tag("nav", *links, aria_label="Sections") if len(links) > 2 else None,
        *map(_banner, caveats(state)),
    )
    parts = [tag("section", tag("h2", part.title), part.body, id=f"s{place}") for place, part in enumerate(shown)]
    style = Html(files(__package__).joinpath("style.css").read_text(encoding="utf-8"))
    head = tag("head", Html(_HEAD), tag("title", f"{title} · {kind}"), tag("style", style))
    return f"<!doctype html>\n{tag('html', head, tag('body', header, tag('main', *parts)), lang='en')}\n"


def _banner(caveat: Caveat) -> Html:
    text = join(paragraph(tag("strong", f"{caveat.label}."), " ", caveat.text), bullets(caveat.details))
    return tag("div", text, class_=f"callout {caveat.tone}", role="note")


def _record(state: RunState) -> list[Section]:
    commands = [tag("code", event.command.line) for event in state.every(events.CommandReceived)]
    return [
        section("Steering", bullets(commands, numbered=True)),
        section("Timeline", timeline(state)),
        section("Cost", cost_by_model(state)),
    ]
