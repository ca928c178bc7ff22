from dataclasses import replace

import pytest

import crossfire
from crossfire.domain.seats import FREE
from crossfire.formats.refine import flow
from crossfire.store.journal import read_journal
from crossfire.views.summary import estimate_lines
from tests.engine.test_budget import estimate_for
from tests.support.stage import seat


@pytest.fixture
def dry_run(tmp_path, monkeypatch):
    def run(shortest):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(flow, "FORMAT", replace(flow.FORMAT, shortest=shortest))
        outcome = crossfire.run("A toast", mode="write", enrich=True, dry_run=True, run_dir=tmp_path / "run")
        return outcome.estimate, estimate_lines(outcome.estimate, read_journal(tmp_path / "run/events.jsonl")[1])

    return run


def test_the_estimate_has_a_figure_for_a_run_that_is_approved_at_once(dry_run):
    estimate, lines = dry_run(lambda options, place: place.round <= 1 and place.phase != "synthesis")
    assert estimate.calls_at_once == 5
    assert 0 < estimate.at_once < estimate.likely / 3
    assert {line.role for line in estimate.lines if not line.at_once} == {"synthesizer", "judge"}
    assert lines[-1].startswith("Estimate: 5 to ")
    assert ("At once" in lines[0], "if approved at once, likely $" in lines[-1]) == (True, True)
    assert lines[-1].endswith(" The cap is $5.00.")
    assert (estimate.upper > 5, lines[0].endswith("Uncapped")) == (True, True)


@pytest.mark.parametrize("shortest", [None, lambda options, place: True])
def test_a_run_that_cannot_end_sooner_shows_two_figures(dry_run, shortest):
    estimate, lines = dry_run(shortest)
    assert estimate.at_once == (estimate.likely if shortest else None)
    assert "once" not in "".join(lines)


@pytest.mark.parametrize(
    ("provider", "ending"), [("lab", "($0) unless the server bills for them."), ("local", "($0).")]
)
def test_a_server_on_this_machine_is_not_said_to_be_free_for_certain(stage, provider, ending):
    free = (seat("any/m", price=FREE).model_copy(update={"provider": provider}),)
    stage.refine(roster=dict.fromkeys(("generator", "reviewer", "synthesizer"), free))
    assert estimate_lines(estimate_for(stage).estimate(), stage.state)[0].endswith(ending)
