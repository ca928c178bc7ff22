"""Findings that come with a command, and drafts that go back to their writer."""

import json
import re

import pytest

from crossfire.domain.copies import CommandRun
from crossfire.domain.results import CheckRun, Finding, Trial, TriedFinding
from tests.support.loop import CLEAN, keys, play, prompt, settled
from tests.support.stage import REFUSAL, After, seat

DRAFT, FIX, MERGE = "r1/drafts/0/write", "r1/drafts/0/fix", "r1/merge"
REVIEW = "r1/drafts/0/review/0"
CODE = {"mode": "code", "workspace": True, "verify": "make"}


class Words:
    """A workbench and its copies. Code is a set of CAPITAL words. A reply adds its own, or takes one out with "-".

    A command passes if the code has its word. The check fails on SLIP, and on OLD as it did before any change.
    """

    can_run = True

    def __init__(self):
        self.ran = []

    async def try_out(self, reply, shown_whole, may_cut=False, tree=""):
        words = {*tree.split(), *re.findall(r"\b[A-Z]{3,}\b", reply)} - set(re.findall(r"-([A-Z]{3,})", reply))
        tree, has_failure = " ".join(sorted(words)), bool(words & {"SLIP", "OLD"})
        check = CheckRun(
            command="make",
            passed=not has_failure,
            exit_code=int(has_failure),
            seconds=1,
            output=f"log of {tree}",
            proves_change="IDLE" not in words,
        )
        return Trial(
            files=("a.py",),
            tree=tree,
            patch=tree,
            diff=f"+{tree}",
            check=check,
            wants_test="IDLE" in words,
            has_only_old_failures=has_failure and "SLIP" not in words,
        )

    def texts(self, tree):
        return {}

    async def release(self, owner):
        pass

    async def reproduce(self, tree, command):
        self.ran.append((tree, command))
        if command == "hang":
            return CommandRun(exit_code=None, seconds=9, output="", stopped_by="the time limit of 9 s")
        code = 127 if command == "typo" else int(command not in tree.split())
        return CommandRun(exit_code=code, seconds=1, output=f"no {command} in {tree}")


@pytest.fixture(autouse=True)
def words(stage):
    stage.workbench = stage.copies = Words()
    return stage.copies


def objects(*repros, severity="material"):
    findings = [{"severity": severity, "problem": f"It lacks {repro}.", "repro": repro} for repro in repros]
    return json.dumps({"findings": findings, "verdict": severity})


def rules(verdict):
    return json.dumps({"verdicts": [{"finding": 1, "reason": "So says the task.", "verdict": verdict}]})


def coding(stage, shape, replies, **options):
    return play(stage, shape, {DRAFT: "CODE", "reviewer": CLEAN, **replies}, **CODE | options)


def outcomes(ended):
    return {finding.repro: finding.outcome for finding in ended.gain.findings}


REJECTS = '<reject finding="1">Nobody asked for x < 0.</reject>'


def test_a_refuted_finding_buys_nothing(stage):
    ended = coding(stage, "1x1x3", {REVIEW: objects("CODE")})
    assert (keys(stage), ended.exit_code, ended.open_findings) == ([DRAFT, REVIEW], 0, ())
    assert (outcomes(ended), ended.gain.is_first_draft, ended.reviewed) == ({"CODE": "refuted"}, True, "yes")


def test_minor_bugs_are_fixed_by_the_author_in_one_pass(stage):
    replies = {REVIEW: objects("AAA", severity="minor"), "r1/drafts/0/review/1": objects("BBB", severity="minor")}
    ended = coding(stage, "1x2x3", {**replies, FIX: "AAA BBB"})
    assert (keys(stage)[3:], stage.sent[3].model) == ([FIX], stage.sent[0].model)
    assert all(part in prompt(stage, FIX) for part in ("no AAA in CODE", "no BBB in CODE"))
    assert (ended.result, ended.exit_code, ended.reviewed) == ("AAA BBB CODE", 0, "before_fixes")
    assert (outcomes(ended), ended.gain.is_first_draft) == ({"AAA": "fixed", "BBB": "fixed"}, False)


def test_one_reviewer_who_found_a_material_bug_reviews_its_fix(stage):
    ended = coding(stage, "1x3x3", {f"r1/drafts/0/review/{slot}": objects("AAA") for slot in (1, 2)} | {FIX: "AAA"})
    assert keys(stage)[4:] == [FIX, "r2/drafts/0/review/0"]
    finder = next(call.model for call in stage.sent if call.key == "r1/drafts/0/review/1")
    assert (stage.sent[-1].model, ended.result, ended.reviewed) == (finder, "AAA CODE", "yes")


def test_the_note_of_a_fix_replaces_the_drafts(stage):
    replies = {DRAFT: "CODE, but not for zero.", REVIEW: objects("AAA", severity="minor"), FIX: "AAA, for any number."}
    assert coding(stage, "1x1x1", replies).notes == "AAA, for any number."


def test_an_author_who_changes_nothing_is_heard(stage):
    ended = coding(stage, "1x1x1", {REVIEW: objects("AAA", severity="minor"), FIX: "It needs a newer parser."})
    assert (outcomes(ended), "It needs a newer parser." in ended.notes) == ({"AAA": "left"}, True)


def test_in_the_last_round_a_fix_needs_no_merge(stage):
    ended = coding(stage, "1x1x1", {REVIEW: objects("AAA"), FIX: "AAA"})
    assert (keys(stage), ended.exit_code, ended.reviewed) == ([DRAFT, REVIEW, FIX], 0, "before_fixes")


@pytest.mark.parametrize(("severity", "code"), [("material", 4), ("minor", 0)])
def test_no_claim_settles_a_repro_that_still_fails(stage, severity, code):
    replies = {REVIEW: objects("AAA", severity=severity), "generator": "Fixed. BBB", "synthesizer": settled("CCC")}
    ended = coding(stage, "1x1x2", replies)
    (finding,) = ended.open_findings
    assert (ended.exit_code, finding.reproduced, finding.output) == (code, True, f"no AAA in {ended.result}")


def test_a_hang_is_a_failure_and_a_command_that_cannot_start_is_an_opinion(stage):
    ended = coding(stage, "1x1x1", {REVIEW: objects("hang", "typo", severity="minor"), FIX: "Nothing."})
    assert [(finding.repro, finding.reproduced) for finding in ended.open_findings] == [("hang", True), ("typo", None)]
    assert "the time limit of 9 s" in prompt(stage, FIX)


def test_with_no_way_to_run_a_repro_is_not_asked_for_or_run(stage, words):
    words.can_run = False
    ended = coding(stage, "1x1x1", {REVIEW: objects("CODE"), MERGE: "Nothing."})
    assert ("repro" in prompt(stage, REVIEW), words.ran, ended.open_findings[0].reproduced) == (False, [], None)


def test_a_merge_that_brings_a_bug_back_loses_to_the_draft(stage):
    replies = {REVIEW: objects("AAA"), FIX: "AAA", MERGE: settled("NEW -AAA")}
    ended = coding(stage, "1x1x1", replies, early_stop=False)
    assert (ended.result, ended.exit_code, stage.calls("judge")) == ("AAA CODE", 0, [])


def test_a_fix_that_breaks_what_a_refuted_repro_tests_is_set_aside(stage):
    replies = {REVIEW: objects("AAA", severity="minor"), "r1/drafts/0/review/1": objects("CODE"), FIX: "AAA -CODE"}
    ended = coding(stage, "1x2x3", replies)
    assert (ended.result, ended.exit_code, outcomes(ended)) == ("CODE", 0, {"AAA": "left", "CODE": "refuted"})


def test_a_merge_that_breaks_what_a_refuted_repro_tests_loses_to_the_draft(stage):
    ended = coding(stage, "1x1x1", {REVIEW: objects("CODE"), MERGE: settled("NEW -CODE")}, early_stop=False)
    assert (ended.result, outcomes(ended), stage.calls("judge")) == ("CODE", {"CODE": "refuted"}, [])


def test_a_repro_that_only_another_draft_passes_is_no_fault_of_the_merge(stage):
    replies = {"r1/drafts/1/write": "OTHER", "r1/drafts/1/review/0": objects("OTHER"), MERGE: settled("MORE")}
    ended = coding(stage, "2x1x1", replies, final_pick=False)
    assert (ended.result, ended.exit_code, outcomes(ended)) == ("CODE MORE", 0, {"OTHER": "refuted"})


def test_an_earlier_text_meets_the_later_repros(stage):
    opinion = json.dumps({"findings": [{"severity": "material", "problem": "Unclear."}], "verdict": "material"})
    replies = {REVIEW: opinion, MERGE: settled("NEW"), "r2/drafts/0/review/0": objects("AAA")}
    ended = coding(stage, "1x1x2", {**replies, "r2/drafts/0/fix": "Nothing.", "r2/merge": "Nothing."})
    assert (ended.exit_code, outcomes(ended)) == (4, {"AAA": "left"})


def test_a_bug_of_one_draft_is_looked_for_in_the_others_and_the_merge_starts_from_the_best(stage, words):
    replies = {"r1/drafts/1/write": "AAA OTHER", REVIEW: objects("AAA"), FIX: "Nothing.", MERGE: settled("MORE")}
    ended = coding(stage, "2x1x1", replies, final_pick=False)
    assert (ended.result, ended.reviewed) == ("AAA MORE OTHER", "no")
    assert len(words.ran) == len(set(words.ran))


def test_fixes_that_break_the_check_are_set_aside(stage):
    ended = coding(stage, "1x1x1", {REVIEW: objects("AAA", severity="minor"), "generator": "AAA SLIP"})
    assert (ended.result, ended.exit_code, outcomes(ended)) == ("CODE", 0, {"AAA": "left"})


def test_the_authors_reason_is_enough_for_a_minor_finding(stage):
    ended = coding(stage, "1x1x3", {REVIEW: objects("AAA", severity="minor"), FIX: REJECTS})
    (finding,) = ended.gain.findings
    assert (keys(stage)[2:], finding.outcome, finding.reason) == ([FIX], "rejected", "Nobody asked for x < 0.")


def test_a_rejection_without_a_reason_is_void(stage):
    ended = coding(stage, "1x1x3", {REVIEW: objects("AAA", severity="minor"), FIX: '<reject finding="1"> </reject>'})
    assert outcomes(ended) == {"AAA": "left"}


@pytest.mark.parametrize(("verdict", "code"), [("refuted", 0), ("confirmed", 4), ("unsure", 4)])
def test_another_model_decides_a_dispute_over_a_material_finding_once(stage, verdict, code):
    roster = {"generator": (seat("ash/m"),), "judge": (seat("ash/m"), seat("ash/other"), seat("birch/m"))}
    replies = {REVIEW: objects("AAA"), FIX: REJECTS, MERGE: settled(REJECTS), "judge": rules(verdict)}
    ended = coding(stage, "1x1x1", replies, roster=roster)
    (judge,) = stage.calls("judge")
    assert (judge.model, ended.exit_code, bool(stage.calls("synthesizer"))) == ("birch/m", code, bool(code))
    assert all(part in judge.text for part in ("no AAA in CODE", "Nobody asked"))
    assert "So says the task." in ended.gain.findings[0].reason


def test_an_author_never_judges_its_own_dispute(stage):
    roster = dict.fromkeys(("generator", "reviewer", "synthesizer", "judge"), (seat("ash/m"),))
    replies = {REVIEW: objects("AAA"), FIX: REJECTS, MERGE: settled(REJECTS), "judge": rules("refuted")}
    assert (coding(stage, "1x1x1", replies, roster=roster).exit_code, stage.calls("judge")) == (4, [])


def test_a_revision_runs_the_repros_that_were_left(stage):
    left = TriedFinding(severity="material", problem="It lacks it.", repro="AAA", reproduced=True, outcome="left")
    options = {"starting_text": "+EARLIER", "feedback": ("Rename it.",), "earlier_bugs": (left,)}
    assert coding(stage, "1x1x1", {MERGE: "Nothing."}, **options).exit_code == 4
    assert "It lacks it." in prompt(stage, DRAFT)


def test_a_revision_that_cannot_run_a_repro_says_so_and_not_that_it_fails(stage, words):
    words.can_run = False
    left = TriedFinding(severity="material", problem="It lacks it.", repro="AAA", reproduced=True, outcome="left")
    options = {"starting_text": "+EARLIER", "feedback": ("Fix it.",), "earlier_bugs": (left,)}
    ended = coding(stage, "1x1x3", {DRAFT: "AAA"}, **options)
    assert (keys(stage), ended.exit_code, ended.open_findings) == ([DRAFT, REVIEW], 0, ())
    assert "It lacks it." in prompt(stage, DRAFT)
    assert "No repro can be run" in ended.degraded[0]


def test_a_slip_goes_back_to_its_writer_before_any_review(stage):
    ended = coding(stage, "1x1x3", {DRAFT: "CODE SLIP", f"{DRAFT}/repair/0": "-SLIP"})
    assert keys(stage) == [DRAFT, f"{DRAFT}/repair/0", REVIEW]
    assert "log of CODE SLIP" in stage.sent[1].text
    assert (ended.result, ended.gain.first_draft_failed, ended.gain.is_first_draft) == ("CODE", True, False)


def test_after_two_repairs_another_vendor_writes(stage):
    repairs = {f"{DRAFT}/repair/0": "AAA", f"{DRAFT}/repair/1": "BBB"}
    ended = coding(stage, "1x1x3", {DRAFT: "SLIP", **repairs, "r2/drafts/0/write": "CODE"})
    assert keys(stage) == [DRAFT, *repairs, "r2/drafts/0/write", "r2/drafts/0/review/0"]
    assert (len({call.model for call in stage.calls("generator")}), ended.result) == (2, "CODE")


def test_an_old_failure_buys_nothing_once_a_test_shows_the_change(stage):
    ended = coding(stage, "1x1x3", {DRAFT: "CODE OLD"})
    assert (keys(stage), ended.exit_code, ended.stop_reason) == ([DRAFT, REVIEW], 4, "early_stop")
    assert "material fault" not in prompt(stage, REVIEW)


def test_an_old_failure_with_no_proof_may_be_the_task(stage):
    ended = coding(stage, "1x1x3", {DRAFT: "IDLE OLD", f"{DRAFT}/repair/0": "Nothing.", "r2/drafts/0/write": "CODE"})
    assert (ended.result, [call.key for call in stage.calls("reviewer")]) == ("CODE", ["r2/drafts/0/review/0"])


def test_a_synthesizer_that_declines_is_not_taken_to_approve_the_copy(stage):
    answers = iter([REFUSAL, settled("MORE")])
    replies = {DRAFT: "CODE", REVIEW: CLEAN}
    stage.script = lambda request: replies.get(request.place.key) or next(answers)
    assert stage.refine("1x1x1", early_stop=False, **CODE).result == "CODE MORE"


def resumed_with_no_way_to_run(stage, words, before):
    lines = stage.path.read_bytes().splitlines(keepends=True)
    count = next(place for place, line in enumerate(lines) if f'"{before}"'.encode() in line)
    stage.path.write_bytes(b"".join(lines[:count]))
    words.can_run = False
    words.ran.clear()
    ended = stage.resume()
    assert words.ran == []
    return ended


def test_a_resume_that_cannot_run_commands_keeps_the_fix(stage, words):
    coding(stage, "1x1x2", {REVIEW: objects("AAA"), FIX: "AAA", MERGE: settled("MORE")})
    ended = resumed_with_no_way_to_run(stage, words, before="r2/drafts/0/review/0")
    assert (ended.result, ended.exit_code, outcomes(ended)) == ("AAA CODE", 0, {"AAA": "fixed"})


def test_a_resume_that_cannot_run_commands_takes_no_word_for_a_fix(stage, words):
    coding(stage, "1x1x1", {REVIEW: objects("AAA"), FIX: "Nothing.", MERGE: settled("MORE")}, final_pick=False)
    ended = resumed_with_no_way_to_run(stage, words, before=MERGE)
    assert (ended.exit_code, "could not be run" in ended.open_findings[0].output) == (4, True)


def test_a_resume_from_any_line_ends_the_same_and_runs_no_repro_again(stage, words):
    replies = {
        DRAFT: After(3, "CODE SLIP"),
        f"{DRAFT}/repair/0": "-SLIP",
        "r1/drafts/1/write": "OTHER",
        "reviewer": objects("AAA", "BBB", "CODE"),
        "generator": f"BBB {REJECTS}",
        "judge": rules("refuted"),
        MERGE: settled("MORE"),
    }
    whole = coding(stage, "2x1x1", replies, final_pick=False)
    lines, commands = stage.path.read_bytes().splitlines(keepends=True), len(words.ran)
    for count in range(1, len(lines), 3):
        stage.path.write_bytes(b"".join(lines[:count]))
        words.ran.clear()
        ended = stage.resume()
        assert (ended.result, ended.gain, ended.exit_code) == (whole.result, whole.gain, whole.exit_code)
        assert len(words.ran) == commands - sum(b'"repros/' in line for line in lines[:count])


@pytest.mark.parametrize(
    ("stated", "draft", "code"),
    [
        ('{"fix": [1]}', "AAA", 0),
        ('{"fix": [1, 3]}', "AAA", 4),
        ('{"fix": [2]}', "CODE", 0),
        ("I cannot say.", "AAA", 0),
        ('{"fix": [7]}', "CODE", 4),
    ],
)
def test_the_findings_of_a_review_that_were_asked_for_are_the_check(stage, stated, draft, code):
    findings = [
        Finding(severity="minor", problem=f"It lacks {word}.", repro=word, reproduced=True if word else None)
        for word in ("AAA", "", "CCC")
    ]
    replies = {"asked": stated, DRAFT: draft, MERGE: settled(draft)}
    assert coding(stage, "1x1x1", replies, reviewed_findings=findings).exit_code == code
