"""What a release stored still opens, and what it offered is still there."""

import json
import shutil
from collections import Counter
from itertools import takewhile
from pathlib import Path

import jinja2
import pytest

import crossfire as library
from tests.released.marks import put_marks, run_marks
from tests.released.samples import MENDED, PROJECT, WORK, script
from tests.released.surface import promised, surface
from tests.support.command import SEARCH_KEY
from tests.support.projects import write

HERE = Path(__file__).parent
ENDING = ("state", "exit_code", "stop_reason", "result", "files", "degraded")


def each(pattern):
    paths = sorted(HERE.glob(pattern))
    assert paths, f"Nothing is stored as {pattern}."  # pytest would skip the test
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(HERE)))


@pytest.fixture
def restore(crossfire, server):
    """Puts a stored run back as its owner had it, and returns what was stored."""

    def put_back(path):
        stored = load(path, crossfire)
        shutil.rmtree(crossfire.run_dir, ignore_errors=True)
        write(crossfire.run_dir, stored["files"])
        write(crossfire.folder / "project", PROJECT)
        put_marks(crossfire, run_marks(crossfire, stored["consent"]))
        return stored

    server.script = script
    crossfire.env["TAVILY_API_KEY"] = SEARCH_KEY
    return put_back


@pytest.fixture
def in_process(crossfire, restore, monkeypatch):
    """Gives the library the command's surroundings. Each template is compiled once, which halves a resume's time."""
    monkeypatch.chdir(crossfire.folder)
    monkeypatch.delenv("XDG_CONFIG_HOME")
    for name, value in crossfire.env.items():
        monkeypatch.setenv(name, value)
    compiled, compile_anew = {}, jinja2.Environment.compile

    def compile_once(environment, *source):
        if source not in compiled:
            compiled[source] = compile_anew(environment, *source)
        return compiled[source]

    monkeypatch.setattr(jinja2.Environment, "compile", compile_once)


def load(path, crossfire):
    return json.loads(path.read_text("utf-8").replace(WORK, str(crossfire.folder)))


def finished_twin(path, crossfire):
    """The status and journal of prose.json, for both prose.json and prose.killed.json."""
    stored = load(path.with_name(f"{path.name.partition('.')[0]}.json"), crossfire)
    return stored["status"], [json.loads(line) for line in lines_of(stored)]


def lines_of(stored):
    return [f"{line}\n" for line in stored["files"]["events.jsonl"].split("\n")[:-1]]


def lines_alike(journal, other):
    pairs = zip(journal, other, strict=False)
    alike = (all(a.get(key) == b.get(key) for key in ("event", "key", "call")) for a, b in pairs)
    return sum(takewhile(bool, alike))


def replies_in(journal):
    calls = {line["call"]: line for line in journal if line["event"] == "call_started"}
    answered = [calls[line["call"]] for line in journal if line["event"] == "call_finished" and line["reply"]]
    return Counter((call["key"], call["model"]) for call in answered)


def steps_in(journal):
    return sorted(line["key"] for line in journal if line["event"] == "step_finished")


def searches_in(journal):
    if journal[0]["crossfire_version"] == "0.1.0":
        return sum("/search/" in key for key in steps_in(journal))
    return sum(line["event"] == "search_finished" for line in journal)


def assert_ends_like(twin, outcome, before, crossfire, server):
    """By the same steps, and having bought just what the journal lacked."""
    status, whole = twin
    after = crossfire.journal()
    assert {key: outcome[key] for key in ENDING} == {key: status[key] for key in ENDING}, outcome["message"]
    assert after[: len(before)] == before
    assert (steps_in(after), replies_in(after)) == (steps_in(whole), replies_in(whole))
    lacked = replies_in(whole) - replies_in(before)
    assert sorted(call.model for call in server.calls) == sorted(model for _, model in lacked.elements())
    assert len(server.searches) == searches_in(whole) - searches_in(before)


def within(now, then):
    """What stands now under the keys of then: a later version may add some."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: within(now[key], value) for key, value in then.items() if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [within(*pair) for pair in zip(now, then, strict=True)]
    return now


def test_this_version_is_stored():
    assert (HERE / library.__version__ / "surface.txt").is_file(), "run: python -m tests.released.freeze"


@each("*/surface.txt")
def test_no_name_has_gone(path):
    assert set(path.read_text("utf-8").splitlines()) - set(surface()) == set()


def test_only_what_the_docs_show_is_promised():
    docs = "Use `run --max-cost` with `[limits]`.\n\n| `retry` | Seat, `wait` |\n| `hedged` | `spare` |\n\nA lean loop."
    shown = ["command run", "command run --max-cost", "library run max_cost", "event retry wait", "event retry role"]
    others = ["command run --lean", "config limits.lean", "event retry spare", "event hedged role", "event step key"]
    assert promised([*shown, *others], docs) == shown


@each("*/runs/*.json")
def test_a_run_reads_as_it_did(path, restore, crossfire):
    status = restore(path)["status"]
    assert within(crossfire("status", "run", "--json").json, status) == status
    reported = crossfire("report", "run")
    assert (reported.code, ".html" in reported.out) == (0, True)


@each("*/runs/*.*.json")
def test_the_command_finishes_a_run_that_was_cut(path, restore, crossfire, server):
    restore(path)
    before = crossfire.journal()
    ended = crossfire.resume("--json")
    assert (ended.code, bool(server.calls)) == (0, True), ended.err
    assert_ends_like(finished_twin(path, crossfire), ended.json, before, crossfire, server)


@each("*/runs/*.json")
@pytest.mark.usefixtures("in_process")
def test_a_run_cut_at_any_line_ends_the_same_and_buys_nothing_again(path, restore, crossfire, server):
    twin, lines = finished_twin(path, crossfire), lines_of(load(path, crossfire))
    # As far as a cut run went the way of its twin, the twin's cuts are its cuts too.
    shared = lines_alike(map(json.loads, lines), twin[1]) if path.suffixes[1:] else 1
    for kept in range(shared, len(lines) + 1):
        print(f"Cut after line {kept}.")
        restore(path)
        write(crossfire.run_dir, {"events.jsonl": "".join(lines[:kept])})
        before = crossfire.journal()
        server.calls.clear()
        server.searches.clear()
        outcome = library.resume(crossfire.run_dir)
        assert_ends_like(twin, outcome.model_dump(mode="json"), before, crossfire, server)


@each("*/runs/code.json")
def test_a_stored_patch_is_applied(path, restore, crossfire):
    restore(path)
    assert crossfire("apply", "run").code == 0
    assert (crossfire.folder / "project/calc.py").read_text() == MENDED


@each("*/*.toml")
def test_a_config_is_still_valid(path, crossfire, server):
    server.models = None
    ended = crossfire("validate-config", "--config", shutil.copy(path, crossfire.folder / "stored.toml"))
    assert ended.code == 0, ended.out + ended.err


@each("*/pricing.json")
def test_a_price_list_is_still_read(path, crossfire, server):
    server.models = None
    shutil.copy(path, crossfire.folder)
    listed = crossfire("models", "birch", "--config", "crossfire.toml").out
    assert list(map(float, listed.split("birch/writer")[1].split()[:3])) == [200_000, 2, 8]
