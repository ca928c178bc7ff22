"""Markdown from a model or a user, as HTML that runs nothing and fetches nothing."""

from collections.abc import Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from crossfire.views.html.elements import Html, tag
from crossfire.views.words import harmless

LONGEST_PARSED = 200_000  # characters; a longer text is shown as written, so that a report stays quick
DEEPEST = 20  # the parser drops what is nested deeper, and takes longer on brackets the deeper it may go
_TABLE_BOX = '<div class="scroll" tabindex="0">'


def prose(text: str, *, below: int = 3) -> Html:
    """The text's headings rank below `<h{below}>`, so that they cannot pass for the report's own."""
    text = harmless(text)
    if not text.strip():
        return Html()
    parser = _parser()
    tokens = parser.parse(text) if len(text) <= LONGEST_PARSED else []
    if not tokens or any(token.level >= DEEPEST - 1 for token in tokens):
        return tag("div", text, class_="prose as-written", dir="auto")
    _demote_headings(tokens, below)
    for token in tokens:
        _disarm(token.children or ())
    tokens = [shown for token in tokens for shown in (*_fence_label(token), token)]
    rendered = harmless(parser.renderer.render(tokens, parser.options, {}))  # an entity can spell a control character
    rendered = rendered.replace("<table>", f"{_TABLE_BOX}<table>").replace("</table>", "</table></div>")
    return tag("div", Html(rendered), class_="prose", dir="auto")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return url.lower().startswith(("https://", "http://", "mailto:"))


@cache
def _parser() -> MarkdownIt:
    # A reference's definition is not rendered, and "[1]: https://…" is how models list their sources.
    return _Parser("js-default", {"html": False, "breaks": True, "maxNesting": DEEPEST}).disable(["image", "reference"])


def _demote_headings(tokens: Sequence[Token], below: int) -> None:
    headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
    ranks = sorted({token.tag for token in headings})
    for token in headings:
        token.tag = f"h{min(6, below + 1 + ranks.index(token.tag))}"


def _fence_label(token: Token) -> list[Token]:
    """A renderer drops all of a fence's info string but the language, and a file's path stands there."""
    if token.type != "fence" or not (" " in (info := token.info.strip()) or "=" in info):
        return []
    return [Token("html_block", "", 0, content=str(tag("p", info, class_="fence-label")))]


def _disarm(inline: Sequence[Token]) -> None:
    for token in inline:
        if token.type == "link_open":  # the title shows where it leads, whatever its words say
            token.attrs |= {"rel": "noopener noreferrer nofollow", "title": token.attrs["href"]}
