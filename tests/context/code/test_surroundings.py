import pytest

from crossfire.context.code.neighbours import Neighbours
from crossfire.context.code.project import Project
from crossfire.context.code.project_corpus import ProjectCorpus
from crossfire.context.code.survey import survey
from crossfire.domain.spec import Document
from crossfire.edits.review_diffs import diff_in_functions, files_in
from crossfire.text.tokens import rough_count
from tests.support.languages import documents, padded

TASK = "Fix the fare of a long trip."
FAILURE = "E       assert 9 == 8\n\ntests/test_fares.py:5: AssertionError"
FILLER = "".join(f"def stop_{n}(zones):\n    return zones * {n} + {n}  # of a long trip\n\n\n" for n in range(300))
FARES = f"from ferry.rates import base_rate\n\n\ndef fare(zones):\n    return base_rate() * zones\n\n\n{FILLER}"
FARES += "def day_ticket():\n    return fare(3) + 1111\n"
FIXED = FARES.replace("import base_rate", "import base_rate, rebate").replace(
    "    return base_rate() * zones\n",
    "    whole = base_rate() * zones\n    less = rebate(zones)\n    return whole - less\n",
)
FILES = {
    "AGENTS.md": "Prices are whole cents. " * 150,
    "ferry/fares.py": FARES,
    "ferry/rates.py": "def base_rate():\n    return 3\n\n\ndef rebate(zones):\n    return 2222 if zones > 2 else 0\n",
    "ferry/till.py": "from ferry.fares import fare\n\n\ndef ring_up(zones):\n    return fare(zones) + 3333\n",
    "tests/test_fares.py": "from ferry.fares import fare\n\n\ndef test_long_trip():\n    assert fare(3) == 8\n",
}
CHANGE = files_in(diff_in_functions("ferry/fares.py", FARES, FIXED))


def corpus(files, failure=FAILURE, more=()):
    given = [*documents(files, ()), *more]
    return ProjectCorpus(given, rough_count, survey(given, failure=failure, task=TASK), failure)


def shown(whole, changes):
    return whole.narrowed_to(changes).extract(TASK, 100_000)


def test_a_reviewer_gets_what_the_change_uses_its_callers_and_its_tests():
    whole = corpus(padded(FILES), more=[Document(name="report.md", text="It charges too much.", pinned=True)])
    extract = shown(whole, CHANGE)
    for wanted in ("2222", "3333", "fare(3) == 8", FAILURE, FILES["AGENTS.md"].strip(), "It charges too much."):
        assert wanted in extract.text
    assert "def day_ticket():\n    return fare(3) + 1111" in extract.text  # the change has moved these lines
    assert "hold/ (60)" in extract.text
    assert "def fare(zones)" not in extract.text  # the diff has it
    assert extract.tokens < 4500 < whole.extract(TASK, 100_000).tokens


def test_a_new_file_leads_to_what_it_imports_also_beside_an_empty_one():
    added = "from ferry.rates import rebate\n\n\ndef saving(zones):\n    return rebate(zones)\n"
    files = {"ferry/more/__init__.py": "", "ferry/more/saving.py": added, "ferry/more/py.typed": ""}
    changes = files_in("\n".join(diff_in_functions(path, None, text) for path, text in files.items()))
    assert [file.path for file in changes] == ["ferry/more/saving.py"]
    assert "2222" in shown(corpus(padded(FILES), failure=""), changes).text


def test_a_deleted_file_leads_to_its_users():
    changes = files_in(diff_in_functions("ferry/fares.py", FARES, None))
    assert "3333" in shown(corpus(padded(FILES), failure=""), changes).text


@pytest.mark.parametrize("changes", [(), CHANGE], ids=["overview", "change"])
def test_a_long_failure_is_cut_and_the_writers_extract_stays_as_it_was(changes):
    whole = corpus(padded(FILES), failure=f"{FAILURE}\n" + "a line of the log\n" * 1000)
    before = whole.extract(TASK, 100_000).text
    extract = shown(whole, changes)
    assert FAILURE in extract.text
    assert extract.tokens < 5500
    assert whole.extract(TASK, 100_000).text == before


def test_a_small_project_is_shown_whole():
    assert shown(corpus(FILES), CHANGE).is_whole


def test_the_users_of_a_deleted_file_are_found():
    left = {path: text for path, text in FILES.items() if path != "ferry/rates.py"}
    deletion = files_in(diff_in_functions("ferry/rates.py", FILES["ferry/rates.py"], ""))
    neighbours = Neighbours(Project(left), deletion)
    assert [passage.path for passage in neighbours.of(deletion[0])] == ["ferry/fares.py"]
