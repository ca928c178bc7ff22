"""Whole runs on a workspace that is frozen in part, in this process, against the stand-in server."""

import json

import pytest

import crossfire as library
from crossfire.domain.errors import UsageError
from crossfire.workspace import snapshot
from tests.support.command import KEY
from tests.support.projects import branched, edit, write
from tests.support.server import Reply, error

FARE = "def fare_for(riders):\n    return len(riders)\n"
FILES = {
    "shop/fare.py": FARE,
    "web/till.py": "print(fare_for(['THE CALLER']))\n",
    "far/tickets.py": "KINDS = ['single', 'season']\n",
    "far/check.sh": "grep -q weekly far/tick*.py || { echo $(ls far/tick*.py):1: no such kind; exit 1; }\n",
}
ONE_DRAFT = {"mode": "code", "num_generators": 1, "num_rounds": 1, "num_reviewers_per_candidate": 0, "enrich": False}


@pytest.fixture
def root(crossfire, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_FILES", 0)
    monkeypatch.setattr(snapshot, "MAX_FILES_FOR_A_CHANGE", 0)
    monkeypatch.chdir(crossfire.folder)
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    monkeypatch.setenv("OPENROUTER_BASE_URL", crossfire.env["OPENROUTER_BASE_URL"])
    return crossfire.folder / "p"


def test_a_review_shows_callers_and_places_a_finding_in_any_file(root, server):
    branched(root, FILES, {"shop/fare.py": FARE.replace("len(riders)", "len(riders[1:])")})
    finding = {"path": "far/tickets.py", "severity": "material", "quote": "'single', 'season'", "problem": "Unpaid."}
    server.answer(Reply(json.dumps({"findings": [finding], "verdict": "material"})), role="reviewer")
    outcome = library.review(workspace=root, base="main", no_run=True)
    prompt = server.calls_by("reviewer")[0].prompt
    assert ("THE CALLER" in prompt, "far/: check.sh, tickets.py" in prompt, "season" in prompt) == (True, True, False)
    assert [(each.path, each.line) for each in outcome.findings] == [("far/tickets.py", 1)]


def test_a_code_run_shows_what_the_check_points_to_and_resumes(root, server, crossfire):
    write(root, FILES)
    server.answer(error(402, "No credit"), times=1)
    server.answer(Reply(edit("far/tickets.py", "KINDS = ['single', 'season']", "KINDS = ['weekly']")), role="generator")
    options = {"workspace": root, "verify": "sh far/c*.sh", "no_sandbox": True, "run_dir": crossfire.run_dir}
    assert not library.run("Make it pass.", **options, **ONE_DRAFT).result
    assert "'single', 'season'" in server.calls[0].prompt

    root.rename(root.with_name("moved"))
    with pytest.raises(UsageError, match="too large to be kept whole"):
        library.resume(crossfire.run_dir)
    root.with_name("moved").rename(root)
    write(root, {"web/till.py": "changed\n"})
    outcome = library.resume(crossfire.run_dir, no_sandbox=True)
    assert any("kept no copy of them: web/till.py" in warning for warning in outcome.warnings)
    assert "+KINDS = ['weekly']" in outcome.result
