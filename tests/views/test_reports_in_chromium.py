"""Opens every format's pages in Chromium, with hostile text wherever a model or a user could have put any."""

import io
import json

import pytest
from pypdf import PdfReader

from crossfire import registry
from crossfire.domain.format import format_named
from crossfire.store.journal import read_journal
from crossfire.views.base import view_of
from tests.support.browser import IN_CHROMIUM, chromium
from tests.support.server import Server
from tests.support.stage import Stage

pytestmark = IN_CHROMIUM

WITH_PAGES = [name for name in (*registry.FORMATS, *registry.INTERNAL) if name != "baseline"]
SUBJECT = "Should the ferry run at night?"
OPTIONS = {"mode": "write", "instruction": SUBJECT, "topic": SUBJECT, "question": SUBJECT}
HUNK = {"old_start": 1, "new_start": 1, "lines": ["-night = False", "+night = True"]}
OPTIONS["change"] = {"name": "the work", "files": [{"path": "the ferry.py", "hunks": [HUNK]}]}
SHORTER = {"num_rounds": 2, "num_reviewers_per_candidate": 1, "max_rounds": 2, "limit": 2}
SHORTER |= {"judge_every_n_rounds": 1, "sequence": ["opening", "closing"]}
PHONE = {"width": 340, "height": 700}
ACTIVE = "script, img, iframe, object, embed, form, link, base, body style, body meta, [onerror], [onload]"
STICKING_OUT = """() => [...document.querySelectorAll('body *')]
    .filter(found => !found.parentElement.closest('.scroll, .prose'))
    .filter(found => found.getBoundingClientRect().right > innerWidth).map(found => found.outerHTML.slice(0, 80))"""
CONTRASTS = """() => {
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(part => part / 255)
        .map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
        .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
    const behind = found => {
        const colour = getComputedStyle(found).backgroundColor;
        return colour.startsWith('rgb(') ? colour : behind(found.parentElement);
    };
    return [...document.querySelectorAll('h1, a, p, th, strong, small, code, .badge, .aside')]
        .map(found => light(getComputedStyle(found).color) / light(behind(found)));
}"""


def attack(bait):
    return (
        f"\"'></title></style></pre></svg><script>window.ran = 1; fetch('{bait}/script')</script>"
        f"<img src='{bait}/img' onerror='window.ran = 1'><link rel=stylesheet href='{bait}/css'>"
    )


def hostile(bait):
    table = f"{'| column ' * 14}|\n{'|---' * 14}|\n{'| wide ' * 14}|"
    return (
        f" {attack(bait)} {'W' * 120}\n\n# Heading\n\n![picture]({bait}/picture) [run](javascript:window.ran=1) "
        f"[page](data:text/html,x) [file](file:///x) <iframe src='{bait}/frame'></iframe>\n\n"
        f"{table}\n\n{'> ' * 15}deep\n\n<!--\n\n```\n{'x' * 200}"
    )


def poisoned(value, poison):
    """Words and the names of models get the poison; what is left is the journal's own vocabulary."""
    if isinstance(value, dict):
        return {key: poisoned(item, poison) for key, item in value.items()}
    if isinstance(value, list):
        return [poisoned(item, poison) for item in value]
    is_outside_text = isinstance(value, str) and (" " in value or "«" in value or value.endswith("/m"))
    return value + poison if is_outside_text else value


def write_pages(name, folder, bait):
    form, stage = format_named(name), Stage(folder / "events.jsonl")
    options = {key: value for key, value in (OPTIONS | SHORTER).items() if key in form.options.model_fields}
    assert stage.start(name, options, {}).exit_code == 0
    records = [json.loads(line) for line in stage.path.read_bytes().split(b"\n") if line]
    records[0]["spec"]["title"] = SUBJECT
    stage.path.write_text("".join(json.dumps(poisoned(record, hostile(bait))) + "\n" for record in records))
    state = read_journal(stage.path)[1]
    pages = {folder / file: text for file, text in view_of(state).reports(state).items() if file.endswith(".html")}
    assert pages
    for path, text in pages.items():
        path.write_text(text, "utf-8")
    return list(pages)


@pytest.fixture(scope="module")
def bait():
    with Server() as server:
        yield server


@pytest.fixture(scope="module")
def pages(tmp_path_factory, bait):
    return {name: write_pages(name, tmp_path_factory.mktemp(name), bait.url) for name in WITH_PAGES}


@pytest.fixture(scope="module")
def browser(pages):  # the runs come first: Playwright keeps this thread's event loop for itself
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, bait):
    def visit(path, **options):
        tab = browser.new_page(**options)
        tab.goto(path.as_uri())
        return tab

    bait.requests.clear()
    yield visit
    for context in browser.contexts:
        context.close()


@pytest.mark.parametrize("name", WITH_PAGES)
def test_hostile_text_stays_text_and_fits_a_phone(name, pages, visit, bait):
    for path in pages[name]:
        tab = visit(path, viewport=PHONE, bypass_csp=True)  # the escaping must hold without the policy
        tab.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")

        assert "<script>window.ran = 1;" in tab.locator("main").inner_text()
        assert tab.evaluate("window.ran") is None
        assert tab.locator(ACTIVE).count() == 0
        assert tab.locator("a:not([href^='#'], [href^='http://'])").count() == 0
        assert tab.locator("h1").count() == 1
        assert tab.evaluate("performance.getEntriesByType('resource').length") == 0
        assert bait.requests == []
        assert tab.evaluate(STICKING_OUT) == []
        assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


@pytest.mark.parametrize("name", WITH_PAGES)
def test_text_stands_out_in_light_dark_and_print(name, pages, visit):
    tab = visit(pages[name][0])
    assert max(tab.evaluate(CONTRASTS)) <= 1 / 4.5
    tab.emulate_media(color_scheme="dark")
    assert min(tab.evaluate(CONTRASTS)) >= 4.5
    tab.emulate_media(color_scheme="dark", media="print")
    assert max(tab.evaluate(CONTRASTS)) <= 1 / 4.5


def test_the_policy_alone_stops_markup_that_got_through(pages, visit, bait, tmp_path):
    path = tmp_path / "broken.html"
    path.write_text(pages["refine"][0].read_text("utf-8").replace("<main>", f"<main>{attack(bait.url)}"), "utf-8")
    assert (visit(path).evaluate("window.ran"), bait.requests) == (None, [])
    assert visit(path, bypass_csp=True).evaluate("window.ran") == 1
    assert "GET /img" in bait.requests


def test_folded_parts_are_printed(pages, visit):
    tab = visit(pages["refine"][0])
    assert "Simulated draft" not in tab.locator("main").inner_text()
    assert any("Simulated draft" in page.extract_text() for page in PdfReader(io.BytesIO(tab.pdf())).pages)
