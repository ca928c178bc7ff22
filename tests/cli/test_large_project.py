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
