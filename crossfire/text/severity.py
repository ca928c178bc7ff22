"""The words that reviewers use for a verdict or a severity, and what one reading of a review has found."""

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
    rf"\W*+(?:(?P<material>{MATERIAL}|{_REJECTION})\b(?! (?:issues|findings):? (?:none|0))"
    rf"|(?P<minor>{MINOR}|{_NOT_MATERIAL}){_ALONE}|(?P<clean>{_CLEAN}){_ALONE})"
)
_ALTERNATIVE = re.compile(r" ?(?:[/|,]| or | to | and ) ?")
_NOTHING = re.compile(
    r"\W*+(?:(?:none|nothing|n/?a|nil)(?: (?:found|identified|noted|significant|material|at all|of note|to report))?"
    r"|(?:there are |i found )?no (?:\w+ )?(?:weaknesses|issues|problems|findings)(?: were)?"
    r"(?: (?:found|identified|noted))?)\W*+",
    re.IGNORECASE,
)
_ORDER: tuple[Verdict, ...] = ("clean", "minor", "unknown", "material")


@dataclass
class RawFinding:
    """A finding whose severity may be missing."""

    problem: str = ""
    severity: Severity | None = None
    quote: str = ""
    fix: str = ""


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
    return worst([first, *(other for other in others if other != "unknown")])


def worst(verdicts: list[Verdict]) -> Verdict:
    return max(verdicts, key=_ORDER.index, default="unknown")


def severity_of(verdict: Verdict) -> Severity:
    return "minor" if verdict in ("minor", "clean") else "material"


def says_nothing(text: str) -> bool:
    return bool(_NOTHING.fullmatch(text))


def _one_grade(words: str) -> Verdict:
    match = _GRADE.match(words)
    return next((verdict for verdict in _ORDER if match and match.lastgroup == verdict), "unknown")
