"""What reviewers and the judge are shown, and how their replies are read."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from crossfire.context import shorten
from crossfire.context.failures import closing_lines
from crossfire.domain.change import ChangedFile, Passage
from crossfire.domain.copies import Copy
from crossfire.domain.errors import Unreadable
from crossfire.domain.prompts import Cut, Part, Prompt, Question
from crossfire.domain.record import Record
from crossfire.domain.results import CheckedFinding, PlacedFinding
from crossfire.formats.review.options import ReviewOptions
from crossfire.formats.review.parts import shown
from crossfire.replies.refusal import raise_if_refusal
from crossfire.replies.reviews import change_review_schema, numbered_entries, read_review
from crossfire.replies.structured_output import TEXT, closed, list_of, one_of, titled
from crossfire.text.masks import WITHHELD
from crossfire.text.phrases import one_line, quote
from crossfire.text.tokens import rough_count

BATCH = 6  # findings in one call to the judge
VERIFICATION = "verification"
REVIEW_TOKENS, RULING_TOKENS = 500, 150
NOTES_TOKENS, MESSAGES_TOKENS = 1800, 700
# The change and its neighbours together; they have the least even beside a large one.
CODE_TOKENS, LEAST_RELATED, MOST_RELATED = 8500, 500, 3000
MOST_OTHERS = 40  # files of other parts that are named
MOST_REPORTED = 12  # earlier findings that a reviewer is told of
AROUND = 15  # lines beside a finding that lies outside the hunks
REPRO_CHARACTERS, OUTPUT_CHARACTERS = 4000, 1200  # that the judge sees
_ON_BASE = {
    "passes": "PASSES",
    "fails": "FAILS too",
    "fails alike": "FAILS with the same output, so the fault counts as pre-existing unless the repro is wrong",
}

Verdict = Literal["confirmed", "refuted", "unsure"]
VERDICTS: tuple[Verdict, ...] = ("confirmed", "refuted", "unsure")
_RULING = closed(finding={"type": "integer"}, reason=TEXT, verdict=one_of(*VERDICTS), pre_existing={"type": "boolean"})


class Ruling(Record):
    verdict: Verdict | None = None
    reason: str = "The judge gave no verdict on it."
    pre_existing: bool = False
    is_other: bool = False  # than the fault that is reported already
    is_same: bool = False  # as that fault; a judge may have said neither
    repro_is_wrong: bool = False
    same_as: int = 0  # the number of another finding in the same call


class Claim(NamedTuple):
    finding: CheckedFinding
    reported: str = ""  # a finding in like words that stands already


def review(
    options: ReviewOptions,
    part: Sequence[ChangedFile],
    seat: int,
    seats: int,
    reported: Sequence[CheckedFinding] = (),
    *,
    takes_repros: bool,
) -> Question[list[PlacedFinding]]:
    own = {file.path for file in part}
    others = [file.path for file in options.change.files if file.path not in own]
    others += [f"{path} (not shown: {why})" for path, why in options.change.skipped.items()]
    listed = "\n".join(others[:MOST_OTHERS])
    if len(others) > MOST_OTHERS:
        listed += f"\nand {len(others) - MOST_OTHERS} more"
    text = "\n".join(map(shown, part))
    known = "\n".join(f"{each.path}:{each.line}: {one_line(each.problem, 200)}" for each in reported[:MOST_REPORTED])
    prompt = _prompt(
        "reviewer",
        options,
        part,
        Cut.NEVER,
        seat=seat,
        seats=seats,
        takes_repros=takes_repros,
        reported=Part("reported", known, Cut.REVIEW) if known else "",
        others=Part("other_files", listed, Cut.REVIEW) if listed else "",
    )
    return Question(
        prompt,
        list[PlacedFinding],
        partial(_findings_in, change=text, wants_minor=options.fail_on == "minor"),
        partial(_sample_review, file=part[0]),
        REVIEW_TOKENS,
        inputs=(text,),
        schema=change_review_schema(with_repros=takes_repros),
        # An honest review may equal one that the change holds, as in a test.
        salvage=_objections_in,
        may_search=True,
        copy=Copy(),
    )


def verify(
    options: ReviewOptions,
    part: Sequence[ChangedFile],
    claims: Sequence[Claim],
    texts: Mapping[str, str],
    *,
    is_needed: bool,
    are_earlier: bool = False,
) -> Question[list[Ruling]]:
    """The judge sees one wording of each, and no votes. Those that `are_earlier` were made on an earlier version."""
    findings, compares = [claim.finding for claim in claims], any(claim.reported for claim in claims)
    in_view = {(file.path, number) for file in part for hunk in file.hunks for number, _ in hunk.numbered()}
    outside = [
        _around(each, texts[each.path])
        for each in findings
        if each.line and each.path in texts and (each.path, each.line) not in in_view
    ]
    listed = [Part("finding", _claim(*claim), Cut.NEVER, {"number": str(n)}) for n, claim in enumerate(claims, 1)]
    has_repros, several = any(map(_was_run, findings)), len(claims) > 1 and not (compares or are_earlier)
    fields = dict(_RULING["properties"])
    if has_repros:
        fields["repro_is_wrong"] = {"type": "boolean"}
    if several:
        fields["same_as"] = {"type": "integer"}
    if compares:
        fields["other_fault"] = {"type": "boolean"}
    prompt = _prompt(
        "judge",
        options,
        part,
        Cut.NEVER if options.fail_on else Cut.CANDIDATE,  # a finding is not cleared from a part of the code
        findings=tuple(listed),
        compares=compares,
        has_repros=has_repros,
        several=several,
        are_earlier=are_earlier,
        outside=tuple(map(_document, outside)),
    )
    return Question(
        prompt,
        list[Ruling],
        partial(_rulings_in, count=len(findings)),
        partial(_sample_rulings, count=len(findings)),
        RULING_TOKENS * len(findings),
        inputs=tuple(each.problem + _repro_report(each) for each in findings),
        schema=titled("verdicts", verdicts=list_of(closed(**fields))),
        salvage=partial(_rulings_in, count=len(findings), may_lack=True),
        may_search=True,
        copy=Copy(),
        optional="never" if is_needed else "always",
    )


def _prompt(role: str, options: ReviewOptions, part: Sequence[ChangedFile], cut: Cut, **values: Any) -> Prompt:
    change = [Part("change", shown(f), cut, {"path": f.path} | ({"file": f.fate} if f.fate else {})) for f in part]
    budget = max(LEAST_RELATED, min(MOST_RELATED, CODE_TOKENS - sum(rough_count(each.text) for each in change)))
    related = [_document(passage, Cut.EVIDENCE) for passage in _most_wanted(part, budget)]
    share, check = NOTES_TOKENS // max(1, len(options.notes)), options.check
    query = " ".join(file.path for file in part)
    messages = "\n\n".join(options.messages)
    common: dict[str, Any] = {
        "change": tuple(change),
        "related": tuple(related),
        "notes": tuple(
            Part("notes", shorten(n.text, share, rough_count, query), Cut.REVIEW, {"name": n.path})
            for n in options.notes
        ),
        "role": role,
        "is_later": options.since.unread is not None,
        "messages": "",
        "focus": Part("focus", options.focus) if options.focus else "",
        "check": None,
        "output": None,
        "withheld": WITHHELD if any(WITHHELD in each.text for each in change) else "",
    }
    if messages:
        common["messages"] = Part("commit_messages", shorten(messages, MESSAGES_TOKENS, rough_count, query), Cut.REVIEW)
    if check:
        output = closing_lines(check.output, 3) if check.passed else check.output.strip()
        common["check"] = check.model_dump(include={"passed", "exit_code"})
        common["output"] = Part("check_output", output, Cut.REVIEW, {"command": check.command})
    return Prompt(
        f"review/{role}", common | values, f"{options.focus}\n{query}", evidence=related, protocol="protocol/review"
    )


def _most_wanted(part: Sequence[ChangedFile], budget: int) -> Iterable[Passage]:
    turns = zip_longest(*(file.related for file in part))  # each file's first passage, then each one's second
    for passage in dict.fromkeys(each for turn in turns for each in turn if each):
        cost = rough_count(passage.text) + 25
        if cost <= budget:
            budget -= cost
            yield passage


def _document(passage: Passage, cut: Cut = Cut.REVIEW) -> Part:
    lines = f"{passage.first}-{passage.first + passage.text.count(chr(10))}"
    return Part("document", passage.text, cut, {"name": passage.path, "lines": lines})


def _around(finding: CheckedFinding, text: str) -> Passage:
    first = max(1, finding.line - AROUND)
    return Passage(path=finding.path, first=first, text="\n".join(text.split("\n")[first - 1 : finding.line + AROUND]))


def _claim(finding: CheckedFinding, reported: str) -> str:
    where = (
        f"{finding.path}, line {finding.line}" if finding.line else "not known: the quoted code is not in the project"
    )
    claim = f"Place: {where}\nCode: {finding.quote[:1000]}\nClaim: {one_line(finding.problem, 2000)}"
    if reported:
        claim += f"\nReported already: {one_line(reported, 2000)}"
    return claim + _repro_report(finding)


def _was_run(finding: CheckedFinding) -> bool:
    return finding.reproduced is not None or bool(finding.output)


def _repro_report(finding: CheckedFinding) -> str:
    if not _was_run(finding):
        return ""
    lines = ["", quote("repro", _ends(finding.repro, REPRO_CHARACTERS))]
    lines.append(f"With the change it {'PASSES' if finding.reproduced is False else 'FAILS'}.")
    if finding.output:
        lines.append(quote("output", _ends(finding.output, OUTPUT_CHARACTERS)))
    if finding.on_base:
        lines.append(f"Without the change it {_ON_BASE[finding.on_base]}.")
    elif finding.reproduced is not False:
        lines.append("It could not be run without the change.")
    if finding.base_output and finding.on_base != "fails alike":
        lines.append(quote("output", _ends(finding.base_output, OUTPUT_CHARACTERS)))
    return "\n".join(lines)


def _ends(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 3]}\n[…]\n{text[-most * 2 // 3 :]}"


def _findings_in(reply: str, change: str = "", *, wants_minor: bool = False) -> list[PlacedFinding]:
    try:
        read = read_review(reply, threshold=0, draft=change, placed=True)
    except Unreadable:
        raise_if_refusal(reply)
        raise Unreadable('it must be one complete JSON object of your own, with "findings" and "verdict"') from None
    findings = [finding for finding in read.findings if isinstance(finding, PlacedFinding)]
    if not findings and (read.verdict in ("material", "no_answer") or (wants_minor and read.verdict == "minor")):
        raise Unreadable('it names no finding. List each under "findings", or give the verdict "clean"')
    return findings


def _objections_in(reply: str) -> list[PlacedFinding]:
    """A reviewer who objects but lists no finding is heard by the judge. A spare's approval must not replace that."""
    with suppress(Unreadable):
        read = read_review(reply, threshold=0, placed=True)
        if not read.findings and (read.verdict == "material" or read.verdict == "minor"):
            return [PlacedFinding(severity=read.verdict, problem=f"A reviewer objects: {one_line(reply, 1900)}")]
    return _findings_in(reply)


def _rulings_in(reply: str, count: int, may_lack: bool = False) -> list[Ruling]:
    def ruling(entry: dict[str, Any]) -> Ruling:
        def is_set(name: str) -> bool:
            return str(entry.get(name)).lower() in ("true", "yes")

        numbers = {str(number): number for number in range(1, count + 1)}
        return Ruling(
            verdict=entry["verdict"],
            reason=str(entry.get("reason") or ""),
            pre_existing=is_set("pre_existing"),
            is_other=is_set("other_fault"),
            is_same=str(entry.get("other_fault")).lower() in ("false", "no"),
            repro_is_wrong=is_set("repro_is_wrong"),
            same_as=numbers.get(str(entry.get("same_as")).strip("# "), 0),
        )

    entries = numbered_entries(reply, "verdicts", "finding", VERDICTS, count, may_lack=may_lack)
    return [ruling(entry) if entry else Ruling() for entry in entries]


def _sample_review(tag: str, file: ChangedFile) -> str:
    code = next((line[1:] for hunk in file.hunks for line in hunk.lines if line[0] != " " and line[1:].strip()), "")
    finding = {"path": file.path, "severity": "material", "quote": code[:200], "problem": f"Simulated finding {tag}."}
    return json.dumps({"findings": [finding], "verdict": "material"})


def _sample_rulings(tag: str, count: int) -> str:
    ruling = {"reason": f"Simulated verdict {tag}. No model was called.", "verdict": "confirmed"}
    return json.dumps({"verdicts": [{"finding": number, **ruling} for number in range(1, count + 1)]})
