"""What is written to an .html file as it is, and what is rendered."""

from types import SimpleNamespace

import pytest

from crossfire.domain.results import Result
from crossfire.domain.spec import Document
from crossfire.service.output import rendered

SCRIPT = "<script>go()</script>"
PAGE = f"<!-- Tides -->\n<!DOCTYPE html>\n<html><body>{SCRIPT}</body></html>\n<!-- End -->"
PART = f"<nav>{SCRIPT}</nav>"
MARKDOWN = f"<!-- draft -->\n\n# Forms\n\nNever print `{SCRIPT}`."


def written(text, mode="write", file=None, **fields):
    subject = [Document(name=file[0], source=None if file[0] == "stdin" else file[0], text=file[1])] if file else []
    options = {"mode": "edit" if file else mode, "instruction": "Do it.", "subject": subject}
    spec = SimpleNamespace(format="refine", title="Tides", options=options)
    state = SimpleNamespace(spec=spec, best=Result(text=text, origin="", **fields))
    return rendered(".HTML", state, None, lambda warning: None).decode()


@pytest.mark.parametrize(
    ("text", "run"),
    [
        (PAGE, {"is_html_wanted": True}),
        (PAGE, {"mode": "code"}),
        (PAGE, {"file": ("a.html", PAGE)}),
        (PAGE, {"file": ("stdin", PAGE)}),
        (PART, {"file": ("a.html", "<nav>Old</nav>")}),
    ],
)
def test_html_that_was_asked_for_stays(text, run):
    assert written(text, **run) == f"{text}\n"


@pytest.mark.parametrize(
    ("text", "run"),
    [
        (PAGE, {}),
        (PAGE, {"file": ("a.md", PAGE)}),
        (PART, {"is_html_wanted": True}),
        (MARKDOWN, {"is_html_wanted": True}),
        (MARKDOWN, {"file": ("a.md", MARKDOWN)}),
        (MARKDOWN, {"file": ("a.html", PAGE)}),
        (f"{PAGE}\n\nOpen it in a <browser>", {"mode": "code"}),
        (f"```html path=a.html\n{PAGE}\n```", {"mode": "code"}),
        (f"--- a/a.md\n+++ b/a.md\n@@ -1 +1,2 @@\n ````\n+{SCRIPT}", {"mode": "code", "reply": "Edits."}),
    ],
)
def test_anything_else_is_shown_as_text(text, run):
    page = written(text, **run)
    assert (SCRIPT in page, "&lt;script&gt;go()" in page) == (False, True)
