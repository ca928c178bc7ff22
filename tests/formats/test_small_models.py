"""What the loop shows a seat whose window marks it as small."""

import pytest

from tests.support.stage import Bench, pool, shown

TASK = "Write add(a, b) in calc.py."
CODE = {"mode": "code", "verify": "make check", "instruction": TASK}


def seats(window=8192):
    return {role: pool(role, 2, window=window) for role in ("generator", "reviewer", "synthesizer")}


def test_the_first_prompt_is_the_task_alone(stage):
    stage.workbench = Bench()
    stage.refine("1x0x1", seats(), **CODE)
    request = stage.calls("generator")[0].request
    assert (request.stable, request.turn) == (TASK, "")
    rules, today = request.system.split("\n\n")
    assert rules == "You are an expert programmer. Reply with the code alone, in a fenced block."
    assert today.startswith("Today's date is ")


def test_a_larger_window_gets_the_tags_the_command_and_the_failed_texts(stage):
    stage.workbench = Bench()
    stage.refine("1x0x2", seats(8193), **CODE)
    first, repair = stage.calls("generator")[:2]
    assert (f"<instruction>\n{TASK}\n</instruction>" in first.text, "make check" in first.text) == (True, True)
    assert shown(repair.request) == ["r1/drafts/0/write"]
    assert shown(stage.calls("synthesizer")[0].request)[0] == "r2/drafts/0/write"


@pytest.mark.parametrize("options", [{"instruction": "Write a.py and b.py."}, {"workspace": True}])
def test_paths_are_asked_for_where_the_file_cannot_be_told(stage, options):
    stage.workbench = Bench()
    stage.refine("1x0x1", seats(), **CODE | options)
    assert all("```python path=" in call.request.system for call in stage.sent)


@pytest.mark.parametrize("mode", ["code", "write"])
def test_after_a_failed_check_writers_see_its_output_and_not_the_text(stage, mode):
    stage.workbench = Bench()
    stage.refine("2x1x2", seats(), **CODE | {"mode": mode})
    merge, later = stage.calls("synthesizer")[0], stage.first_calls("generator")[2:]
    assert not any(shown(call.request) for call in stage.sent)
    assert all(f"LOG of r2/drafts/{index}/write" in merge.text for index in (0, 1))
    repair = next(call for call in stage.sent if call.key == "r1/drafts/0/write/repair/0")
    assert all("LOG of r1/drafts/0/write" in call.text for call in (repair, *later))
    assert later[0].text != later[1].text


def test_changes_that_did_not_apply_are_named_once(stage):
    keys = [f"r1/drafts/{index}/write{again}" for index in (0, 1) for again in ("", "/mend")]
    stage.workbench = Bench(unapplied=keys)
    stage.refine("2x0x1", seats(), **CODE)
    assert stage.calls("synthesizer")[0].text.count("the SEARCH lines are not in the file") == 1


def test_the_merge_and_the_next_round_work_from_what_passes(stage):
    stage.workbench = Bench(passing=["r1/drafts/1/write", "r1/merge"])
    stage.refine("2x0x2", seats(), **CODE)
    assert shown(stage.calls("synthesizer")[0].request) == ["r1/drafts/1/write"]
    assert shown(stage.first_calls("generator")[2].request) == ["r1/merge"]


def test_a_revision_never_loses_its_text(stage):
    stage.workbench = Bench()
    stage.refine("1x0x2", seats(), starting_text="«old»", feedback=("Rename it.",), **CODE)
    assert [shown(call.request)[0] for call in stage.sent[:3]] == ["old", "old", "r1/drafts/0/write"]
