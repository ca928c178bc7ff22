"""A whole file never replaces what it leaves out, unless its author says so."""

import asyncio
import json
import random

import pytest

from crossfire.edits.losses import FileVersions, losses
from tests.support.projects import Project, block, edit

# For each kind of file: its start, a definition, its end, and the lines of a stub.
SOURCES = {
    "a.py": ("import os\n\n", "def step_N(rows):\n    kept = rows[N:]\n    return sum(kept) + N\n\n", "", "    pass"),
    "b.py": (
        "class A:\n",
        "    def step_N(self):\n        x = self.rows[N]\n        return x * N\n\n",
        "",
        "        ...",
    ),
    "a.js": (
        "",
        "function step_N(rows) {\n  const x = rows[N];\n  return x + N;\n}\n\n",
        "run();\n",
        "  // Rest wie zuvor",
    ),
    "a.ts": ("class A {\n", "  step_N(): number {\n    log(N);\n    return this.x + N;\n  }\n", "}\n", "    return 0;"),
    "a.go": ("package a\n\n", "func (a A) step_N() int {\n\tlog(N)\n\treturn a.x + N\n}\n\n", "", '\tpanic("todo")'),
    "a.rs": ("", "fn step_N(x: u8) -> u8 {\n    log(N);\n    x + N\n}\n\n", "", "    todo!()"),
    "A.java": (
        "class A {\n",
        "  int step_N() {\n    log(N);\n    return x + N;\n  }\n",
        "}\n",
        "    throw new Error();",
    ),
    "a.c": ("#include <a.h>\n", "int step_N(int x) {\n  log(N);\n  return x + N;\n}\n\n", "", "  /* 省略 */"),
    "a.rb": ("class A\n", "  def step_N\n    log N\n    @x + N\n  end\n\n", "end\n", "    # bez zmian"),
    "a.sh": ("set -e\n", "step_N() {\n  echo N\n  sleep N\n}\n\n", "", "  :"),
    "a.css": ("", ".step_N {\n  top: Npx;\n  left: Npx;\n}\n\n", "", "  /* same */"),
    "a.yaml": ("", "step_N:\n  port: 80N\n  host: hN\n\n", "", "  # same"),
    "a.toml": ("", "[step_N]\nport = 80N\nhost = 'hN'\n\n", "", "# same"),
    "Makefile": ("", "step_N: a.o\n\tcc -o N a.o\n\tstrip N\n\n", "", "\t# same"),
}
TASKS = ["Mend it.", "Remove unused code.", "Rewrite the whole file from scratch.", "Add stubs.", "Kürze die Datei."]


def parts_of(path, count=8):
    return [SOURCES[path][1].replace("N", str(number)) for number in range(11, 11 + count)]


def source(path, parts):
    start, _, end, _ = SOURCES[path]
    return start + "".join(parts) + end


def lost(path, old, new, **others):
    files = {name.replace("_", "."): FileVersions(*texts, None) for name, texts in others.items()}
    return losses({path: FileVersions(old, new, (old, new)), **files}).get(path, [])


@pytest.mark.parametrize("path", SOURCES)
def test_one_definition_of_fifty_is_named(path):
    parts = parts_of(path, 50)
    [part] = lost(path, source(path, parts), source(path, parts[:20] + parts[21:]))
    assert "step_31" in part


@pytest.mark.parametrize("path", SOURCES)
def test_renaming_moving_adding_and_changing_lose_nothing(path):
    parts = parts_of(path, 9)
    old = source(path, parts[:8])
    assert lost(path, old, old.replace("step_13", "third")) == []
    assert lost(path, old, old.replace("step_", "stage_")) == []
    assert lost(path, old, source(path, parts[::-1])) == []
    assert lost(path, old, old.replace("13", "99").replace("step_99", "step_13")) == []
    moved = {f"more_{path.rpartition('.')[2]}": (None, source(path, parts[4:8]))}
    assert lost(path, old, source(path, parts[:4]), **moved) == []


@pytest.mark.parametrize("path", SOURCES)
def test_random_damage_never_replaces_a_file(tmp_path, path):
    chance, parts = random.Random(path), parts_of(path)
    old = source(path, parts)
    project = Project(tmp_path, {path: old}, chance.choice(TASKS))
    for damage in ["drop", "stub", "replace", "truncate"] * 3:
        damaged, at = list(parts), chance.randrange(len(parts))
        lines = parts[at].split("\n")
        if damage == "stub":
            damaged[at] = "\n".join([lines[0], SOURCES[path][3], *lines[3:]])
        elif damage == "replace":
            damaged[at] = SOURCES[path][1].replace("N", "77")
        elif damage == "drop":
            del damaged[at]
        new = source(path, damaged)
        if damage == "truncate":
            new = "".join(old.splitlines(True)[: -chance.randrange(4, 20)])
        trial = project.try_out(block(path, new))
        assert (trial.files, len(trial.unapplied)) == ((), 1), new


SCRIPT = 'import os\nimport sys\n\nROUTES = {\n    "a": 1,\n    "b": 2,\n}\nsetup(ROUTES)\n\n\n'
SCRIPT += "def main():\n    load()\n    check()\n    save()\n    return 0\n\n\n"
SCRIPT += 'if __name__ == "__main__":\n    sys.exit(main())\n'
CLOSURE = "function make() {\n  function twice(x) {\n    return x * 2;\n  }\n  return twice;\n}\n"
CLOSURE += "app.get('/', (req) => {\n  const x = load();\n  send(x);\n});\n"
NOTICE = "Boats may stay for three nights. All fees are due on arrival.\n"
LINKS = "".join(f"https://example.org/harbour/guide/for-visitors/{page}\n" for page in ("tides", "fees", "berths"))
OVERLOADS = "class A {\n  int f(int a) {\n    return a;\n  }\n  int f(long b) {\n    return g(b);\n  }\n}\n"
TWINS = "class A:\n    def run(self):\n        return a()\n\n\nclass B:\n    x = 1\n\n    def run(self):\n        b()\n"
PACKAGE = json.dumps({"name": "a", "files": ["lib", "bin"], "scripts": {"test": "tap", "lint": "eslint"}}, indent=1)


@pytest.mark.parametrize(
    ("path", "old", "part", "replacement", "named"),
    [
        ("a.py", SCRIPT, SCRIPT[SCRIPT.index("if __name__") :], "", "lines 18 to 19"),
        ("a.py", SCRIPT, '    "b": 2,\n', "", "line 6"),
        ("a.py", SCRIPT, "setup(ROUTES)\n", "", "line 8"),
        ("a.py", SCRIPT, "    load()\n    check()\n", "    # Anfang wie gehabt\n", "lines 12 to 13"),
        ("a.py", SCRIPT, "load()\n    check()\n    save()\n    return 0", "raise NotImplementedError", "body of main"),
        ("a.py", "def f(x):\n    y = x + 1\n    return y\n", "    return y\n", "", "line 3"),
        ("a.py", SCRIPT, "load()\n    check()\n    save()\n    return 0", "load(1)\n    # 其余照旧", "lines 12 to 15"),
        ("a.js", CLOSURE, "  function twice(x) {\n    return x * 2;\n  }\n", "", "make.twice"),
        ("a.py", TWINS, "\n    def run(self):\n        b()\n", "", "B.run"),
        ("A.java", OVERLOADS, "  int f(int a) {\n    return a;\n  }\n", "", "A.f (line 2)"),
        ("a.js", "app.get('/a', () => {\n  a();\n});\nrun();\n", "app.get('/a', () => {\n  a();\n});\n", "", "app.get"),
        ("a.json", PACKAGE, ',\n  "lint": "eslint"', "", "the key scripts.lint"),
        ("a.json", PACKAGE, '"lib",', "", 'the entry "lib" of files'),
        (".env", "HOST=a\nPORT=1\n", "HOST=a", "DEBUG=no", "HOST"),
        (".gitignore", "build\ndist\n*.pyc\n", "dist\n", "", "dist"),
        ("a.csv", "id,town\n1,Oslo\n2,Bergen\n3,Narvik\n", "2,Bergen\n", "", "Bergen"),
        ("a.html", "<ul>\n<li>Ropes</li>\n<li>Flares</li>\n</ul>\n", "<li>Ropes</li>\n", "", "Ropes"),
        ("a.csv", "id,town\n1,Oslo\n2,Bergen\n", "2,Bergen", "7,Lyon", "Bergen"),
        ("NOTICE", NOTICE, "Boats may stay for three nights. ", "", "Boats"),
        ("links.txt", LINKS, LINKS.splitlines(True)[1], "", "fees"),
        ("README.md", "# Tool\n\nIt adds rows.\n\nIt is free.\n", "It adds rows.\n\n", "", '"It adds rows."'),
    ],
)
def test_what_is_gone_is_named(path, old, part, replacement, named):
    assert part in old
    [found] = lost(path, old, old.replace(part, replacement))
    assert named in found


@pytest.mark.parametrize(
    ("path", "old", "part", "replacement"),
    [
        ("a.py", SCRIPT, "import os\n", ""),
        ("a.py", SCRIPT, "    check()\n    save()\n", ""),
        ("a.py", SCRIPT, "    check()\n    save()\n", "    # check()\n    # save()\n"),
        ("a.py", SCRIPT, '{\n    "a": 1,\n    "b": 2,\n}', "{'a': 1, 'b': 2}"),
        ("a.py", SCRIPT, "setup(ROUTES)", "start()"),
        ("a.py", SCRIPT, "def main():", "def main(:"),
        ("a.py", "x = load()\nprint(x)\n", "x = load()\nprint(x)", "def main():\n    x = load()\n    print(x)"),
        ("a.py", "def f():\n    return 1\n", "1", "0"),
        ("a.py", "def f():\n    # To do\n    pass\n", "# To do\n    pass", "return 1"),
        ("a.py", TWINS, "class B", "class C"),
        ("a.py", f"{SCRIPT}# To do: test it\n", "# To do: test it\n", ""),
        ("a.js", CLOSURE, "  function twice(x) {\n    return x * 2;\n  }\n  return twice;", "  return double;"),
        ("a.js", CLOSURE, "const x = load();\n  send(x);", "reply(req);"),
        ("a.json", PACKAGE, '"bin"', '"bin/cli"'),
        ("a.json", PACKAGE, '"scripts"', '"tasks"'),
        ("a.json", PACKAGE, "\n", ""),
        ("VERSION", "1.2.3\n", "1.2.3", "4.0.0"),
        ("requirements.txt", "rich==13.1\nidna==2.0\n", "idna==2.0", "idna>=3.10"),
    ],
)
def test_an_ordinary_change_is_no_loss(path, old, part, replacement):
    assert part in old
    assert lost(path, old, old.replace(part, replacement)) == []


@pytest.mark.parametrize("path", ["a.test.ts", "a.kt"])
def test_a_file_that_breaks_off_in_its_new_lines_has_lost_its_end(path):
    old = "describe('a', () => {\n  it('adds', () => {\n    add();\n  });\n"
    old += "  it('ends', () => {\n    end();\n  });\n});\n"
    assert lost(path, old, old[: old.index("  it('ends'")] + "  it('waits', () => {\n    wait();\n    again(\n")


def test_only_what_another_file_gains_can_have_moved_there():
    guide, fees = "# Guide\n\nBoats may stay for three nights.\n", "\nFees are due on arrival.\n"
    assert lost("a.md", guide + fees, guide, b_md=("# Fees\n", f"# Fees\n{fees}")) == []
    assert lost("a.md", guide + fees, guide, b_md=(fees, f"# Fees\n{fees}")) == ['"Fees are due on arrival."']


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, {"a.py": source("a.py", parts_of("a.py", 3))}, verify="true")


FIRST_TWO = block("a.py", source("a.py", parts_of("a.py", 2)))


def test_an_undeclared_loss_goes_back_with_the_ways_to_mean_it(project):
    trial = project.try_out(FIRST_TWO)
    [message] = trial.unapplied
    assert message.startswith("a.py: the block would replace the whole file, and it lacks step_13 (line 11).")
    assert '<work cut="yes">' in message
    assert (trial.patch, trial.removed, project.checker.seen) == ("", (), [])


def test_a_declared_cut_is_made_listed_and_can_be_scored(project):
    trial = project.try_out(FIRST_TWO, may_cut=True)
    assert (trial.files, trial.unapplied, trial.removed) == (("a.py",), (), ("a.py: step_13 (line 11)",))
    assert asyncio.run(project.workbench.check_once(trial.tree)).passed


def test_a_declared_cut_allows_stubs_but_no_placeholder(project):
    stubs = "".join(f"def step_{number}(rows):\n    ...\n" for number in (11, 12, 13))
    assert project.try_out(block("a.py", stubs), may_cut=True).files == ("a.py",)
    lazy = block("a.py", parts_of("a.py")[0] + "# ... rest of the file unchanged ...\n")
    assert "stands for lines" in project.try_out(lazy, may_cut=True).unapplied[0]


def test_an_explicit_deletion_needs_no_declaration(project):
    deletion = edit("a.py", parts_of("a.py")[2].rstrip(), "")
    for reply in (deletion, deletion + FIRST_TWO, block("a.py", action="delete") + FIRST_TWO):
        assert project.try_out(reply).unapplied == ()


def test_the_last_of_two_whole_versions_is_compared_with_the_file(project):
    assert "step_13" in project.try_out(FIRST_TWO + FIRST_TWO).unapplied[0]
    assert project.try_out(FIRST_TWO + block("a.py", source("a.py", parts_of("a.py", 4)))).unapplied == ()
