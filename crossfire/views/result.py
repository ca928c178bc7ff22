"""The result, rendered for a terminal."""

from markdown_it import MarkdownIt
from rich.console import Console
from rich.markdown import Markdown
from rich.text import Text

from crossfire.views.words import harmless


def render_result(text: str, console: Console, *, is_code: bool = False) -> None:
    text = harmless(text)
    if is_code:  # Markdown would eat its stars and underscores, and padding would spoil it for copying
        console.print(Text(text), soft_wrap=True)
        return
    markdown = Markdown("", hyperlinks=False)
    # Rich's own parser drops anything that looks like HTML, and joins the lines of a poem.
    markdown.parsed = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).parse(text)
    for block in markdown.parsed:
        for token in block.children or ():
            token.content = harmless(token.content)  # an entity such as &#x202e; has only now become a character
            if token.type == "softbreak":
                token.type = "hardbreak"
    console.print(markdown)
