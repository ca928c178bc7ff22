"""What the debaters and the judge say: the forms of their replies, and the history that those make."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from crossfire.domain.errors import Unreadable
from crossfire.domain.record import Record
from crossfire.formats.debate.events import (
    DEBATERS,
    META,
    STANCES,
    TOP_SCORE,
    ConvergenceMeasured,
    Report,
    TurnTaken,
    Verdict,
    VerdictGiven,
)
from crossfire.replies.refusal import raise_if_refusal
from crossfire.replies.structured_output import TEXT, Schema, find_object, list_of, objects, one_of, strings, titled
from crossfire.text.fences import cut_out, trim, with_fence

_FLAG: Schema = {"type": "boolean"}
_SCORE = one_of(*map(str, range(TOP_SCORE + 1)))  # Gemini takes no enum of numbers
REPORT_SCHEMA = titled(
    META,
    key_points=list_of(TEXT),
    concessions=list_of(TEXT),
    stance=one_of(*STANCES),
    confidence=one_of(*(str(tenths / 10) for tenths in range(11))),
    wants_to_conclude=_FLAG,
)
VERDICT_SCHEMA = titled(
    "judge_verdict",
    reason=TEXT,  # Claude may refuse to fill a field called "reasoning"
    unsupported_claims=list_of(TEXT),
    unresolved=list_of(TEXT),
    proposer_score=_SCORE,
    challenger_score=_SCORE,
    stagnant=_FLAG,
    should_continue=_FLAG,
)

_MOST_BLOCKS = 16  # in one reply; the bound keeps the time linear
_REPORT_KEY = re.compile(rf"\b(?:{META}|key_points|concessions|wants_to_conclude|confidence)\b", re.IGNORECASE)
# What models put around the block: a fence or a tag that bears its name, or a label above it.
_WRAPPING = re.compile(
    rf"^```[ \t]*+(?:json[ \t]++)?{META}\s*+(?:```|\Z)|</?{META}>|^[#*` ]{{0,8}}+{META}[*`: ]{{0,8}}+$",
    re.IGNORECASE | re.MULTILINE,
)
_TURN_TAG = re.compile(r"^</?turn(?:-\d++)?(?: [^<>\n]{0,80}+)?>[ \t]*+$", re.MULTILINE)
_ECHO = re.compile(r"\A(?:[^\n<]{0,80}+\s*+)?<(topic(?:-\d++)?)>\n.*?\n</\1>", re.DOTALL)  # of the prompt
_NOTHING = re.compile(r"\W*+(?:none|nothing|n/?a|no concessions?)?(?: yet| made| so far)?\W*+", re.IGNORECASE)


class Argument(Record):
    text: str = ""
    report: Report | None = None


def argument_in(reply: str) -> Argument:
    """The prose without its report. A report that is broken or cut off is taken out all the same."""
    text = reply
    report = None
    for _ in range(_MOST_BLOCKS):
        candidates = objects(text, [META, "stance"])
        blocks = [block for block in candidates if _REPORT_KEY.search(text, block.start, block.end)]
        if not blocks:
            break
        report = report or _report_of(blocks[-1].value or {})
        text = cut_out(text, *with_fence(text, blocks[-1].start, blocks[-1].end))
    for pattern in (_ECHO, _WRAPPING, _TURN_TAG):
        text = pattern.sub("", text)
    text = trim(text)
    if not text:
        raise Unreadable("it held no argument in prose before the JSON line")
    # A debater who says "I cannot support this" and reports a stance is arguing.
    if report is None:
        raise_if_refusal(text)
    return Argument(text=text, report=report)


def report_in(reply: str) -> Argument:
    """This is already the second try, so a bad reply is no report."""
    return Argument(report=_report_of(find_object(reply, [META, "stance"]) or {}))


def verdict_in(reply: str) -> Verdict:
    data = find_object(reply, ["proposer_score", "challenger_score"]) or {}
    if not data:
        raise_if_refusal(reply)
    scores = {name: _number(data.get(name)) for name in ("proposer_score", "challenger_score")}
    try:
        return Verdict.model_validate(
            {
                **scores,
                "reasoning": "\n\n".join(strings(data.get("reason"))),
                "unsupported_claims": points(data.get("unsupported_claims")),
                "unresolved": points(data.get("unresolved")),
                "stagnant": _says(data.get("stagnant"), "true", "yes"),
                "should_continue": not _says(data.get("should_continue"), "false", "no"),
            }
        )
    except ValueError:
        raise Unreadable(
            f'it must be one JSON object whose "proposer_score" and "challenger_score" are from 0 to {TOP_SCORE}'
        ) from None


def points(value: object) -> tuple[str, ...]:
    """Each on one line, once, and without the "None" that models write for an empty list."""
    lines = [" ".join(text.split()) for text in strings(value) if not _NOTHING.fullmatch(text)]
    return tuple(dict.fromkeys(lines))


def _statements(value: object) -> tuple[str, ...]:
    """A lone word is a small model's filler, and must not count as a concession. Some scripts have no spaces."""
    return tuple(point for point in points(value) if " " in point or not point.isascii())


def _report_of(data: Mapping[str, Any]) -> Report | None:
    inner = data.get(META)
    data = inner if isinstance(inner, dict) else data
    try:
        return Report.model_validate(
            {
                "stance": "_".join(re.findall("[a-z]+", str(data.get("stance")).lower())),
                "confidence": _number(data.get("confidence")),
                "key_points": _statements(data.get("key_points")),
                "concessions": _statements(data.get("concessions")),
                "wants_to_conclude": _says(data.get("wants_to_conclude"), "true", "yes"),
            }
        )
    except ValueError:
        return None


def _number(value: object) -> float | None:
    """Reads 7, "7" and "7/10" alike, and "80%" as 0.8."""
    match = re.fullmatch(rf"(\d{{1,3}}(?:\.\d+)?) ?(%|/ ?{TOP_SCORE})?", str(value).strip())
    if not match:
        return None
    number = float(match[1])
    return number / 100 if match[2] == "%" else number


def _says(value: object, *words: str) -> bool:
    return str(value).strip().lower() in words


@dataclass
class History:
    """What has been said so far, and whether it settles the debate."""

    speeches: list[TurnTaken | VerdictGiven] = field(default_factory=list)
    measures: dict[int, ConvergenceMeasured] = field(default_factory=dict)  # by round

    def turns(self, role: str) -> list[TurnTaken]:
        return [speech for speech in self.speeches if isinstance(speech, TurnTaken) and speech.role == role]

    def concessions(self, role: str) -> list[str]:
        reports = (turn.report for turn in self.turns(role) if turn.report)
        return list(dict.fromkeys(point for report in reports for point in report.concessions))

    @property
    def last_verdict(self) -> VerdictGiven | None:
        return next((speech for speech in reversed(self.speeches) if isinstance(speech, VerdictGiven)), None)

    def measure(self, number: int, threshold: float) -> ConvergenceMeasured:
        """Models are quick to agree with what nobody has tested. So close stances never count in the first exchange,
        and later only once something was conceded or both sides are done."""
        first, second = (self.turns(role)[-1].report for role in DEBATERS)
        distance = abs(first.agreement - second.agreement) if first and second else None
        both_done = bool(first and second and first.wants_to_conclude and second.wants_to_conclude)
        conceded = sum(len(self.concessions(role)) for role in DEBATERS)
        converged = number > 1 and distance is not None and distance < threshold and (both_done or conceded > 0)
        self.measures[number] = ConvergenceMeasured(
            round=number, distance=distance, concessions=conceded, both_want_to_conclude=both_done, converged=converged
        )
        return self.measures[number]

    def settled_by(self, number: int) -> str:
        """What calls for the debate to end with this round, if anything does."""
        measured, ruling = self.measures.get(number), self.last_verdict
        if measured and measured.converged:
            return "convergence"
        if measured and measured.both_want_to_conclude and number > 1:
            return "concluded"
        if ruling and ruling.round == number and not ruling.verdict.should_continue:
            return "judge"
        return ""
