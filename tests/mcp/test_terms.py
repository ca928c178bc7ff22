"""What a server allows its callers: the root, the forms of arguments and the total."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

import pytest

from crossfire.domain import events
from crossfire.domain.errors import Stop, UsageError
from crossfire.domain.money import Charge
from crossfire.mcp.root import choose_root
from crossfire.mcp.spending import Total
from crossfire.mcp.tools import Terms


def test_the_home_and_all_above_it_are_a_root_only_by_name(tmp_path, monkeypatch):
    home = tmp_path / "users" / "ada"
    project = home / "project"
    project.mkdir(parents=True)
    (tmp_path / "link").symlink_to(home)
    monkeypatch.setenv("HOME", str(tmp_path / "link"))
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    for folder in (home, home.parent, Path("/")):
        monkeypatch.chdir(folder)
        assert (choose_root(None), choose_root(".")) == (None, folder)
    for folder, root in ((home, None), (home.parent, home.parent)):
        (folder / ".git").mkdir()
        monkeypatch.chdir(folder)
        assert choose_root(None) == root
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    assert choose_root(None) == project
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(home))
    assert choose_root(None) is None


@pytest.mark.parametrize(
    ("name", "sent", "meant"),
    [
        ("num_rounds", "2", 2),
        ("enrich", "false", False),
        ("dry_run", "True", True),
        ("max_cost", "0.5", 0.5),
        ("max_cost", "null", 2),
        ("workspace", "", None),
        ("reviewer_model", '["a/b", "c/d"]', ("a/b", "c/d")),
        ("reviewer_model", "a/b", ("a/b",)),
        ("instruction", '["2"]', '["2"]'),
    ],
)
def test_an_argument_may_come_as_a_string(tmp_path, name, sent, meant):
    terms = Terms(tmp_path, 2, None, {"openrouter"})
    assert getattr(terms.request("run", {"mode": "write", "instruction": "A toast.", name: sent}), name) == meant


@pytest.mark.parametrize(
    ("name", "sent", "words"),
    [("num_rounds", "many", "integer"), ("context_files", '["../a.md"]', "outside"), ("instruction", " ", "needs")],
)
def test_a_string_is_checked_like_any_argument(tmp_path, name, sent, words):
    with pytest.raises(UsageError, match=words):
        Terms(tmp_path, 2, None, ()).request("run", {"mode": "write", "instruction": "A toast.", name: sent})


def a_run(committed=0.0):
    halts = []
    return SimpleNamespace(state=SimpleNamespace(committed=committed, overruns={}), halt=halts.append, halts=halts)


def test_a_bill_above_one_runs_cap_is_taken_from_the_others():
    start = events.CallStarted.model_construct(if_lost=Charge(at_most=0.5))
    dear, other = a_run(), a_run()

    async def main():
        total = Total(4)
        async with total.share(2) as first, total.share(2) as second, first.attend(dear), second.attend(other):
            other.state.committed = 0.5
            second.show(start, other.state)
            assert other.halts == []
            dear.state.committed = 3.25
            other.state.committed = 1.0
            second.show(start, other.state)

    asyncio.run(main())
    assert [halt.reason for halt in other.halts] == [Stop.CAP]


def test_a_resumed_run_counts_only_what_it_spends_here():
    async def main():
        total, resumed = Total(2), a_run(committed=1.0)
        async with total.share(1) as share, share.attend(resumed):
            resumed.state.committed = 1.25
        async with total.share(2) as share:
            return share.amount

    assert asyncio.run(main()) == 1.75


def test_a_caller_cannot_let_models_run_code_on_a_server_that_forbids_it(tmp_path):
    call = {"mode": "code", "instruction": "A parser."}
    strict, usual = Terms(tmp_path, 2, None, (), no_run=True), Terms(tmp_path, 2, None, ())
    assert strict.request("run", call | {"no_run": False}).no_run
    assert strict.request("review", {}).no_run
    assert not usual.request("run", call).no_run
    assert usual.request("run", call | {"no_run": True}).no_run
