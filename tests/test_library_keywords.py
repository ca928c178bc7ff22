"""The library's keywords are the commands' flags, and are checked as strictly."""

import asyncio
import math
import re
import typing
from pathlib import Path

import click
import pytest

import crossfire as library
from crossfire.cli import crossfire as group
from crossfire.registry import request_for
from crossfire.service.validation import validated


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch, closed_port):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENROUTER_BASE_URL", closed_port)


@pytest.mark.parametrize("name", ["run", "debate", "teams"])
def test_ranges_are_those_of_the_flags(name):
    def checked(**given):
        return validated(request_for(name)(**({"mode": "write"} if name == "run" else {}), **given), has_stdio=False)

    ranged = [p for p in group.get_command(None, name).params if isinstance(p.type, click.IntRange | click.FloatRange)]
    assert ranged
    for param in ranged:
        for edge, step in ((param.type.min, -1), (param.type.max, 1)):
            if edge is not None:
                assert getattr(checked(**{param.name: edge}), param.name) == edge
                with pytest.raises(library.UsageError, match=param.name):
                    checked(**{param.name: edge + step})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"num_round": 2}, "There is no keyword 'num_round'. Did you mean 'num_rounds'?"),
        ({"mode": "poem"}, "mode should be 'research', "),
        ({"num_rounds": True}, "num_rounds should be a valid integer, but is True."),
        ({"num_rounds": 2.0}, "num_rounds should be a valid integer"),
        ({"max_cost": math.nan}, "max_cost should be a finite number, but is nan."),
        ({"max_cost": -1}, "max_cost should be greater than or equal to 0"),
        ({"max_cost": True}, "max_cost should be a valid number"),
        ({"timeout": 0}, "timeout should be greater than 0"),
        ({"timeout": math.inf}, "timeout should be a finite number"),
        ({"dry_run": "no"}, "dry_run should be a valid boolean"),
        ({"generator_model": "a/b"}, "generator_model should be a list, but is 'a/b'."),
        ({"context_files": Path("a")}, "context_files should be a list"),
        ({"context_files": ["a", 3]}, "context_files[1] should be a path, but is 3."),
        ({"context_files": ["-"]}, "neither stdin nor stdout"),
        ({"context_files": ["absent.md"]}, "absent.md"),
        ({"output": "a\0b"}, "output should hold no NUL"),
        ({"run_dir": "~nobody-at-all/run"}, "run_dir should start with a home folder that exists"),
        ({"on_event": []}, "on_event should be callable"),
        ({"on_event": asyncio.sleep}, "on_event is async"),
        ({"instruction": b"bytes"}, "instruction should be a valid string"),
        ({"instruction": " "}, "The instruction is empty."),
        ({"verify": " "}, "--verify is empty."),
        ({}, "OPENROUTER_API_KEY is not set."),
    ],
)
def test_bad_input_raises_and_leaves_nothing(given, message):
    with pytest.raises(library.UsageError, match=re.escape(message)):
        library.run(**{"instruction": "A toast.", "mode": "write", **given})
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("run", {}, "The keyword 'mode' is missing."),
        ("debate", {"convergence_threshold": math.nan}, "should be a finite number"),
        ("teams", {"sequence": []}, "sequence should name at least one"),
        ("teams", {"judges": "logic"}, "judges should be a list"),
        ("teams", {"judges": ["logik"]}, "Did you mean 'logic'?"),
        ("roundtable", {"limit": 0}, "--limit is 0"),
        ("resume", {}, "Ferries is not a run folder"),
    ],
)
def test_the_async_form_raises_the_same_error(name, given, message):
    with pytest.raises(library.UsageError, match=re.escape(message)):
        asyncio.run(getattr(library, name).aio("Ferries", **given))


def test_a_call_can_be_inspected_and_names_itself():
    assert typing.get_type_hints(library.run)["max_cost"] == float | typing.Literal["none"] | None
    with pytest.raises(TypeError, match=r"debate\(\): too many"):
        library.debate("Tea or coffee?", "Tea")
