"""Takes a model's talk off the work that it surrounds. The work's own words must stay, so doubt leaves the talk in."""

import re
from collections.abc import Callable, Sequence

from crossfire.checks.facts import words_of
from crossfire.text.fences import fences, trim

_FLAGS = re.IGNORECASE
_REVISED = (
    r"(?:final|revised|edited|merged|updated|corrected|improved|rewritten|polished|refined|shortened|tightened|combined"
    r"|synthesi[sz]ed|translated|proofread|copy-?edited|condensed|reworked|fixed)"
)
_WORK = (
    r"(?:version|draft|text|revision|rewrite|essay|story|poem|article|e-?mail|letter|summary|translation|(?:blog )?post"
    r"|memo|report|speech|script|code|function|implementation|paragraph|answer|response|description|document"
    r"|merge|tweet)"
)
_ASSENT = (
    r"(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|got it|no problem|understood"
    r"|(?:i'd be )?happy to help)[,.!]+"
)
_HERE = r"(?:here(?:'s| is| are)|below is)"
_ONLY_ASSENT = re.compile(r"(?:sure(?: thing)?|certainly|of course|absolutely)!|here you go[:!]", _FLAGS)
_FOR_THE_USER = r"(?:,? (?:with|of (?:the|your)|for your?|you|based on|incorporating|that \w+s|as requested)\b[^.!?]*)?"
_ANNOUNCES = re.compile(
    rf"(?:{_ASSENT} ){{0,2}}{_HERE} (?:(?:the|an?|my|your) (?:[\w-]+,? ){{0,3}}?{_REVISED},? (?:[\w-]+ ){{0,2}}?{_WORK}"
    rf"(?:{_FOR_THE_USER}[.:!]?|\b[^.!?]*:)"
    rf"|(?:the|my) (?:[\w-]+ )?{_WORK}(?: you (?:asked for|requested)| with [^.!?]*(?:changes|edits|fixes)[^.!?]*)?:"
    rf"|(?:an?|your) (?:[\w-]+,? ){{0,4}}?{_WORK}(?:(?: (?:of|for|that|with|about|on|you|based|to|in)\b|,)[^.!?]*)?:)"
    rf"|(?:{_ASSENT} ){{1,2}}{_HERE} (?:[^.!?]*:|(?:[\w-]+,? ){{1,5}}{_WORK}\b[^.!?]*[.!])"
    rf"|{_REVISED} (?:version|text|draft):",
    _FLAGS,
)
_NARRATES = re.compile(rf"{_HERE} .*\b(?:he|she|we|our|never|ago|(?:of|that|about|from) (?:\w+ )?my)\b", _FLAGS)
_DESCRIBES = re.compile(
    r"(?:it|this version) (?:now |also )?(?:fixes|keeps|corrects|merges|combines|addresses)\b", _FLAGS
)
_EDITS = (
    r"(?:changed|corrected|fixed|revised|edited|merged|combined|rewr(?:ote|itten)|reworded|tightened|shortened|removed"
    r"|replaced|added|kept|left|made|updated|cut|trimmed|incorporated|addressed|restructured|preserved|adjusted|moved)"
)
_I_EDITED = re.compile(rf"(?:{_ASSENT} |note: )?i(?:'ve| have)?(?: also| only)? {_EDITS}\b", _FLAGS)
_OF_WRITING = re.compile(
    r"\b(?:paragraphs?|sentences?|wording|typos?|grammar|spelling|punctuation|phrasing|reviewers?'?|drafts?"
    r"|passive voice"
    r"|word count|headings?|clarity|readability|conciseness|the (?:original|tone|intro(?:duction)?|opening"
    r"|conclusion))\b"
    r"|[\"“][^\"“”]{1,80}[\"”] (?:to|with) [\"“]|\b\d[\d.,]*+ to \d",
    _FLAGS,
)
_ACCOUNT = re.compile(
    r"(?:(?:summary|list|explanation) of (?:the )?(?:key |main )?(?:changes|edits|revisions)(?: made)?"
    r"|what i changed(?: and why)?"
    r"|(?:key |main )?(?:changes|edits|revisions|corrections|improvements) (?:i )?made|notes? on (?:the "
    r"|my )?(?:changes|edits)"
    r"|(?P<plain>(?:key |main )?(?:changes|edits))|i(?:'ve| have)? made the following (?:changes|edits|corrections)):?",
    _FLAGS,
)
_OFFER = re.compile(
    r"(?:(?:please|just) )?(?:let me know|feel free to|(?:i )?hope (?:this|that)|would you like|do you want|want me to"
    r"|(?:i'm |i am )?happy to|if you(?:'d| would)? (?:like|need|want|have|prefer))\b",
    _FLAGS,
)
_OF_REWORK = re.compile(
    r"\b(?:(?:any|other|further|more|additional) (?:changes|edits|adjustments|revisions|tweaks|modifications"
    r"|refinements)"
    r"|(?:me to|i can|feel free to) (?:adjust|revise|tweak|shorten|expand|modify|rewrite|refine|customi[sz]e|make it)"
    r"|(?:shorter|longer|different|another|more \w+) (?:version|tone|draft)|anything (?:changed|adjusted))\b",
    _FLAGS,
)
_NAMES_A_CHANGE = re.compile(
    r"(?:note: )?i(?:'ve| have)?(?: also| only)? "
    r"(?:changed|corrected|reworded|rewr\w+|revised|tightened|shortened|replaced|removed|merged|fixed)\b",
    _FLAGS,
)
_REASON = re.compile(r"\b(?:because|since|for|so that|to (?:make|keep|match|avoid|improve))\b")
_QUOTES = re.compile(r"[\"“`][^\"“”`]{1,80}[\"”`]")
_TO_THE_USER = re.compile(r"\b(?:you(?:'d| would)? (?:like|want|need|prefer)|would you like|want me to)\b", _FLAGS)
_HOPES = re.compile(r"(?:i )?hope (?:this|that) helps", _FLAGS)
_PLEASANTRY = re.compile(
    r"\b(?:let me know|feel free|hope (?:this|that)|would you like|do you want|want me to|happy to|i can|just ask)\b",
    _FLAGS,
)
_PERSONAL = re.compile(r"\b(?:attached|enclosed|thanks|thank you|you|your)\b|@\w", _FLAGS)
_LETTER = re.compile(
    r"^\W*+(?:(?:dear|hi|hello|hey|good (?:morning|afternoon|evening))\b[^\n]{0,60}+|(?:subject|to|re):.*+"
    r"|[\w .]{1,30}+,)[ \t\r*]*+$",
    _FLAGS | re.MULTILINE,
)
_SIGN_OFF = re.compile(
    r"^(?:(?:yours )?sincerely|(?:\w+ )?regards|best(?: wishes)?|cheers|thanks|thank you|yours(?: \w+)?"
    r"|warmly),[ \t\r]*+$",
    _FLAGS | re.MULTILINE,
)
_NO_WORK = re.compile(
    r"(?:done|no (?:further )?changes?(?: (?:are |is )?(?:needed|necessary|required))?|see above"
    r"|(?:same )?as (?:above|before)|unchanged"
    rf"|(?:draft|candidate) \w+ is (?:the )?(?:best|better)|the (?:{_WORK}) (?:is fine|needs no changes)[^.]*)[.!]?",
    _FLAGS,
)
_RULE = re.compile(r"(?:-{3,}+|\*{3,}+|_{3,}+|(?:\* ){2,}+\*)")
_ITEM = re.compile(r"\s*+(?:[-*•]|\d++[.)])\s|[ \t]")
_MAX_TALK = 400  # characters of one remark
_MAX_ACCOUNT = 3000


def split_talk(reply: str, sources: Sequence[str]) -> tuple[str, str]:
    """The work, and what the talk around it has of substance. Without talk, the reply comes back as it is."""
    given = [f" {' '.join(words_of(source))} " for source in sources]

    def is_given(line: str) -> bool:
        return _stands_in(words_of(line), given)

    lines = trim(reply).split("\n")
    start, opening = _head(lines, is_given)
    ruled = start > 0 and bool(_RULE.fullmatch(lines[start].strip())) and not _is_front_matter(lines[start:])
    body = trim("\n".join(lines[start + ruled :])).split("\n")
    end, closing = _tail(body, is_given, announced=start > 0, ruled=ruled)
    if not start and end == len(body):
        return reply, ""
    work = trim("\n".join(body[:end]))
    most, _, last = work.rpartition("\n")
    if (ruled or end < len(body)) and _RULE.fullmatch(last.strip()):
        work = trim(most)
    if not any(map(str.isalnum, work)):
        return reply, ""
    return work, "\n\n".join(filter(None, (opening, closing)))


def is_only_talk(text: str) -> bool:
    """Whether a reply speaks of a work, and holds none."""
    lines = [_plain(line) for line in text.split("\n") if any(map(str.isalnum, line))]
    return 0 < len(lines) <= 3 and all(
        len(line) <= _MAX_TALK
        and (
            (_opening(line) is not None and not line.partition(":")[2].strip())
            or _NO_WORK.fullmatch(line)
            or (_OFFER.match(line) and _OF_REWORK.search(line))
        )
        for line in lines
    )


def _stands_in(words: list[str], given: list[str]) -> bool:
    """Most of it is enough, since the work's own line may have been edited."""
    size = min(4, len(words))
    runs = [f" {' '.join(words[at : at + size])} " for at in range(min(60, len(words) - size + 1))]
    return any(2 * sum(run in source for run in runs) >= len(runs) for source in given)


def _plain(line: str) -> str:
    return line.replace("’", "'").replace("**", "").strip(" \t\r#*_")


def _sentences(line: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+(?=[A-Z])", line)


def _opening(line: str) -> str | None:
    """The substance of a line that introduces the work, or None if it is no such line."""
    if len(line) > _MAX_TALK or _NARRATES.match(line):
        return None
    if _ONLY_ASSENT.fullmatch(line) or _ANNOUNCES.fullmatch(line):
        return ""
    sentences = [one for one in _sentences(line) if not re.fullmatch(_ASSENT, one, _FLAGS)]
    others = [one for one in sentences if not _ANNOUNCES.fullmatch(one)]
    if len(others) < len(sentences) and all(_I_EDITED.match(one) or _DESCRIBES.match(one) for one in others):
        return " ".join(others)
    return None


def _head(lines: list[str], is_given: Callable[[str], bool]) -> tuple[int, str]:
    """The line at which the work starts, and the substance of what is before it."""
    start, said = 0, []
    for _ in range(2):
        line = _plain(lines[start])
        following = next((at for at in range(start + 1, len(lines)) if lines[at].strip()), None)
        if following is None or lines[start].startswith(("#", "    ", "\t")):
            break
        substance = _opening(line)
        if substance is None and _RULE.fullmatch(lines[following].strip()) and _is_account(line):
            substance = line
        if substance is None or is_given(line):
            break
        said.append(substance)
        start = following
    return start, " ".join(filter(None, said))


def _is_account(line: str) -> bool:
    return len(line) <= _MAX_TALK and bool(_I_EDITED.match(line) and _OF_WRITING.search(line))


def _is_front_matter(lines: list[str]) -> bool:
    return len(lines) > 2 and bool(re.match(r"[a-z_]+: ", lines[1])) and "---" in map(str.strip, lines[2:30])


def _tail(lines: list[str], is_given: Callable[[str], bool], *, announced: bool, ruled: bool) -> tuple[int, str]:
    """The line at which the work ends, and the substance of what is after it."""
    text = "\n".join(lines)
    blocks = list(fences(text))
    first = text.count("\n", 0, blocks[-1].end) + 1 if blocks else 1
    rules = [at for at, line in enumerate(lines) if _RULE.fullmatch(line.strip())]
    end, size = len(lines), 0
    said: list[str] = []
    for at in reversed(range(first, len(lines))):
        size += len(lines[at]) + 1
        if size > _MAX_ACCOUNT:
            break
        if not lines[at].strip():
            continue
        above = "\n".join(lines[max(0, at - 8) : at]).rstrip()
        after_code = bool(blocks) and not any(map(str.strip, lines[first:at]))
        after_rule = bool(_RULE.fullmatch(above.rpartition("\n")[2].strip()))
        if lines[at - 1].strip() and not after_code and not after_rule:
            continue
        signed = bool(_SIGN_OFF.search(above) and not _SIGN_OFF.search("\n".join(lines[at:])))
        framed = (after_rule and ruled and len(rules) == 1) or (after_code and blocks[0].start == 0)
        closed = framed or signed or (after_rule and (ruled or len(rules) == 1))
        if not closed and _is_message(lines, at):
            continue
        substance = _closing(trim("\n".join(lines[at:end])), announced=announced, closed=closed, framed=framed)
        if substance is not None and not is_given(lines[at]):
            end = at
            said.insert(0, substance)
    return end, "\n\n".join(filter(None, said))


def _is_message(lines: list[str], end: int) -> bool:
    """A letter or a note has a reader of its own to make offers to."""
    start = "\n".join(lines[: min(end, 40)])
    return bool(_LETTER.search(start[:300]) or (len(start) < 800 and "```" not in start and _PERSONAL.search(start)))


def _closing(passage: str, *, announced: bool, closed: bool, framed: bool) -> str | None:
    """The substance of a passage that follows the work, or None if it may be part of it.

    The work is `closed` after a rule or a signature, and `framed` by two rules or a fence.
    """
    first, *others = [line for line in passage.split("\n") if line.strip()]
    line, around = _plain(first), announced + closed + framed
    if not all(map(_ITEM.match, others)) or first.startswith(("    ", "\t", ">")):
        return None
    if heading := _ACCOUNT.fullmatch(line):
        # A report or release notes may end on changes of their own.
        needed = 2 if heading["plain"] or first.startswith("#") else 1
        return passage if others and around + bool(_OF_WRITING.search(passage)) >= needed else None
    if _I_EDITED.match(line):
        signs = min(2, len(_OF_WRITING.findall(line)))
        if _NAMES_A_CHANGE.match(line):
            signs += 1 + bool(signs and (others or _REASON.search(line))) + bool(_QUOTES.search(line))
        return _less_offers(passage) if framed or around + signs >= 3 else None
    if others or len(line) > _MAX_TALK or not _OFFER.match(line):
        return None
    is_rework = _OF_REWORK.search(line) and (around or _TO_THE_USER.search(line))
    return _less_offers(line) if is_rework or around >= 2 or (around and _HOPES.match(line)) else None


def _less_offers(passage: str) -> str:
    if "\n" in passage:
        return passage
    return " ".join(one for one in _sentences(passage) if not _PLEASANTRY.search(_plain(one)) and len(one.split()) > 3)
