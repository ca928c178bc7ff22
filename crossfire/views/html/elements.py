"""HTML elements that escape what is put in them."""

from typing import TypeAlias

from markupsafe import Markup, escape

from crossfire.views.words import harmless

Html: TypeAlias = Markup
Content: TypeAlias = Html | str | None


def join(*content: Content) -> Html:
    return Html("".join(_escaped(piece) for piece in content if piece))


def tag(name: str, /, *content: Content, **attributes: str | float | None) -> Html:
    """`class_` and `aria_label` stand for `class` and `aria-label`. An attribute that is None is left out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{written}>{join(*content)}</{name}>")


def _escaped(text: str) -> str:
    return text if isinstance(text, Html) else escape(harmless(text))
