"""What a release stored still opens, and what it offered is still there."""

import json
import shutil
from pathlib import Path

import pytest

from crossfire import __version__
from crossfire.service import consent
from crossfire.store.journal import read_journal
from tests.released.samples import MENDED, PROJECT, WORK, script
from tests.released.surface import surface
from tests.support.projects import write

HERE = Path(__file__).parent


def each(pattern):
    return pytest.mark.parametrize("path", sorted(HERE.glob(pattern)), ids=lambda path: str(path.relative_to(HERE)))


@pytest.fixture
def restore(crossfire, server, monkeypatch):
    """Puts a stored run back as its owner had it, and returns its status of then."""

    def put_back(path):
        stored = json.loads(path.read_text("utf-8").replace(WORK, str(crossfire.folder)))
        write(crossfire.run_dir, stored["files"])
        write(crossfire.folder / "project", PROJECT)
        monkeypatch.setenv("XDG_CONFIG_HOME", str(crossfire.home / ".config"))
        started = read_journal(crossfire.run_dir / "events.jsonl")[0][0]
        consent.remember(started.spec, started.at)
        server.script = script
        return stored["status"]

    return put_back


def cut_before_the_last(crossfire, event):
    events = crossfire.journal()
    end = max(place for place, line in enumerate(events) if line["event"] == event)
    (crossfire.run_dir / "events.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in events[:end]))


def within(now, then):
    """What stands now under the keys of then: a later version may add some."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: within(now[key], value) for key, value in then.items() if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [within(*pair) for pair in zip(now, then, strict=True)]
    return now


def test_this_version_is_stored():
    assert (HERE / __version__ / "surface.txt").is_file(), "run: python -m tests.released.freeze"


@each("*/surface.txt")
def test_no_name_has_gone(path):
    assert set(path.read_text("utf-8").splitlines()) - set(surface()) == set()


@each("*/runs/*.json")
def test_a_finished_run_reads_as_it_did(path, restore, crossfire):
    status = restore(path)
    assert within(crossfire("status", "run", "--json").json, status) == status
    reported = crossfire("report", "run")
    assert (reported.code, ".html" in reported.out) == (0, True)


@each("*/runs/*.json")
def test_a_run_that_was_killed_at_its_end_buys_nothing_again(path, restore, crossfire, server):
    status = restore(path)
    cut_before_the_last(crossfire, "run_finished")
    ended = crossfire.resume("--json")
    assert (ended.code, server.calls) == (0, []), ended.err
    assert (ended.json["result"], ended.json["degraded"]) == (status["result"], status["degraded"])


@each("*/runs/*.json")
def test_a_run_that_was_killed_before_its_last_call_buys_that_one(path, restore, crossfire, server):
    restore(path)
    cut_before_the_last(crossfire, "call_started")
    events = [line["event"] for line in crossfire.journal()]
    ended = crossfire.resume()
    assert (ended.code, len(server.calls)) == (0, 1 + events.count("call_started") - events.count("call_finished"))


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
