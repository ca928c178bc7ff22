"""In a project too large to show whole, only the writer gets the survey."""

import json

from tests.support.projects import edit, write
from tests.support.server import Reply

STOPS = "".join(f"def stop_{n}(zones):\n    return zones * {n}  # the fare of a long trip\n\n\n" for n in range(200))
PROJECT = {
    "fares.py": "def fare(zones):\n    return zones * 2\n",
    "till.py": "from fares import fare\n\n\ndef ring_up(zones):\n    return fare(zones) + 3333\n",
    **{f"routes/route_{n}.py": STOPS for n in range(20)},
}


def test_reviewers_and_the_enricher_read_a_fraction_of_what_the_writer_reads(crossfire, server):
    write(crossfire.folder / "p", PROJECT)
    server.answer(Reply(edit("fares.py", "    return zones * 2", "    return min(zones * 2, 20)")), role="generator")
    server.answer(Reply(json.dumps({"findings": [], "verdict": "clean"})), role="reviewer")
    ended = crossfire("run", "--mode", "code", "Cap the fare of a long trip.", "--workspace", "p", "--no-run", "--json")
    assert (ended.code, ended.json["reviewed"], ended.json["gain"]["is_first_draft"]) == (0, "yes", True)

    (writer,), (enricher,), reviewers = map(server.calls_by, ("generator", "enricher", "reviewer"))
    assert max(len(call.prompt) for call in [enricher, *reviewers]) < len(writer.prompt) / 3
    assert {"3333" in call.prompt for call in reviewers} == {True}


def test_reviewers_get_what_the_writer_read_but_for_long_reads_of_the_files_that_it_changed(crossfire, server):
    write(crossfire.folder / "p", PROJECT | {"notes.txt": "A QUAY\n"})
    reads = json.dumps({"crossfire_look": [{"read": "routes/route_0.py"}, {"read": "notes.txt"}]})
    server.answer(Reply(reads), role="generator", times=1)
    server.answer(Reply(edit("routes/route_0.py", "def stop_0(zones):", "def stop_0(zones=1):")), role="generator")
    server.answer(Reply(json.dumps({"findings": [], "verdict": "clean"})), role="reviewer")
    ended = crossfire("run", "--mode", "code", "Give stop_0 a default.", "--workspace", "p", "--no-run", "--no-enrich")
    assert ended.code == 0, ended.err
    assert "def stop_100(" in server.calls_by("generator")[1].prompt
    assert {("A QUAY" in call.prompt, "def stop_100(" in call.prompt) for call in server.calls_by("reviewer")} == {
        (True, False)
    }
