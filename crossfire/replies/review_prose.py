"""Reads what a review says in words: its grades, and its labelled lines, bullets or table."""

import re
from dataclasses import dataclass, field

from crossfire.domain.results import Severity, Verdict

# A middling grade counts as material: a needless round costs less than a fault that is waved through.
MATERIAL = r"material|critical|major|severe|serious|significant|substantive|blocker|blocking|fatal|high|medium|moderate"
MINOR = r"minor|nitpicks?|nits?|low|trivial|cosmetic|stylistic|style|suggestion|negligible|immaterial|info"
_REJECTION = (
    r"reject(?:ed)?|fail(?:ed|s)?|revise|needs (?:work|revisions?|changes)|request changes|changes requested"
    r"|not (?:clean|approved|acceptable)"
)
_CLEAN = r"clean|none|approved?|accept(?:ed)?|pass(?:ed)?|lgtm|no (?:issues|findings|problems|weaknesses)"
_NOT_MATERIAL = r"(?:not|non|no|nothing)[ -](?:material|critical|major|blocking)"
# An approval must stand by itself: "none of the claims hold" and "low quality" approve of nothing.
_ALONE = r"(?: (?:only|found|severity|issues?|revisions?|weaknesses|findings)){0,2}(?= ?(?:$|[^\w ?]))"
_GRADE = re.compile(
    rf"\W*+(?:(?P<no_answer>no[ -]?answer){_ALONE}"
    rf"|(?P<material>{MATERIAL}|{_REJECTION})\b(?! (?:issues|findings):? (?:none|0))"
    rf"|(?P<minor>{MINOR}|{_NOT_MATERIAL}){_ALONE}|(?P<clean>{_CLEAN}){_ALONE})"
)
_ALTERNATIVE = re.compile(r" ?(?:[/|,]| or | to | and ) ?")
_NOTHING = re.compile(
    r"\W*+(?:(?:none|nothing|n/?a|nil)(?: (?:found|identified|noted|significant|material|at all|of note|to report))?"
    r"|(?:there are |i found )?no (?:\w+ )?(?:weaknesses|issues|problems|findings)(?: were)?"
    r"(?: (?:found|identified|noted))?)\W*+",
    re.IGNORECASE,
)
_ORDER: tuple[Verdict, ...] = ("clean", "minor", "unknown", "material", "no_answer")


_SEVERITY = f"{MATERIAL}|{MINOR}"
_FAULTS = r"weakness(?:es)?|findings|issues|problems|concerns"
_BULLET = re.compile(r"(?:[-*+•–]|\d{1,3}[.)])(?:\s++|$)")
_UNDERLINED_LABEL = re.compile(r"\b__([A-Z][A-Za-z]{2,12}:?)__")
_LABEL = re.compile(
    rf"[^\w\"'“‘`]{{0,4}}+(?:(?:overall|final|key|main) )?(?:(?P<strengths>strengths?)|(?P<verdict>verdict|severity)"
    rf"|(?:(?P<grade>{_SEVERITY}) )?(?P<faults>{_FAULTS})|(?P<field>quote|problem|issue|fix|suggested fix)"
    r"|(?P<other>summary|conclusion|notes?|suggestions|recommendations|assessment))"
    r"\s*+(?:[:=：]|[-–—]\s|$)\s*+(?P<value>.*)",
    re.IGNORECASE,
)
_TAG = re.compile(
    rf"^[^\w\"'“`]{{0,3}}+(?P<a>{_SEVERITY})(?: (?:issue|flaw|error))?\s*+(?:[\]):]++|[-–—]\s)[\s:–—-]*+"
    rf"|[(\[](?:severity: ?)?(?P<b>{_SEVERITY})[)\]]|\bseverity: ?(?P<c>{_SEVERITY})\b|[-–—] (?P<d>{_SEVERITY})\.?$",
    re.IGNORECASE,
)
_QUOTATION = re.compile(r'"[^"]*+"|“[^“”]*+”|`[^`]*+`')
_NEXT_LABEL = re.compile(r"(?<=[.;,|] )(?=(?:WEAKNESSES|SEVERITY|VERDICT):)")
_NEXT_ITEM = re.compile(r"; |, (?!(?:but|which|who|so|as|because|though|although|since|especially|e\.g|i\.e)\b)")
_DANGLING = re.compile(r"(?:[,:(]|\b(?:the|an|and|or|but|because|is|are)|(?:^|\n)(?:[-*]|\d++\.|\W{0,4}SEV\w*+))\Z")
_COLUMNS = {
    "severity": ("severity", "priority", "level", "impact"),
    "quote": ("quote", "passage", "location"),
    "fix": ("fix", "suggest", "recommend"),
    "problem": ("problem", "issue", "finding", "weakness", "description"),
}


@dataclass
class RawFinding:
    """A finding whose severity may be missing."""

    problem: str = ""
    severity: Severity | None = None
    quote: str = ""
    fix: str = ""
    repro: str = ""
    path: str = ""
    line: int = 0
    suggestion: str | None = None


@dataclass
class RawReview:
    verdicts: list[Verdict] = field(default_factory=list)
    strengths: list[str] = field(default_factory=list)
    points: list[RawFinding] = field(default_factory=list)
    lists_weaknesses: bool = False  # under that very label, so that they may be counted
    cut_off: bool = False


def grade(words: str) -> Verdict:
    """What a verdict's or a severity's own field says."""
    words = " ".join(re.sub(r"[*_`\"'“”]", " ", words[:200].lower()).split())
    first, *others = (_one_grade(part) for part in _ALTERNATIVE.split(words))
    if {first, *others} >= {"material", "minor", "clean"}:
        return "unknown"  # the choices, copied from the prompt
    if first == "no_answer" and _one_grade(words) != first:
        first = "unknown"  # as in "no answer to the second question"
    # In "material, no answer to the second question" the later words are a reason.
    return worst([first, *(other for other in others if other not in ("unknown", "no_answer"))])


def worst(verdicts: list[Verdict]) -> Verdict:
    return max(verdicts, key=_ORDER.index, default="unknown")


def severity_of(verdict: Verdict) -> Severity:
    return "minor" if verdict in ("minor", "clean") else "material"


def says_nothing(text: str) -> bool:
    return bool(_NOTHING.fullmatch(text))


def _one_grade(words: str) -> Verdict:
    match = _GRADE.match(words)
    return next((verdict for verdict in _ORDER if match and match.lastgroup == verdict), "unknown")


def read_labelled(text: str) -> RawReview:
    reader = _Reader()
    for line in text.split("\n"):
        parts = [line] if _QUOTATION.search(line) else _NEXT_LABEL.split(line)
        for part in parts:
            reader.take(part)
    reading = reader.reading
    reading.points = [point for point in reading.points if point.problem or point.quote]
    unrated = not reading.verdicts and reading.lists_weaknesses
    reading.cut_off = reader.awaits_value or (unrated and bool(_DANGLING.search(text.rstrip()[-40:])))
    if unrated and len(reading.points) == 1 and reading.points[0] is reader.inline and not reader.inline.severity:
        reading.points = [RawFinding(item) for item in _NEXT_ITEM.split(reader.inline.problem)]
    return reading


class _Reader:
    def __init__(self) -> None:
        self.reading = RawReview()
        self.section = ""
        self.section_grade = ""  # as in "Major issues"
        self.awaits_value = False
        self.point: RawFinding | None = None  # the finding that further lines add to
        self.point_indent: int | None = None  # of its bullet
        self.inline = RawFinding()  # what stood on the label's own line, and may be a whole list
        self.columns: dict[str, int] = {}

    def take(self, raw: str) -> None:
        indent = len(raw) - len(raw.lstrip())
        line = _UNDERLINED_LABEL.sub(r"\1", raw.replace("**", "")).strip()
        if not line.strip("-=|: "):
            return
        if line.startswith("|"):
            self._row([cell.strip() for cell in line.strip("|").split("|")])
            return
        self.columns = {}
        heading = line.startswith("#")
        line = line.lstrip("# ")
        bullet = _BULLET.match(line)
        line = line[bullet.end() :] if bullet else line
        nested = self.point_indent is not None and indent > self.point_indent
        label = _LABEL.fullmatch(line)
        if label:
            self._label(label, nested, indent if bullet else None)
        elif heading and self.section != "verdict" and not bullet and not _TAG.search(line):
            self.section, self.point, self.point_indent = "", None, None
        elif nested and self.point and not _TAG.search(line):
            if len(self.point.problem) < 2000:
                self.point.problem += f" {line}"
        else:
            self._item(line, indent if bullet else None)

    def _label(self, label: re.Match[str], nested: bool, indent: int | None) -> None:
        value = label["value"]
        if label["field"]:
            self._field(label["field"].lower(), value, indent)
            return
        if (label["verdict"] or "").lower() == "severity" and value and self.point and nested:
            self.point.severity = severity_of(grade(value))
            return
        if label["other"] and nested:
            return
        self.section = next(name for name in ("strengths", "verdict", "faults", "other") if label[name])
        self.section_grade = label["grade"] or ""
        self.point = self.point_indent = None
        self.awaits_value = self.section in ("verdict", "faults")
        self.reading.lists_weaknesses |= (label["faults"] or "").lower().startswith("weakness")
        if value:
            self._item(value, None)
            self.inline = self.point or self.inline

    def _field(self, name: str, value: str, indent: int | None) -> None:
        name = {"issue": "problem", "suggested fix": "fix"}.get(name, name)
        if self.point is None or getattr(self.point, name):
            self._add(RawFinding(), indent)
        setattr(self.point, name, value.strip('"“”') if name == "quote" else value)

    def _item(self, line: str, indent: int | None) -> None:
        self.awaits_value = False
        # Words inside a quotation are the draft's, and grade nothing.
        tag = _TAG.search(_QUOTATION.sub(lambda quoted: "x" * len(quoted[0]), line))
        if self.section == "verdict":
            self.reading.verdicts.append(grade(line))
            self.section = ""
        elif self.section == "strengths":
            if not says_nothing(line):
                self.reading.strengths.append(line)
        elif tag:
            problem = f"{line[: tag.start()].rstrip()} {line[tag.end() :]}".strip()
            if not says_nothing(problem):
                self._add(RawFinding(problem, severity_of(grade(tag[tag.lastgroup or 0]))), indent)
        elif self.section == "faults" and not says_nothing(line):
            self._add(RawFinding(line, severity_of(grade(self.section_grade)) if self.section_grade else None), indent)

    def _add(self, point: RawFinding, indent: int | None) -> None:
        self.reading.points.append(point)
        self.point, self.point_indent, self.awaits_value = point, indent, False

    def _row(self, cells: list[str]) -> None:
        named = {
            column: place
            for place, cell in enumerate(cells)
            for column, words in _COLUMNS.items()
            if len(cell) < 25 and any(word in cell.lower() for word in words)
        }
        if not self.columns and "problem" in named and len(set(named.values())) > 1:
            self.columns = named
        elif self.columns:
            row = {column: cells[place] for column, place in self.columns.items() if place < len(cells)}
            severity = severity_of(grade(row["severity"])) if row.get("severity") else None
            problem = row.get("problem", "")
            if not says_nothing(problem):
                self._add(RawFinding(problem, severity, row.get("quote", "").strip('"“”'), row.get("fix", "")), None)
        else:
            self._row_without_heading(cells)

    def _row_without_heading(self, cells: list[str]) -> None:
        label = _LABEL.fullmatch(f"{cells[0].rstrip(':')}: {cells[1]}") if len(cells) == 2 else None
        if label:
            self._label(label, nested=False, indent=None)
        else:
            self._item(": ".join(cells), None)
