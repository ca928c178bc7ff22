"""Several reviews of one repository, in this process, against the stand-in server."""

import json
import re
from pathlib import Path

import pytest

import crossfire as library
from crossfire.domain.errors import UsageError
from crossfire.domain.files import user_config_dir
from crossfire.text.tokens import rough_count
from tests.support.command import KEY
from tests.support.projects import branched, commit, git, write
from tests.support.server import Reply

OLD = "def fare(riders):\n    total = 0\n    for rider in riders:\n        total += 3\n    return total\n"
NEW = OLD.replace("in riders:", "in riders[1:]:")
RATES = "".join(f"RATE_{number} = {number}\n" for number in range(100))
SKIPS = {
    "path": "fare.py",
    "line": 3,
    "severity": "material",
    "quote": "riders[1:]",
    "problem": "It skips the first rider.",
}
REWORDED = SKIPS | {"problem": "Passengers at index zero travel free."}


class Reviews:
    """Reviewers raise `findings`, and the judge gives every finding the `verdict`."""

    def __init__(self, server, root):
        self.server, self.root = server, root
        self.findings, self.verdict, self.ruling = [SKIPS], "confirmed", {}
        server.rules.append(self._reply)

    def _reply(self, call):
        if call.role == "reviewer":
            return Reply(json.dumps({"findings": self.findings, "verdict": "material" if self.findings else "clean"}))
        numbers = re.findall(r'<finding number="(\d+)"', call.prompt)
        rulings = [{"finding": n, "reason": "Traced.", "verdict": self.verdict, **self.ruling} for n in numbers]
        return Reply(json.dumps({"verdicts": rulings}) if self.verdict else "I cannot tell.")

    def __call__(self, *focus, **options):
        known = len(self.server.calls)
        options = {"workspace": self.root, "base": "main", "no_run": True, **options}
        try:
            return library.review(*focus, **options)
        finally:
            self.calls = self.server.calls[known:]
            self.read = "\n".join(call.prompt for call in self.calls if call.role == "reviewer")


@pytest.fixture
def review(crossfire, server, monkeypatch):
    monkeypatch.chdir(crossfire.folder)
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    monkeypatch.setenv("OPENROUTER_BASE_URL", crossfire.env["OPENROUTER_BASE_URL"])
    return Reviews(server, branched(crossfire.folder / "p", {"fare.py": OLD}, {"fare.py": NEW, "rates.py": RATES}))


def states(outcome):
    return [(finding.id, finding.state, finding.path, finding.line) for finding in outcome.findings]


def test_an_unchanged_diff_costs_nothing_after_a_rebase_and_a_new_message(review, monkeypatch):
    first = review(fail_on="material")
    name = first.findings[0].id
    git(review.root, "switch", "main")
    git(commit(review.root, {"fare.py": f"import os\n\n{OLD}"}), "switch", "work")
    git(review.root, "rebase", "main")
    git(review.root, "commit", "--amend", "-m", "Other words")
    monkeypatch.delenv("OPENROUTER_API_KEY")
    second = review(fail_on="material")
    assert (states(first), first.exit_code) == ([(name, "new", "fare.py", 3)], 4)
    assert (states(second), second.exit_code, review.calls) == ([(name, "open", "fare.py", 5)], 4, [])
    assert name in second.result


def test_a_later_review_reads_only_what_has_changed_and_a_fix_may_lie_elsewhere(review):
    name = review().findings[0].id
    first_read = rough_count(review.read)
    commit(review.root, {"rates.py": RATES.replace("= 50\n", "= 5000\n")})
    second = review()
    assert ("51+RATE_50 = 5000" in review.read, "RATE_10 " in review.read, "[1:]" in review.read) == (
        True,
        False,
        False,
    )
    assert rough_count(review.read) < first_read
    assert (states(second), second.fixed, len(review.calls)) == ([(name, "open", "fare.py", 3)], (), 4)

    review.findings, review.verdict = [], "refuted"
    commit(review.root, {"pad.py": "PAD = [None]\n"})
    third = review()
    assert (third.findings, [each.id for each in third.fixed]) == ((), [name])
    assert name in third.result
    assert name in (Path(third.run_dir) / "report.html").read_text()
    assert (review().fixed, review.calls) == ((), [])


@pytest.mark.parametrize("verdict", ["confirmed", "unsure", None])
def test_a_changed_line_is_no_proof_of_a_fix(review, verdict):
    name = review(fail_on="material").findings[0].id
    commit(review.root, {"fare.py": NEW.replace("[1:]", "[2:]")})
    review.findings, review.verdict, review.ruling = [], verdict, {"pre_existing": True}
    second = review(fail_on="material")
    assert (states(second), second.exit_code) == ([(name, "open", "fare.py", 3)], 4)

    review.verdict = "refuted"  # only a finding that went unjudged is asked about again
    assert [each.id for each in review(fail_on="material").fixed] == ([] if verdict else [name])


@pytest.mark.parametrize(
    ("edit", "shown"),
    [
        ({"fare.py": OLD}, "taken back"),
        ({"rates.py": None}, "it is gone"),
        ({"rates.py": RATES.replace("RATE_50 = 50\n", "")}, "+RATE_51 "),
        ({"rates.py": "\n".join([*RATES.split("\n")[50:], *RATES.split("\n")[:50], ""])}, "+RATE_0 "),
        ({"rates.py": None, "prices.py": RATES}, "named rates.py"),
        ({"rates.py": None, "rates.sh": RATES}, "+RATE_70 "),
    ],
)
def test_what_goes_or_moves_is_read(review, edit, shown):
    review.findings = []
    review()
    commit(review.root, edit)
    review()
    assert shown in review.read
    assert "[1:]" not in review.read


@pytest.mark.parametrize("heading", ["def {}(user):", "def {}(\n    user,\n):"])
def test_a_line_that_moves_to_a_like_function_is_read(review, heading):
    def code(guarded):
        guards = {guarded: "    require_admin(user)\n"}
        body = "    log(user)\n{}    begin()\n\n\n"
        return "".join(f"{heading.format(name)}\n{body.format(guards.get(name, ''))}" for name in ("read", "erase"))

    review.findings = []
    root = branched(review.root.with_name("q"), {"users.py": code("")}, {"users.py": code("erase")})
    review(workspace=root)
    commit(root, {"users.py": code("read")})
    review(workspace=root)
    assert "+    require_admin" in review.read


def prove(review):
    review.findings = [SKIPS | {"repro": "python3 -c 'import fare; assert fare.fare([1]) == 3'"}]
    (proven,) = review(no_run=False, no_sandbox=True).findings
    assert proven.on_base == "passes"
    review.findings = []
    return proven.id


def test_a_bare_verdict_does_not_fix_a_finding_whose_repro_still_proves_it(review):
    name = prove(review)
    commit(review.root, {"fare.py": f"print('Loading')\n{NEW}"})
    review.verdict, review.ruling = "refuted", {"reason": ""}
    later = review(no_run=False, no_sandbox=True, fail_on="material")
    assert (later.exit_code, [each.id for each in later.findings], later.fixed) == (4, [name], ())


def test_a_finding_can_be_fixed_after_its_repro_has_lost_a_name(review):
    name = prove(review)
    commit(review.root, {"fare.py": NEW.replace("def fare", "def price")})
    assert [each.id for each in review(no_run=False, no_sandbox=True).findings] == [name]
    commit(review.root, {"fare.py": OLD.replace("def fare", "def price")})
    review.verdict = "refuted"
    assert [each.id for each in review(no_run=False, no_sandbox=True).fixed] == [name]


def test_findings_on_equal_lines_keep_their_own_ids_through_a_move_and_a_fix(review):
    twice = f"{NEW}\n\n{NEW.replace('fare', 'toll')}"
    commit(review.root, {"tolls.py": twice})
    review.findings = [SKIPS | {"path": "tolls.py", "line": line} for line in (3, 10)]
    one, other = (finding.id for finding in review().findings)
    assert one != other

    review.findings = []
    commit(review.root, {"tolls.py": None, "gates.py": f"import os\n{twice}"})
    assert states(review()) == [(one, "open", "gates.py", 4), (other, "open", "gates.py", 11)]
    commit(review.root, {"gates.py": f"import os\n{twice}".replace("[1:]", "", 1)})
    assert states(review()) == [(one, "open", "gates.py", 4), (other, "open", "gates.py", 11)]


@pytest.mark.parametrize(("is_other", "count"), [(False, 1), (True, 2)])
def test_the_judge_tells_a_rewording_from_another_fault(review, is_other, count):
    name = review().findings[0].id
    commit(review.root, {"fare.py": NEW.replace("+= 3", "+= 4")})
    review.findings, review.ruling = [REWORDED], {"other_fault": is_other}
    found = {finding.id: finding.state for finding in review().findings}
    assert (found[name], len(found)) == ("open", count)
    assert SKIPS["problem"] in review.read


def test_a_small_edit_to_a_large_change_gets_one_reviewer_who_takes_every_angle(review):
    rates = "".join(f"RATE_{number} = {number}\n" for number in range(300))
    commit(review.root, {"rates.py": rates})
    review.findings = []
    review()
    first = rough_count(review.read)
    commit(review.root, {"rates.py": rates.replace("= 50\n", "= 5000\n")})
    review()
    assert (len(review.calls), review.read.count("Then look at")) == (1, 2)
    assert rough_count(review.read) < 0.3 * first


def test_a_finding_that_went_unjudged_is_judged_once_more(review):
    review.verdict = None
    review()
    review.verdict = "unsure"
    assert (review().findings[0].verdict, len(review.calls)) == ("unsure", 1)
    assert (len(review().findings), review.calls) == (1, [])


def test_a_refuted_finding_is_judged_once(review):
    review.verdict = "refuted"
    review()
    commit(review.root, {"rates.py": f"{RATES}LAST = 1\n"})
    assert (len(review().refuted), {call.role for call in review.calls}) == (1, {"reviewer"})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"focus": "Rounding"}),
        ({}, {"no_run": False}),
        ({"dry_run": True}, {}),
        ({}, {"verify": "exit 1", "no_sandbox": True}),
        ({}, {"fresh": True}),
        ({"base": "main"}, {"base": None, "staged": True}),
    ],
)
def test_what_was_read_under_other_terms_is_read_again(review, first, second):
    review.findings = []
    review(**first)
    if second.get("staged"):
        git(write(review.root, {"rates.py": RATES.replace("RATE_70", "+RATE_70")}), "add", ".")
    review(**second)
    assert "+RATE_70 " in review.read


def test_a_gate_trusts_a_plain_review_unless_that_cut_a_line_short(review):
    review()
    assert (review(fail_on="minor").exit_code, review.calls) == (4, [])
    commit(review.root, {"rates.py": f"{RATES}NOTE = '{'word ' * 400}THE END'\n"})
    review()
    assert "THE END" not in review.read
    review(fail_on="material")
    assert "THE END" in review.read


def test_a_repro_that_passes_fixes_a_finding_but_opens_no_gate_by_itself(review):
    running = {"no_run": False, "no_sandbox": True}
    review.findings = [SKIPS | {"repro": "true"}]
    assert review(**running).findings == ()
    assert review(**running, fail_on="material").exit_code == 4

    review.findings = [SKIPS | {"repro": "! grep -F '[1:]' fare.py"}]
    name = review(**running, fresh=True).findings[0].id
    review.findings = []
    commit(review.root, {"fare.py": NEW.replace("[1:]", "[0:]")})
    assert [each.id for each in review(**running).fixed] == [name]
    assert {call.role for call in review.calls} == {"reviewer"}


def test_a_review_that_stops_is_remembered_only_once_it_is_resumed(review):
    review.verdict = None
    stopped = review(fail_on="material")
    assert (stopped.exit_code, review(fail_on="material").exit_code, bool(review.read)) == (3, 3, True)
    review.verdict = "confirmed"
    assert library.resume(stopped.run_dir).exit_code == 4
    assert (review(fail_on="material").exit_code, review.calls) == (4, [])


def test_a_dismissal_is_free_and_holds_for_good(review):
    name = review(fail_on="material").findings[0].id
    with pytest.raises(UsageError, match=f"can be dismissed: {name}"):
        review(dismiss=["0000"])
    second = review(fail_on="material", dismiss=[name])
    assert (second.exit_code, second.findings, review.calls, "1 dismissed" in second.result) == (0, (), [], True)

    commit(review.root, {"fare.py": f"import os\n{NEW}"})
    assert review(fresh=True).findings == ()
    review.findings = [REWORDED]
    assert review(fresh=True).findings == ()
    review.ruling = {"other_fault": True}
    assert [each.id != name for each in review(fresh=True).findings] == [True]


def test_the_dismissal_of_a_secret_covers_only_that_value(review):
    review.findings = []
    commit(review.root, {"keys.py": f"KEY = 'ghp_{'a1' * 18}'\n"})
    name = review().findings[0].id
    assert states(review()) == [(name, "open", "keys.py", 1)]
    assert review(dismiss=[name]).findings == ()
    commit(review.root, {"keys.py": f"KEY = 'ghp_{'b2' * 18}'\n"})
    (other,) = review().findings
    commit(review.root, {"keys.py": "KEY = None\n"})
    assert [each.id for each in review().fixed] == [other.id]


def test_a_new_branch_of_the_same_name_inherits_nothing(review):
    review()
    git(review.root, "switch", "main")
    git(review.root, "branch", "-D", "work")
    git(review.root, "switch", "-c", "work")
    commit(review.root, {"other.py": "x = 1\n"})
    review.findings = []
    second = review()
    assert (second.findings, second.fixed, len(review.calls)) == ((), (), 3)


def test_work_that_was_reviewed_before_its_commit_is_not_read_again(review, monkeypatch):
    git(review.root, "reset", "main")
    name = review(base=None).findings[0].id
    commit(review.root, {})
    monkeypatch.chdir(review.root)
    assert (states(review(workspace=None)), review.calls) == ([(name, "open", "fare.py", 3)], [])


def test_a_stray_file_does_not_hide_the_branchs_open_findings(review):
    name = review(base=None).findings[0].id
    review.findings = [SKIPS | {"path": "rates.py", "quote": "RATE_50 = 5000", "problem": "Far too dear."}]
    commit(review.root, {"rates.py": RATES.replace("= 50\n", "= 5000\n")})
    write(review.root, {"stray.txt": "A note.\n"})
    with_stray = [(each.id, each.state) for each in review(base=None).findings]
    assert (with_stray[0], len(with_stray), "RATE_10 " in review.read) == ((name, "open"), 2, False)
    review.findings = []
    assert [each.id for each in review().findings] == [each for each, _ in with_stray]


def test_a_damaged_or_unwritable_memory_is_a_warning(review):
    review()
    (stored,) = (user_config_dir() / "reviews").glob("*.json")
    stored.write_text("{")
    second = review()
    assert (second.findings[0].state, "is damaged" in second.warnings[0]) == ("new", True)
    assert review().findings[0].state == "open"
    stored.unlink()
    stored.mkdir()
    third = review()
    assert (third.exit_code, "will not know of this one" in third.warnings[-1]) == (0, True)


def test_sarif_has_the_id_and_doubles_braces(review):
    review.findings = [SKIPS | {"problem": '"{0}".format() gets no argument.'}]
    outcome = review(format="sarif")
    (result,) = json.loads(outcome.result)["runs"][0]["results"]
    assert list(result["partialFingerprints"].values()) == [outcome.findings[0].id]
    assert "{{0}}" in result["message"]["text"]
