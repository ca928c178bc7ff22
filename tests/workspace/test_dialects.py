"""A change is applied as its author meant it, or goes back to its author with the reason."""

import difflib
import random

import pytest

from crossfire.workspace.frozen import FileStore
from tests.support.projects import Project

CART = "function total(items) {\n  let sum = 0;\n  for (const item of items) {\n"
CART += "    sum += item.price;\n  }\n  return sum;\n}\n"
NET = CART.replace("price", "net")
OLD, NEW = "    sum += item.price;\n", "    sum += item.net;\n"
GROUP = f"<<<<<<< SEARCH\n{OLD}=======\n{NEW}>>>>>>> REPLACE\n"
HUNK = f"@@ -3,3 +3,3 @@\n   for (const item of items) {{\n-{OLD}+{NEW}   }}\n"
DIFF = f"--- a/shop/cart.js\n+++ b/shop/cart.js\n{HUNK}"
ENVELOPE = f"*** Begin Patch\n*** Update File: shop/cart.js\n@@\n-{OLD}+{NEW}*** End Patch\n"
STEPS = [f"def step_{n}(rows):\n    kept = rows[{n}:]\n    return sum(kept) + {n}\n" for n in range(6)]
LEDGER = "\n\n".join(STEPS)
README = "# Tool\n\n## Install\n```\nmake\n```\n\n## Licence\nMIT\n"
FILES = {"shop/cart.js": CART, "ledger.py": LEDGER, "README.md": README, "shop/__init__.py": ""}


def fenced(info, body, fence="```"):
    return f"{fence}{info}\n{body}{fence}\n"


def cart(body):
    return fenced("js path=shop/cart.js", body)


def tried(project, reply):
    """The trial, and the text of each file that it changes."""
    trial, store = project.try_out(reply), FileStore(project.run_dir)
    tree = store.tree(trial.tree) if trial.tree else {}
    return trial, {path: stored and store.get(stored).decode() for path, stored in tree.items()}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("dialects"), FILES, apply=True)


@pytest.mark.parametrize(
    "reply",
    [
        cart(GROUP),
        cart(f"// cart.js\n{GROUP}"),
        cart(DIFF),
        cart(HUNK.replace("-3,3 +3,3", "-40,9 +41,2")),
        fenced("diff path=shop/cart.js edit", HUNK),
        fenced("diff path=shop/cart.js", f"-{OLD}+{NEW}"),
        fenced("diff", f"diff --git a/shop/cart.js b/shop/cart.js\nindex 1..2 100644\n{DIFF}"),
        "shop/cart.js\n" + fenced("js", GROUP),
        "In `shop/cart.js`, change this:\n\n" + fenced("js", GROUP),
        "### File: **`shop/cart.js`**\n" + fenced("javascript", NET),
        fenced("js:shop/cart.js", NET),
        fenced('js title="shop/cart.js"', GROUP),
        fenced("js", f"// shop/cart.js\n{NET}"),
        fenced("", f"shop/cart.js\n{GROUP}"),
        cart(NET) + "In short:\n" + fenced("diff", DIFF),
        cart(NET) + "ledger.py\n" + fenced("python", STEPS[1]),
    ],
)
def test_where_the_meaning_is_sure_it_is_applied(project, reply):
    trial, files = tried(project, reply)
    assert (trial.unapplied, files) == ((), {"shop/cart.js": NET})


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (cart(ENVELOPE), "is a line of a"),
        (cart(f"*** cart.js\n--- cart.js\n***************\n*** 4 ****\n! {OLD}--- 4 ----\n! {NEW}"), "of a diff"),
        (cart(f"4c4\n< {OLD}---\n> {NEW}"), "of a diff"),
        (cart(CART.replace(OLD, f"-{OLD}+{NEW}")), "of a diff"),
        (cart(CART.replace(OLD, f"<<<<<<< HEAD\n{OLD}=======\n{NEW}>>>>>>> mine\n")), "marker"),
        (cart(CART.replace(OLD, GROUP)), "marker"),
        (cart(f"\u2554\u2550 SEARCH \u2550\u2557\n{OLD}\u2560\u2550\u2563\n{NEW}"), "marker"),
        (cart(f"<old>\n{CART}</old>\n<new>\n{NET}</new>\n"), "part of an edit"),
        (cart("<edit><old_string>price</old_string><new_string>net</new_string></edit>\n"), "part of an edit"),
        (cart('{"old_str": "price", "new_str": "net"}\n'), "part of an edit"),
        (cart(f"// Before:\n{CART}// After:\n{NET}"), "part of an edit"),
        (cart(f"FIND:\n{OLD}REPLACE WITH:\n{NEW}"), "part of an edit"),
        (cart("".join(f"{n:3} | {line}\n" for n, line in enumerate(NET.splitlines(), 1))), "numbered listing"),
        (cart("sed -i s/price/net/ shop/cart.js\n"), "an instruction"),
        (cart(NEW), "starts in the middle"),
        (cart(""), "lacks total"),
        (cart("function total(items) { /* unchanged */ }\nfunction tax() {}\n"), "stands for lines"),
        (cart(DIFF.replace("price", "cost")), "the file has:\n  for (const"),
        (cart(DIFF.replace("shop/cart.js", "ledger.py")), "another file"),
        (fenced("js path=shop/cart.js append", "tax();\n"), "is marked edit or delete"),
        (fenced("js path=shop/cart.js lines=1-7", NET), "is marked edit or delete"),
        (fenced("js path=shop/cart.js delete", OLD), "To remove lines"),
        (fenced("js path=shop/cart.js:3-5", NET), "there is shop/cart.js"),
        (fenced("js path=cart.js", NET), "there is shop/cart.js"),
        (fenced("js path=cart.js edit", GROUP), "there is shop/cart.js"),
        (fenced("js path=b/shop/cart.js", NET), "there is shop/cart.js"),
        (fenced("py path=ledger.py", STEPS[0].replace("+", "-")), "lacks step_1 (line 6); step_2"),
        (fenced("py path=ledger.py", LEDGER.replace("kept = rows[3:]\n    return sum(kept) + 3", "...")), "stands for"),
        (fenced("md path=README.md", README.replace("```\n\n## Licence\nMIT\n", "")), "unclear where"),
        (fenced("py path=b.py", "b = 1\n") + fenced("js", GROUP), "names no file"),
        (fenced("py path=b.py", "b = 1\n") + fenced("", ENVELOPE), "names no file"),
        (fenced("py path=b.py", "b = 1\n") + f"shop/cart.js\n{GROUP}", "in no block"),
        (fenced("py path=b.py", "b = 1\n") + f"And then: {cart(NET)}", "in no block"),
        (fenced("py path=../b.py", "b = 1\n") + cart(NET), "only some of the changes"),
        (fenced("py path=b.py", "b = 1\n") + "And here is shop/cart.js now:\n" + fenced("js", NET), "seems to be for"),
        (fenced("py path=b.py", "b = 1\n") + fenced("markdown", cart(NET), "````"), "names no file"),
        (cart(GROUP.replace("<", "&lt;").replace(">", "&gt;")), "marker"),
        (cart(NET.replace("\n", "\\n") + "\n"), "in place of line ends"),
        ("It is fine as it is.", "no file was given"),
    ],
)
def test_anything_else_goes_back_with_the_reason(project, reply, reason):
    assert reason in "\n".join(tried(project, reply)[0].unapplied)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("fix.patch", DIFF),
        ("tests/fixtures/reply.txt", GROUP),
        ("tests/data/change.txt", DIFF),
        ("docs/edits.md", f"# Edits\n\n```\n{GROUP}```\n\nNever write:\n\n    # ... rest of the file unchanged\n"),
        ("README.md", f"{README}\n```diff\n{DIFF}```\n\n```\n{GROUP}// ... existing code ...\n```\n"),
        ("test_edit.py", f'REPLY = """\n{GROUP}{DIFF}# ... existing code ...\n"""\n'),
        ("run.sh", f"patch -p1 <<'EOF'\n{DIFF}EOF\n"),
        ("ledger.py", f"{LEDGER}\n\nclass Store:\n    def get(self):\n        ...\n\n    def put(self): ...\n"),
        (
            "ledger.py",
            LEDGER.replace("    kept = rows[2:]\n", "    # The rows stay unchanged.\n    kept = rows[2:9]\n"),
        ),
        ("shop/cart.js", "function total(items) {\n  return add(...items);\n}\n"),
        ("a.yaml", "---\nold:\n  - 1\nnew:\n  - 2\n...\n"),
        ("a.xml", "<change>\n<old>1</old>\n<new>2</new>\n</change>\n"),
        ("ports.tsv", "1\tOslo\n2\tBergen\n3\tBod\u00f8\n"),
        ("__init__.py", "x = 1\n"),
    ],
)
def test_a_file_that_rightly_holds_such_text_is_written(project, path, text):
    trial, files = tried(project, fenced(f"path={path}", text, "````"))
    assert (trial.unapplied, files) == ((), {path: text})


@pytest.mark.parametrize(
    ("task", "reply"),
    [
        ("Mend it.", fenced("path=ledger.py delete", "") + fenced("path=ledger.py", STEPS[0])),
        ("Mend it.", fenced("path=ledger.py", STEPS[0]) + fenced("path=more.py", "\n".join(STEPS[1:]))),
        ("Mend it.", fenced("js path=cart.js new", NET)),
        ("Mend it.", fenced("js path=cart.js", NET) + fenced("path=shop/cart.js delete", "")),
    ],
)
def test_what_is_questioned_can_be_meant(tmp_path, task, reply):
    trial = Project(tmp_path, FILES, task).try_out(reply)
    assert (trial.unapplied, bool(trial.files)) == ((), True)


@pytest.mark.parametrize(
    ("task", "old", "new"),
    [
        ("Keep only the first step.", LEDGER, STEPS[0]),
        ("Rewrite step_0 to use reduce.", LEDGER, STEPS[0]),
        ("Make step_0 call step_1.", "".join(STEPS[:2]), STEPS[0]),
        ("Raise the port.", "HOST = 'a'\nPORT = 1\nDEBUG = False\n", "PORT = 2\n"),
    ],
)
def test_a_part_with_no_placeholder_is_not_the_file(tmp_path, task, old, new):
    assert "it lacks" in Project(tmp_path, {"a.py": old}, task).try_out(fenced("path=a.py", new)).unapplied[0]


def test_one_diff_makes_changes_and_deletes_files(project):
    gone = "".join(f"-{line}\n" for line in LEDGER.splitlines())
    made = "--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1 @@\n+a\n\\ No newline at end of file\n"
    trial, files = tried(
        project, fenced("diff", f"{DIFF}{made}--- a/ledger.py\n+++ /dev/null\n@@ -1,28 +0,0 @@\n{gone}")
    )
    assert (trial.unapplied, files) == ((), {"shop/cart.js": NET, "a.txt": "a", "ledger.py": None})


PLACEHOLDERS = [
    *("# ... rest of the file unchanged ...", "// ... existing code ...", "/* same as before */", "...", "\u2026"),
    *("<!-- other sections remain the same -->", "-- (remaining functions omitted)", "# [...]", "# unchanged"),
    *("# ... (otras funciones)", "# \u5176\u4f59\u4ee3\u7801\u4e0d\u53d8", "[Rest of the code here]", "{/* ... */}"),
]


def as_group(chance, before, after, at):
    first, last = max(0, at - chance.randrange(3)), at + chance.randrange(1, 3)
    old, new = ("".join(lines[first:last]) for lines in (before, after))
    if chance.random() < 0.3:
        old, new = ("".join(f"  {line}" for line in side.splitlines(True)) for side in (old, new))
    if chance.random() < 0.3:
        old, new = (side.replace("'", "\u2019").replace(" = ", "\u00a0= ") for side in (old, new))
    opener, closer = chance.choice([("<<<<<<< SEARCH", ">>>>>>> REPLACE"), ("------- SEARCH", "+++++++ REPLACE")])
    return f"{opener}\n{old}=======\n{new}{closer}\n".splitlines(True)


def mangled(chance, before, after, at):
    """A change in some dialect, with a slip in its form. No slip changes what its author meant."""
    kind = chance.choice(["group", "group", "diff", "context", "whole", "lazy", "numbered", "tags"])
    if kind == "group":
        lines = as_group(chance, before, after, at)
    elif kind in ("diff", "context"):
        write = difflib.unified_diff if kind == "diff" else difflib.context_diff
        lines = list(write(before, after, "a/src/app.py", "b/src/app.py", n=chance.randrange(4)))
    elif kind == "lazy":
        first = chance.choice([n for n in range(len(after) - 4) if not n <= at < n + 4])
        last = chance.randrange(first + 4, at + 1 if first < at else len(after) + 1)
        lines = [*after[:first], f"{chance.choice(PLACEHOLDERS)}\n", *after[last:]]
    elif kind == "numbered":
        gap = chance.choice(["\t", ": ", " | ", "\u2192"])
        lines = [f"{number}{gap}{line}" for number, line in enumerate(after, 1)]
    else:
        lines = after if kind == "whole" else ["<old>\n", before[at], "</old>\n", "<new>\n", after[at], "</new>\n"]
    info = chance.choice(["python path=src/app.py", "python path=src/app.py edit", "path=app.py", "python", "diff"])
    lines = [chance.choice(["", "src/app.py\n", "**src/app.py**\n\n", "Here:\n"]), f"```{info}\n", *lines, "```\n"]
    marks = [n for n, line in enumerate(lines) if line.startswith(("<<<", "===", ">>>", "@@", "```", "---", "+++"))]
    mark, slip = chance.choice(marks), chance.randrange(8)
    slips = [[], [lines[mark]] * 2, [f" {lines[mark]}"], [lines[mark][1:]]]
    if slip < len(slips):
        lines[mark : mark + 1] = slips[slip]
    reply = "".join(lines[: chance.randrange(len(lines))] if slip == 4 else lines)
    return reply.replace("\n", "\r\n") if chance.random() < 0.2 else reply


@pytest.mark.parametrize("seed", range(3, 7))
def test_a_mangled_change_is_applied_as_meant_or_goes_back(tmp_path, seed):
    chance, applied = random.Random(seed), 0
    source = "".join(f"def step_{n}(rows):\n    name = 'n{n}'\n    if rows:\n        rows = {n}\n\n" for n in range(7))
    before, project = source.splitlines(True), Project(tmp_path, {"src/app.py": source}, apply=True)
    for _ in range(150):
        at = chance.choice([n for n, line in enumerate(before) if line.strip()])
        after = [*before[:at], before[at].replace("\n", "  # checked\n"), *before[at + 1 :]]
        reply = mangled(chance, before, after, at)
        trial, files = tried(project, reply)
        assert trial.unapplied or files == {"src/app.py": "".join(after)}, reply
        applied += not trial.unapplied
    assert applied > 15


@pytest.mark.parametrize("seed", range(2))
def test_a_document_is_never_cut_at_a_fence_of_its_own(project, seed):
    chance, applied = random.Random(seed), 0
    for _ in range(150):
        text = "# Guide\n"
        for n in range(chance.randrange(1, 4)):
            lead, gap = chance.choice(["## Use\n", "Run:\n", "Run it.\n", "Run:\n\n"]), chance.choice(["", "\n"])
            text += lead + fenced(chance.choice(["", "", "sh"]), f"make {n}\n") + gap + chance.choice(["", "Done.\n"])
        outro = chance.choice(["", "\nThat is all.\n", "\nTry:\n```\nls\n```\n", cart(NET)])
        trial, files = tried(project, fenced("markdown path=guide.md", text) + outro)
        assert trial.unapplied or files["guide.md"] == text, text + outro
        applied += not trial.unapplied
    assert applied > 100
