"""The length that an instruction states for the result. A wrong target harms a run, so doubt means no target."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from crossfire.text.phrases import one_line

Unit = Literal["words", "characters", "sentences", "paragraphs", "pages", "lines"]
Bound = Literal["about", "exactly", "at most", "at least", "between"]

WORDS_PER_PAGE = 500
_TOLERANCE = 0.15
_TOKENS = {"words": 1.4, "characters": 0.3, "sentences": 30, "paragraphs": 140, "pages": 700, "lines": 12}
_MAX_INSTRUCTION = 4000  # characters read at each end; what lies between is pasted material

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese are counted by the character
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}—]++")
_NOT_PROSE = re.compile(r"^[ \t]*+(?:#{1,6} .*+|```.*+|[-*_]{3,}+\s*?$|\*\*[^*\n]++\*\*[ \t\r]*+$)", re.MULTILINE)
_ABBREVIATION = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|Prof|St|vs|e\.g|i\.e|Fig|[A-HJ-Z])\.|^[ \t]*+\d++\.", re.MULTILINE)
_SENTENCE_END = re.compile(r"""[.!?]["'”’)*]{0,3}\s++(?![a-z])|[。！？]|\n[ \t\r]*+\n|\n[ \t]*+[-*] """)


@dataclass(frozen=True)
class Target:
    count: int
    unit: Unit
    bound: Bound = "about"
    upper: int = 0  # only with "between"

    def describe(self) -> str:
        if self.bound == "between":
            return f"between {self.count:,} and {self.upper:,} {self.unit}"
        return f"{self.bound} {self.count:,} {self.unit[:-1] if self.count == 1 else self.unit}"

    def measure(self, text: str) -> int:
        """The text's length in this target's unit. A page that is begun counts."""
        return math.ceil(_size(text, self.unit))

    def met(self, text: str) -> bool:
        size = _size(text, self.unit)
        match self.bound:
            case "at most":
                return size <= self.count
            case "at least":
                return math.ceil(size) >= self.count
            case "exactly":
                return math.ceil(size) == self.count
            case "between":
                return self.count <= math.ceil(size) <= self.upper
        return abs(size - self.count) <= max(self.count * _TOLERANCE, 0.5)

    @property
    def likely_tokens(self) -> int:
        return math.ceil(max(self.count, self.upper) * _TOKENS[self.unit])


@lru_cache(16)
def _size(text: str, unit: Unit) -> float:
    if unit == "characters":
        return len(text.strip())
    if unit in ("words", "pages"):
        return _count_worded(_WORD.findall(text)) / (WORDS_PER_PAGE if unit == "pages" else 1)
    body = _NOT_PROSE.sub("", text)
    if unit == "sentences":
        return _count_worded(_SENTENCE_END.split(_ABBREVIATION.sub("", body)))
    return _count_worded(re.split(r"\n[ \t\r]*+\n" if unit == "paragraphs" else r"\n", body))


def _count_worded(pieces: list[str]) -> int:
    return sum(any(map(str.isalnum, piece)) for piece in pieces)


_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = (
    {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split(), 1)}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {"a single": 1}
)
_SPELLED = "|".join(_VALUES)
_NUMBER = (
    r"(?:\d{1,3}(?:[, ]\d{3}){1,2}|\d{1,3}\.\d{3}|\d{1,3}(?:\.\d)?k|\d{1,7}"
    rf"|(?:a|{_SPELLED})[ -](?:hundred|thousand)|(?:{_SPELLED})(?:[ -](?:{_SPELLED}))?)"
)
_COUNT = re.compile(
    rf"(?<![\w.,$/-])(?P<count>{_NUMBER})(?:(?: ?[-–—] ?|-? to | or |(?P<and> and ))(?P<upper>{_NUMBER}))?(?P<plus>\+)?"
    r"[ -]?(?:(?:short|brief|concise|full|clear|complete) )?"
    r"(?P<unit>word|char(?:acter)?|sentence|paragraph|page|line)(?P<plural>s)?\b(?!['’])"
)
_BOUNDS: dict[Bound, str] = {
    "at most": r"at most|(?:no|not) (?:be )?(?:more|longer) than|(?:not|n't|never|without) (?:to )?"
    r"(?:exceed(?:ing)?|go(?:ing)? over|(?:use|write) more than)|under|below|within|up to"
    r"|(?:less|fewer|shorter) than|max(?:imum|\.)?(?: length)?(?: of| is|:)?|limit(?: of| is|:)|<=?|≤",
    "at least": r"at least|(?:no|not) (?:less|fewer|shorter) than|(?:more|longer) than|over"
    r"|min(?:imum|\.)?(?: length)?(?: of| is|:)?|>=?|≥",
    "exactly": r"exactly|precisely",
    "about": r"about|around|roughly|approx(?:imately|\.)?|circa|some|just|only|between|~",
}
_BOUND_BEFORE = re.compile(
    rf"(?<!\w)(?:an? |do(?=n't))?(?:{'|'.join(f'({words})' for words in _BOUNDS.values())}) ?\Z",
)
_BOUND_AFTER = re.compile(
    r",? \(?(?:(or (?:less|fewer|under)|max(?:imum)?|at (?:the )?most|tops|limit)|(or more|min(?:imum)?|at least))\b"
)
_WORK = (
    r"(?:essay|story|summary|abstract|article|post|poem|sonnet|verse|report|letter|e-?mail|memo|brief|review|bio"
    r"|description|overview|answer|response|reply|result|output|speech|tweet|blurb|version|piece|explanation|rewrite)"
)
_WRITES = r"\b(?:write|draft|compose|produce|create|generate|prepare|give|provide|need|want|like|return|craft|make it)"
_RESIZES = (
    r"\b(?:cut|trim|shorten|tighten|condense|reduce|compress|expand|extend|lengthen|summari[sz]e|rewrite|edit|boil"
    r"|bring|get|keep|limit|distill?|pare|turn|revise|shrink|abridge|grow|fit)\b"
)
_EXPLAINS = (
    r"\b(?:explain|describe|answer|summari[sz]e|write|rewrite|respond|reply|tell|say|compare|discuss|outline|argue"
    r"|state|introduce|define|review|draft|what|why|how)\b"
)
# "Write a 500-word essay", "turn this into a one-page memo"
_LEADS_TO_ADJECTIVE = re.compile(
    rf"(?:(?:^|(?:{_WRITES}(?: me| us| up)?|\binto|(?:{_RESIZES}|{_EXPLAINS}).* (?:to|as)|{_RESIZES}.* in"
    rf"|{_EXPLAINS}(?: it| this)? in) )"
    r"(?:an? |one )(?:[\w-]+,? ){0,2}|^(?:write|draft) )\Z"
)
# "Write 500 words", "cut it to 500 words", "explain it in 500 words", "Length: 500 words"
_LEADS_TO_AMOUNT = re.compile(
    rf"(?:{_WRITES}(?: me| us)? |{_RESIZES}.*\b(?:to|into) |{_EXPLAINS}.*\b(?:in|using) |^in |\baim for "
    rf"|(?:{_WRITES}|\binto)(?: me| us)? an? (?:[\w-]+ ){{0,3}}{_WORK}(?: of|,|:| .*,| [^(]*(?= \())? \(?"
    rf"|\b(?:it|{_WORK}) (?:should|must|needs to|has to) (?:be|run to|have) "
    r"|\b(?:length|count|target)(?: is| of|:) )\Z"
)
# With "at most" and the like, less is needed: "Keep it under 500 words", "No more than 500 words."
_LEADS_TO_BOUND = re.compile(
    rf"(?:^(?:please |do )?|[,(] ?|\b(?:keep|get|bring|make) (?:it|this|(?:the|your|this|my) (?:whole )?(?:{_WORK}|text"
    rf"|thing|total|length))(?: \w+)? |\b(?:use|stay|and|but|word|character|page) |\b(?:it|{_WORK}) (?:must|should) "
    rf"|{_WRITES}.* {_WORK}\b.* (?:in|of) |{_WRITES}.* {_WORK} )\Z"
)
_PART = re.compile(
    r"\b(?:each|every|per|apiece|bullets?|headings?|headlines?|titles?|subject|captions?|sections?|items?"
    r"|lines|sentences|paragraphs|passwords?|names?|function|method|class|script|program|regex|field|column"
    r"|strings?|docstrings?|comments?|messages|(?:the|its|an?) (?:intro(?:duction)?|conclusion|opening|ending)"
    r"|add|append|insert|include|including|(?:begin|start|open|end|close|finish)(?:ing)? with|followed by)\b"
)
_ABOUT_A_PART = re.compile(
    r"(?: (?:long|max|or less|or fewer))?,? (?:each|apiece|per|(?:for|on|about|in) (?:each|every)|shorter|longer|from"
    r"|wide|at a time|of (?:the|my|this|these)|(?:of|in) (?:code|context)"
    r"|is|are|was|were|titles?|headlines?|passwords?|summaries)\b"
)
_SEVERAL_WORKS = re.compile(rf"\b{_WORK},? (?:and|plus) (?:an?|one) (?:[\w,-]+ ){{0,3}}{_WORK}\b")
_POEM = re.compile(r"\b(?:poem|verse|sonnet|haiku|limerick|rhyme|song|ode)\b")
_CLAUSE_END = re.compile(r"(?<!approx)(?<!max)(?<!min)[.!?;](?:\s|\Z)|\n")
_PASTED = re.compile(r'```.*?(?:```|\Z)|"[^"\n]*+"|“[^“”]*+”|`[^`\n]*+`', re.DOTALL)
_CUT = re.compile(
    r"(?:^|[,:] |\b(?:please|and|then|to|you|me) )(?:shorten|tighten|condense|abridge|compress|trim|halve|distill?"
    r"|summari[sz]e|shrink|prune|streamline|(?:pare|boil|slim|whittle)\b.{0,40}\bdown|cut(?![ -](?:off|and paste|edge))"
    r"|(?:reduce|lower)\b.{0,30}\b(?:length|word count|wordiness|words|half|\d+%)"
    r"|(?:remove|delete|drop|eliminate)\b.{0,30}\b(?:redundan\w+|repetition|filler|padding|fluff))(?!\w)"
    r"(?! (?:the |up )?(?:security|validation|whitespace|spaces|costs?|latency|images?|files?|logs?))"
    r"|\b(?:make|keep|be|get)\b.{0,40}\b(?:shorter|briefer|tighter|more (?:concise|succinct|compact)"
    r"|less (?:wordy|verbose))\b"
    r"|\b(?:too (?:long|wordy|verbose)|(?:shorter|condensed|abridged) version|tl;?dr)\b"
)
NEGATION = re.compile(r"\b(?:not|never|without|no need)\b|n't\b")
_CONDITION = re.compile(
    r"\b(?:if|unless|in case|provided that|as long as|otherwise|only when|(?:when|where|as) (?:needed|necessary)"
    r"|optional(?:ly)?|feel free|(?:you|it) (?:may|can|could|might)(?! not\b|'t| only| please)|free to|allowed to"
    r"|no need|need not|(?:do not|don't|does not|doesn't) (?:need|have) to|or (?:as|however) (?:long|many|much)"
    r"|or whatever|(?:is|are|would be) (?:also )?(?:fine|ok|okay|acceptable)|for example|for instance)\b"
    r"|^should (?:it|you)|\b(?:do not|don't|never) (?:write|give me|make it) (?:a |an )?\d"
)
_GROWS = re.compile(r"\b(?:(?:it|this|much|far|bit) longer|too short|lengthen|expand (?:it|this)|twice as long)\b")
# "If" that belongs to the subject or to good manners sets no condition.
_NO_CONDITION = re.compile(
    r"\b(?:as|even|what|ask(?:s|ing)?|wonder(?:s|ing)?|know|see|check|decide) if\b|\bif you (?:please|would|could)\b"
)
_SUBJECT = re.compile(
    r" (?:about|on|explaining|describing|arguing|saying|telling|asking|that|how|why|what|where)\b[^,(]*"
)
_WAIVED = re.compile(
    r"^(?:but |or |though )?(?:(?:fewer|less|more|shorter|longer)(?: \w+){0,2} (?:is|are|will) (?:also )?(?:fine"
    r"|ok|okay|do)\b"
    r"|(?:go|make it|it (?:can|may) be) (?:longer|shorter|over) if\b|unless (?:fewer|less|more)\b)"
    r"|\b(?:length|count|limit) (?:is (?:only |just )?(?:a (?:guide|suggestion)|flexible|optional)|does(?: not"
    r"|n't) matter)"
)
_OPTION = re.compile(
    rf"(?P<before>between|from|{'|'.join(_BOUNDS.values())})? ?(?P<count>{_NUMBER})"
    rf"(?:(?: ?[-–—] ?| to | and )(?P<upper>{_NUMBER}))?(?P<plus>\+)?"
    r"(?:[ -]?(?P<unit>word|char(?:acter)?|sentence|paragraph|page|line)s?)?(?![\w.])"
)


def stated_length(instruction: str) -> Target | None:
    """The length of the whole result, if the instruction states exactly one."""
    clauses = clauses_of(instruction)
    poem = any(_POEM.search(clause) for clause in clauses)
    targets = {
        target
        for clause in clauses
        for match in _COUNT.finditer(clause)
        if (target := _target(clause, match)) and (target.unit != "lines" or poem)
    }
    if any(_SEVERAL_WORKS.search(clause) for clause in clauses):
        return None
    # "Three paragraphs, at most 200 words": the finer unit says more.
    fine = [target for target in targets if target.unit in ("words", "characters")] or list(targets)
    if len(fine) == 2 and fine[0].unit == fine[1].unit:
        low, high = sorted(fine, key=lambda target: target.count)
        if (low.bound, high.bound) == ("at least", "at most"):
            return Target(low.count, low.unit, "between", high.count)
    return fine[0] if len(fine) == 1 else None


def asks_for_other_length(feedback: str) -> bool:
    """Then a length that was asked for earlier no longer holds."""
    grows = any(_GROWS.search(clause) and not NEGATION.search(clause) for clause in clauses_of(feedback))
    return grows or asks_for_cut(feedback) or ordered_length(feedback) is not None


def ordered_length(instruction: str) -> Target | None:
    """The stated length, where it is an order and not a condition or an option."""
    for clause in clauses_of(instruction):
        if _WAIVED.search(clause):
            return None
        counts = [match for match in _COUNT.finditer(clause) if _target(clause, match)]
        if counts:
            around = clause[: counts[-1].end()] + _SUBJECT.sub("", clause[counts[-1].end() :])
            if _CONDITION.search(_NO_CONDITION.sub("", around)):
                return None
    return stated_length(instruction)


def parse_length(text: str) -> Target:
    """A length given outright, as by `--length`. A number alone counts words."""
    plain = " ".join(text.lower().split()).removesuffix(".")
    match = _OPTION.match(plain)
    rest = plain[match.end() :] if match else ""
    after = _BOUND_AFTER.fullmatch(rest)
    if match and (after or not rest):
        count, upper, unit = (
            _value(match["count"]),
            _value(match["upper"] or "0"),
            _UNITS[(match["unit"] or "word")[:4]],
        )
        bounds: set[Bound] = {bound for bound, words in _BOUNDS.items() if re.fullmatch(words, match["before"] or "")}
        if after or match["plus"]:
            bounds.add("at most" if after and after[1] else "at least")
        if match["upper"]:
            if 0 < count <= upper and bounds <= {"about"}:
                return Target(count, unit, "between", upper)
        elif count and len(bounds) < 2 and match["before"] not in ("between", "from"):
            return Target(count, unit, bounds.pop() if bounds else "about")
    raise ValueError(
        f"{one_line(text, 60)!r} is not a length. Write it as '800 words', '900-1200 words', 'at most 280 characters', "
        "'at least 3 pages' or 'exactly 14 lines'. Sentences and paragraphs can be counted too."
    )


def asks_for_cut(instruction: str) -> bool:
    """Whether a shorter text is what the user wants."""
    return any(
        not NEGATION.search(clause[: cut.end()].rpartition(",")[2][-60:])
        for clause in clauses_of(instruction)
        for cut in _CUT.finditer(clause)
    ) or bool((target := stated_length(instruction)) and target.bound == "at most")


def clauses_of(instruction: str) -> list[str]:
    """In lower case, and without what is quoted or pasted."""
    if len(instruction) > 2 * _MAX_INSTRUCTION:
        instruction = f"{instruction[:_MAX_INSTRUCTION]}\n{instruction[-_MAX_INSTRUCTION:]}"
    plain = _PASTED.sub("…", instruction.lower().replace("’", "'").replace("*", ""))
    return [" ".join(clause.split()).lstrip("- ") for clause in _CLAUSE_END.split(plain)]


def _target(clause: str, match: re.Match[str]) -> Target | None:
    before, after = clause[max(0, match.start() - 200) : match.start()], clause[match.end() : match.end() + 80]
    count, upper = _value(match["count"]), _value(match["upper"] or "0")
    unit = _UNITS[match["unit"][:4]]
    bound: Bound | None = "at least" if match["plus"] else None
    if words := _BOUND_BEFORE.search(before):
        bound, before = list(_BOUNDS)[(words.lastindex or 1) - 1], before[: words.start()]
        before += "a " if words[0].startswith(("a ", "an ")) and not match["plural"] else ""
    if words := _BOUND_AFTER.match(after):
        bound, after = "at most" if words[1] else "at least", after[words.end() :]
    if not count or (match["upper"] and upper <= count) or _ABOUT_A_PART.match(after):
        return None
    # So few characters are a story's people, and so few words "that rhyme" are a list.
    things = unit == "characters" or (unit == "words" and after.startswith((" that", " which", " for", " with")))
    if _PART.search(_COUNT.sub("", before)) or (things and count < 20):
        return None
    if not _is_the_result(before, after, bounded=bound is not None, plural=bool(match["plural"])):
        return None
    if upper:
        return Target(upper, unit, "at most") if bound == "at most" else Target(count, unit, "between", upper)
    if bound is None and re.search(r"\b(?:limit|fit)\b", before):
        bound = "at most"
    return Target(count, unit, bound or "about")


def _is_the_result(before: str, after: str, *, bounded: bool, plural: bool) -> bool:
    if re.search(r"\b(?:this|these|that|the|my|our|attached|following|first|last|by|from|is|was|has) \Z", before):
        return bool(
            re.search(r"\b(?:length|count|target) is \Z", before) or (bounded and _LEADS_TO_BOUND.search(before))
        )
    if not plural and after.startswith(" ") and _LEADS_TO_ADJECTIVE.search(before):
        return True
    stands_alone = not before and after in ("", " long", " please", ", please", " total")
    return stands_alone or bool(_LEADS_TO_AMOUNT.search(before) or (bounded and _LEADS_TO_BOUND.search(before)))


_UNITS: dict[str, Unit] = {
    "word": "words",
    "char": "characters",
    "sent": "sentences",
    "para": "paragraphs",
    "page": "pages",
    "line": "lines",
}


def _value(number: str) -> int:
    if number[0].isdigit():
        return round(float(number[:-1]) * 1000) if number.endswith("k") else int(re.sub(r"\D", "", number))
    words = re.split("[ -]", number)
    scale = {"hundred": 100, "thousand": 1000}.get(words[-1], 1)
    return (sum(_VALUES.get(word, 0) for word in words) or 1) * scale
