"""A bug in a project that is larger than a prompt, as a user meets it."""

import json
import sys

import pytest

from tests.support.projects import edit, write
from tests.support.server import Reply

TEST = "import unittest\n\nfrom tides import height\n\n\nclass T(unittest.TestCase):\n    def test_noon(self):\n"
FIX = edit("tides.py", "    return hour - 3", "    return max(0, hour - 3)")
NIGHT = "        self.assertEqual(height(6), 3)"
ADDED = edit("test_tides.py", NIGHT, f"{NIGHT}\n\n    def test_night(self):\n        self.assertEqual(height(1), 0)")
CLEAN = Reply(json.dumps({"strengths": [], "findings": [], "verdict": "clean"}))


def look(*requests):
    return Reply(json.dumps({"crossfire_look": requests}))


@pytest.fixture
def project(crossfire):
    files = {f"far/m{n}.py": "".join(f"x{n}_{k} = {k * 7919}\n" for k in range(400)) for n in range(30)}
    files |= {"tides.py": "def height(hour):\n    return hour - 3\n", "test_tides.py": f"{TEST}{NIGHT}\n"}
    return write(crossfire.folder / "project", files | {"far/z/log.txt": "BERTH-1\n", ".env": "KEY=HIDDEN-1\n"})


@pytest.fixture
def run(crossfire, server, project):
    def run(*flags):
        server.answer(CLEAN, role="reviewer")
        task = ("--mode", "code", "Mend the night tide.", "--workspace", project, "--run-dir", crossfire.run_dir)
        return crossfire("run", *task, "--num-reviewers-per-candidate", 1, *flags)

    return run


def replies(server, role, *texts):
    for text in texts:
        server.answer(text if isinstance(text, Reply) else Reply(text), role=role, times=1)


def test_what_the_scout_reads_goes_to_everyone_and_to_a_revision(run, crossfire, server, project):
    replies(server, "enricher", look({"read": "far/z/log.txt"}, {"read": ".env"}, {"grep": "KEY="}))
    replies(server, "generator", FIX, FIX)
    ended = run()
    assert ended.code == 0, ended.err
    assert "ash/brief read far/z/log.txt" in ended.err
    assert "read far/z/log.txt" in (crossfire.run_dir / "report.html").read_text()
    assert ["BERTH-1" in call.prompt for call in server.calls] == [False, True, True, True]
    assert not any("HIDDEN" in call.prompt for call in server.calls)

    write(project, {"far/z/log.txt": "BERTH-2\n"})
    write(crossfire.folder, {"more.txt": "QUAY-9"})
    assert crossfire("revise", crossfire.run_dir, "--feedback", "Plainer.", "--context-file", "more.txt").code == 0
    prompt = server.calls_by("generator")[-1].prompt
    assert all(words in prompt for words in ("BERTH-2", "QUAY-9", "\n+    return max(0, hour - 3)"))
    assert "BERTH-1" not in prompt


@pytest.mark.parametrize(("second", "proves"), [(FIX + ADDED, True), ("No test can show it.", False)])
def test_a_writer_whose_pass_shows_nothing_is_asked_once_for_a_test(run, server, second, proves):
    replies(server, "generator", FIX, second)
    ended = run("--no-enrich", "--json", "--verify", f"{sys.executable} -m unittest test_tides")
    assert (ended.code, ended.json["verify"]["proves_change"]) == (0, proves)
    assert [call.role for call in server.calls] == ["generator", "generator", "reviewer"]
    assert "max(0, hour - 3)" in ended.json["result"]
    assert ("test_night" in ended.json["result"], "proves nothing" in ended.err) == (proves, not proves)
    assert ended.json["notes"] == ("" if proves else second)
