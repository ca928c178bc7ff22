from pathlib import Path

import pytest
from click.testing import CliRunner
from filelock import FileLock

from crossfire.cli.commands import clean
from crossfire.domain.errors import CrossfireError, UsageError
from crossfire.domain.files import user_cache_dir
from tests.config.scratch import project, scratch_home, write  # noqa: F401

LITTER = [".venv/pyvenv.cfg", "build/x", "crossfire.egg-info/x", "crossfire/cli/__pycache__/x.pyc", "tests/x.pyc"]


def run(*arguments):
    return CliRunner().invoke(clean, arguments, catch_exceptions=False)


def run_folder(name):
    write(f"{name}/round-1/synthesis.md")
    return write(f"{name}/events.jsonl", '{"event": "run_started"}\n{"event": "torn').parent


def test_only_what_crossfire_made_is_deleted():
    project("")
    cache = user_cache_dir()
    made = [run_folder("runs/a"), write(cache / "pricing.json"), write(cache / "models" / "m.gguf").parent]
    kept = [write(name) for name in ("runs/notes.md", "runs/b/final.md", "pricing.json", cache / "mine", *LITTER)]
    kept += [write(f"runs/c{n}/events.jsonl", text) for n, text in enumerate(['{"event": "epoch"}', "[]", "", b"\xff"])]
    listed = run("--yes").stdout.splitlines()
    assert {Path(line).absolute() for line in listed} == set(made)
    assert [path for path in made + kept if path.exists()] == kept


def test_nothing_is_deleted_without_a_yes():
    folder = run_folder("runs/a")
    with pytest.raises(UsageError, match="--yes"):
        run()
    assert sorted(path.name for path in folder.iterdir()) == ["events.jsonl", "round-1"]


def test_a_live_run_is_kept(monkeypatch):
    monkeypatch.setenv("CROSSFIRE_RUNS_DIR", "elsewhere")
    folder = run_folder("elsewhere/a")
    with FileLock(folder / ".lock"):
        assert "it is running" in run("--yes").stderr
        with monkeypatch.context() as patch:  # as if it were resumed while the question was open
            patch.setattr("crossfire.store.folder.RunFolder.is_live", False)
            with pytest.raises(CrossfireError, match="0 of 1"):
                run("--yes")
    assert (folder / "round-1" / "synthesis.md").exists()
    run("--yes")
    assert not folder.exists()


def test_links_are_not_followed(monkeypatch):
    outside, inside = run_folder("outside/a"), run_folder("runs/b")
    write(user_cache_dir() / "mine")
    for link in (Path("runs/link"), inside / "link", user_cache_dir() / "models"):
        link.symlink_to(outside)
    run("--yes")
    Path("linked").symlink_to(outside.parent)
    monkeypatch.setenv("CROSSFIRE_RUNS_DIR", "linked")
    run("--yes")
    assert not inside.exists()
    assert (outside / "round-1" / "synthesis.md").exists()


def test_the_wider_list_applies_in_crossfires_own_checkout():
    litter = [write(name) for name in LITTER]
    write("pyproject.toml", '[project]\nname = "crossfire"')
    run("--yes")
    assert all(path.exists() for path in litter)
    source = write("crossfire/cli/clean.py")
    run("--yes")
    assert [path for path in [*litter, source] if path.exists()] == [source]
