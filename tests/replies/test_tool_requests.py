import json

import pytest

from crossfire.domain.evidence import Found, Lookup, most_used
from crossfire.domain.spec import Document
from crossfire.edits.review_diffs import diff_in_functions
from crossfire.engine.tools.files import Browser
from crossfire.engine.tools.parsing import read_requests
from crossfire.replies.control_lines import read_draft

READ = '{"crossfire_look": [{"read": "a.py", "lines": "3-9"}]}'
WORK = "The ferry sails at nine, and the market opens an hour later. " * 12
TIDES = "OFFSET = 3\n\n\ndef height(hour):\n    a = 1\n    b = 2\n    c = 3\n    d = 4\n    return hour - OFFSET\n"
FILES = {
    "port/tides.py": TIDES,
    "port/long.py": "".join(f"value_{n} = {n}\n" for n in range(1, 3001)),
    "web/app.min.js": "x;" * 50_000 + "needle()" + "a" * 50_000 + "!",
    "tests/test_tides.py": "from port.tides import height\n",
}
BROWSER = Browser(
    [Document(name=name, text=text) for name, text in FILES.items()], lambda: ["port/__init__.py"], "/home/ann/p"
)


def ask(kind, target, within="", tokens=2000):
    return BROWSER.answer([Lookup(kind=kind, target=target, within=within)], tokens)[0]


@pytest.mark.parametrize(
    "reply",
    [
        READ,
        f"I need to see the file.\n{READ}",
        f"```json\n{READ}\n```",
        f"{READ}\n\nThen I will answer.",
        json.dumps(json.loads(READ), indent=2),
        "{'crossfire_look': [{'read': 'a.py', 'lines': [3, 9]},]}",
        '{"crossfire_look": {"read_file": "a.py", "lines": "3-9", "grep": null}}',
        '{"findings": [], "verdict": "clean", "crossfire_look": [{"read": "a.py", "lines": "3-9"}]}',
    ],
)
def test_a_request_is_read_leniently(reply):
    asked = read_requests(reply, ())
    assert [request.lookup for request in asked.requests] == [Lookup(kind="read", target="a.py", within="3-9")]
    assert asked.stands_alone


@pytest.mark.parametrize(
    "reply",
    [
        f"{WORK}\n\n{READ}\n\n{WORK}",
        f"{WORK}\n\nA request looks like this:\n{READ}",
        f"```python path=a.py\nASK = '{READ}'\n```",
        '{"findings": [], "verdict": "clean", "crossfire_look": null}',
        '{"findings": [], "verdict": "clean", "crossfire_look": []}',
    ],
)
def test_work_that_asks_nothing_is_left_as_it_is(reply):
    assert read_requests(reply, ()) == (reply, (), False)


def test_an_idle_line_is_no_part_of_the_work():
    assert read_requests(f'{WORK}\n{{"crossfire_look": null}}', ()) == (WORK.strip(), (), False)
    assert read_draft(f"{READ}\n{WORK}") == WORK.strip()


@pytest.mark.parametrize(
    "value",
    [
        "[]",
        '[{"delete": "a.py"}]',
        '["a.py"]',
        '[{"grep": ""}]',
        '[{"read": 7}]',
        "[{",
        '[{"write": "a.py"}]',
        '[{"run": ["rm", "a.py"]}]',
        '[{"write": "a.py", "content": "print("hi")"}]',
        '[{"write": "a.py", "content": "def half(',
    ],
)
def test_a_bad_request_is_answered_with_its_problem(value):
    (request,) = read_requests(f'{{"crossfire_look": {value}}}', ()).requests
    assert request.problem


def test_code_in_a_request_arrives_as_it_was_written():
    code = 'DOC = """\n```json\n{"crossfire_look": [], "A": "b",}\n```\n"""  # ü\\n\n\t// }\n'
    written = [{"write": "a.py", "content": code}, {"edit": "a.py", "old": code, "new": ""}, {"run": code}]
    asked = read_requests(f"I will try it.\n{json.dumps({'crossfire_look': written})}", ())
    assert [request.arguments for request in asked.requests] == [
        {"path": "a.py", "content": code},
        {"path": "a.py", "old": code, "new": ""},
        {"command": code},
    ]


def test_a_line_for_each_call_loses_none():
    lines = [json.dumps({"crossfire_look": [one]}) for one in ({"write": "a.py", "content": WORK}, {"run": "make"})]
    asked = read_requests("\n".join(lines), ())
    assert ([request.name for request in asked.requests], asked.stands_alone) == (["write", "run"], True)
    assert not any(request.problem for request in asked.requests)


def test_too_many_requests_are_refused_in_words():
    asked = read_requests(json.dumps({"crossfire_look": [{"read": f"{n}.py"} for n in range(40)]}), ())
    assert [bool(request.problem) for request in asked.requests] == [False] * 16 + [True]


@pytest.mark.parametrize(
    ("path", "lines", "first", "last"),
    [
        ("port/long.py", "120-122", 120, 122),
        ("./port\\long.py", "122-120", 120, 122),
        ("/home/ann/p/port/long.py", "120-122", 120, 122),
        ("long.py:120-122", "", 120, 122),
        ("port/long.py", "2999-", 2999, 3000),
        ("port/long.py", "2990-9999", 2990, 3000),
        ("port/long.py", "100", 80, 140),
    ],
)
def test_a_read_gives_those_lines_word_for_word(path, lines, first, last):
    found = ask("read", path, lines)
    assert found.text == "\n".join(f"value_{n} = {n}" for n in range(first, last + 1))
    assert (found.name, found.lines, found.is_whole) == ("port/long.py", (first, last, 3000), False)


def test_a_long_read_says_how_to_go_on_and_short_ones_leave_it_their_room():
    lookups = [Lookup(kind="read", target=name) for name in ("port/long.py", "port/tides.py")]
    long, short = BROWSER.answer(lookups, 2000)
    assert short.is_whole
    assert 1700 < long.tokens + short.tokens < 2100
    assert long.text.endswith(f'read lines "{long.lines[1] + 1}-3000".]')
    assert not ask("read", "web/app.min.js").is_whole


@pytest.mark.parametrize(
    ("kind", "target", "within", "words"),
    [
        ("read", "port/tide.py", "", "The nearest: port/tides.py"),
        ("read", "../port/tides.py", "", "There is no ../port/tides.py"),
        ("read", "port/tides.py", "50-60", "only 9 lines"),
        ("read", "port/__init__.py", "", "no text to show"),
        ("list", "harbour", "", "At the top: port/, tests/, web/"),
        ("grep", "berth", "", "No line of 4 files matches"),
        ("grep", "height", "*.go", "There is no *.go"),
        ("grep", "(a+)+$", "*.js", "No line of 1 file matches"),
        ("grep", "((a{999}){999}){999}", "", "No line"),
        ("grep", "x", "*a" * 200 + "b", "There is no"),
    ],
)
def test_a_request_that_finds_nothing_gets_a_hint(kind, target, within, words):
    found = ask(kind, target, within)
    assert found.is_hint
    assert words in found.text


@pytest.mark.parametrize("pattern", ["def height(", r"^def \w+\(", "DEF HEIGHT(", r"def berth\|def height"])
@pytest.mark.parametrize("glob", ["", "port", "*.py", "**/*.{py,js}", "port/**/*.py", "tides.py"])
def test_a_grep_takes_text_or_a_regular_expression(pattern, glob):
    assert "port/tides.py:4: def height(hour):\nport/tides.py-5-     a = 1" in ask("grep", pattern, glob).text


def test_one_file_with_many_matches_hides_no_other():
    text = ask("grep", "= 3").text
    assert "port/tides.py:1: OFFSET = 3" in text
    assert "There are more" in text
    assert "x;needle()aa" in ask("grep", "needle").text


def test_a_listing_names_files_with_no_text_too():
    assert ask("list", "port/").text == "port/__init__.py\nport/long.py (3,000 lines)\nport/tides.py (9 lines)"
    assert ask("read", ".").text == "port/ (3 files)\ntests/ (1 file)\nweb/ (1 file)"


def test_the_least_used_evidence_is_dropped_and_a_wider_read_takes_a_narrower_one_in():
    def read(name, first, last):
        lookup = Lookup(kind="read", target=name, within=f"{first}-{last}")
        return f"{name}{last}", Found(lookup=lookup, text="", tokens=last, name=name, lines=(first, last, 99))

    uses = [read("a", 1, 5), read("b", 1, 10), read("a", 1, 10), read("c", 1, 10), read("d", 1, 10), read("a", 2, 3)]
    assert [(place, key) for place, key, _ in most_used(uses, 20)] == [(0, "a10"), (4, "d10")]


def test_a_diff_reaches_as_far_as_its_function():
    tail = "\n\ndef other():\n" + "    pass\n" * 9
    diff = diff_in_functions("a.py", TIDES + tail, TIDES.replace("- OFFSET", "+ OFFSET") + tail)
    assert diff.startswith("--- a.py\n+++ a.py\n@@ -4,9 +4,9 @@\n def height(hour):\n")
    assert "\n-    return hour - OFFSET\n+    return hour + OFFSET\n" in diff
    assert "pass" not in diff
    assert diff_in_functions("a.txt", None, "x\n") == "--- /dev/null\n+++ a.txt\n@@ -0,0 +1,1 @@\n+x"
    assert diff_in_functions("a.txt", "x\n", None) == "--- a.txt\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-x"
