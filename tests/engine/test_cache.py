"""The journal as a cache: a step whose inputs have changed is asked again, and nothing stale is reported for it."""

import json

import pytest

from crossfire.domain.calls import Fault, Trouble
from crossfire.domain.events import BestText, RoundFinished
from crossfire.formats.refine.events import DraftWritten, ReviewWritten, SynthesisWritten
from crossfire.store.journal import read_journal
from tests.support.stage import Bench, pool, review, shown, tag_of

DRAFT, REVIEW = "r1/drafts/0/write", "r1/drafts/0/review/0"
NO_CREDIT = Fault(Trouble.NO_CREDIT, "empty")


def cut_before(stage, event, key=None):
    lines = [json.loads(line) for line in stage.path.read_text().splitlines()]
    end = next(n for n, line in enumerate(lines) if line["event"] == event and line.get("key") == key)
    stage.path.write_text("".join(f"{json.dumps(line)}\n" for line in lines[:end]))


def change_the_draft(stage):
    """As if other code had read the first reply: its step holds another text, and all that follows is as it was."""
    lines = [json.loads(line) for line in stage.path.read_text().splitlines()]
    for line in lines:
        if line["event"] == "step_finished" and line["key"] == DRAFT:
            answer = line["value"]["answer"]
            answer["value"] = answer["value"].replace(tag_of(DRAFT), tag_of("changed"))
    stage.path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    stage.sent.clear()


def test_what_rests_on_a_changed_text_is_asked_again_and_the_rest_is_reused(stage):
    stage.refine("2x1x2")
    cut_before(stage, "cost_summary")
    change_the_draft(stage)
    before = stage.path.read_bytes()
    assert stage.resume().exit_code == 0
    # The merge comes out as it did, so the second round is still good.
    assert [call.key for call in stage.sent] == [REVIEW, "r1/merge"]
    assert shown(stage.sent[0].request)[0] == "changed"
    assert stage.path.read_bytes().startswith(before)

    state = read_journal(stage.path)[1]
    first_drafts = [draft.text for draft in state.every(DraftWritten) if (draft.round, draft.index) == (1, 0)]
    assert ["changed" in text for text in first_drafts] == [True]
    assert (len(state.every(ReviewWritten)), len(state.every(RoundFinished)), state.rounds_finished) == (4, 2, 2)


def test_a_changed_patch_is_tried_again_and_never_passes_on_the_old_trial(stage):
    stage.workbench = Bench(passing=[DRAFT])
    stage.script = lambda request: NO_CREDIT if request.role == "reviewer" else None
    assert stage.refine(mode="code", verify="make", workspace=True).verify.passed
    change_the_draft(stage)
    stage.script = lambda request: NO_CREDIT  # so that its writer cannot repair it
    outcome = stage.resume()
    assert (outcome.result, outcome.verify.passed) == ("patch of changed", False)


def test_a_reply_that_was_bought_for_another_text_is_not_taken_for_the_new_one(stage):
    stage.script = lambda request: review(problem="Of the old text.") if request.role == "reviewer" else None
    stage.refine()
    cut_before(stage, "step_finished", REVIEW)
    change_the_draft(stage)
    stage.script = lambda request: review(problem="Of the new text.") if request.role == "reviewer" else None
    stage.resume()
    [written] = stage.state.every(ReviewWritten)
    assert written.review.findings[0].problem == "Of the new text."


def test_a_lane_that_failed_on_the_old_text_gets_its_turn_at_the_new_one(stage):
    stage.script = lambda request: Fault(Trouble.REJECTED, "flagged") if request.place.key == REVIEW else None
    stage.refine("1x2x1", {"reviewer": pool("reviewer", 2)})
    assert len(stage.state.every(ReviewWritten)) == 1
    cut_before(stage, "cost_summary")
    change_the_draft(stage)
    stage.script = lambda request: None
    stage.resume()
    assert sorted(written.slot for written in stage.state.every(ReviewWritten)) == [0, 1]


def test_a_halt_delivers_no_best_text_from_before_the_change_and_the_files_agree(stage, tmp_path):
    stage.folder = folder = tmp_path / "files"
    stage.refine("1x1x2")
    assert (folder / "round-2/synthesis.md").exists()
    cut_before(stage, "cost_summary")
    change_the_draft(stage)
    stage.script = lambda request: NO_CREDIT if request.role == "synthesizer" else None
    outcome = stage.resume()

    assert (outcome.exit_code, tag_of("changed") in outcome.result) == (3, True)
    assert (stage.state.every(SynthesisWritten), stage.state.rounds_finished) == ([], 0)
    assert all("changed" in kept.result.text for kept in stage.state.every(BestText))
    assert (folder / "final.md").read_text().strip() == outcome.result.strip()
    names = sorted(path.name.partition("-")[0] for path in folder.glob("round-*/*"))
    assert names == ["candidate", "review"]


@pytest.mark.parametrize("shape", ["1x1x2", "2x2x2"])
def test_a_run_that_is_asking_again_can_be_cut_anywhere_and_buys_nothing_twice(stage, shape):
    stage.refine(shape)
    cut_before(stage, "cost_summary")
    change_the_draft(stage)
    start = len(stage.path.read_bytes().splitlines())
    expected = stage.resume()
    asked, lines = sorted(call.key for call in stage.sent), stage.path.read_bytes().splitlines(keepends=True)
    notes = set(stage.state.conclusions())
    for end in range(start, len(lines) - 1):
        stage.path.write_bytes(b"".join(lines[:end]))
        calls = read_journal(stage.path)[1].calls.values()
        stage.sent.clear()
        outcome = stage.resume()
        old = len([line for line in lines[:start] if b'"call_started"' in line])
        answered = [call.started.key for call in list(calls)[old:] if call.finished]
        assert sorted([*answered, *(call.key for call in stage.sent)]) == asked, end
        assert (outcome.result, set(stage.state.conclusions())) == (expected.result, notes), end
