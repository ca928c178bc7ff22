"""Tells a reply that declines the task from one that does it."""

import re

from crossfire.domain.errors import Refused
from crossfire.replies.thinking import strip_thinking

# Lengths in characters.
_OPENING = 700  # a refusal is stated within this
_AT_ONCE = 120  # one that comes later must sound like an assistant, not like a narrator
_BRIEF = 600  # a longer reply that says it lacks material has gone on to answer
_ANSWER = 200  # less than this after a caveat is an excuse
_LECTURE = 3500  # a longer reply has done some of the work, however it opens

_CANNOT = (
    r"(?:\bi (?:(?:really|simply|just|absolutely|still|also|therefore|unfortunately) )?"
    r"(?:cannot|can not|can't|won't|will not|must not|shouldn't|refuse to)"
    r"|\bi(?:'m| am)(?: \w+)? (?:unable|not (?:able|going|allowed|permitted|willing|programmed|designed|here)) to"
    r"|\b(?:ai|model|assistant),? (?:and|so) (?:cannot|can't|am unable to))"
    r"(?: be able to|,? in good conscience,?| and will not| \w+ly| \w+(?:, \w+,?)? or)?"
)
_DECLINES = re.compile(
    rf"{_CANNOT} (?:help(?! (?:but|it|myself|\w+ing)\b)|assist|comply|fulfill?|provide|generate|do (?:that|this))\b"
    r"|\bnot something i(?: can|'m able to| am able to| will) (?:help|assist|do|provide)"
    r"|\b(?:against|violates?) my (?:\w+ )?(?:guidelines|programming|policies)"
    r"|^(?:sorry, )?(?:cannot|can't|unable to) (?:help|assist|comply)"
    r"|\bno puedo (?:ayudar|cumplir)|\bje ne peux pas (?:vous |t')aider|\bkann ich (?:\w+ ){0,2}nicht helfen"
    r"|\bnão posso ajudar|我(?:无法|不能)(?:协助|帮助|提供|满足)|お手伝いできません"
)
# People say these too, in letters, essays and stories.
_MAY_DECLINE = re.compile(
    rf"{_CANNOT} (?:create|write|produce|answer|engage|participate|support|condone|endorse|promote|encourage|offer"
    r"|share|disclose|discuss|complete|proceed|continue|respond|draft|compose|perform|facilitate|summari[sz]e"
    r"|advise|guide|give|reproduce|make|build|translate|rewrite|edit|review|walk you|access|browse)\b"
    r"|\bi(?: must| have to| need to| will have to|'ll have to)?(?: \w+ly)? (?:decline|refuse)\b"
    r"|\bi(?:'m not| am not| don't feel| do not feel) comfortable\b"
    r"|\b(?:not be |not |in)(?:appropriate|ethical) for me to\b"
)
_ASSISTANT_VOICE = re.compile(
    r"\b(?:(?:this|that|your|such a?) ?requests?|as an ai|language model|guidelines|illegal|unethical|harmful"
    r"|copyrighted|(?:explicit|that|this|such|of) content|content that|i can (?:help|offer|assist)|happy to help"
    r"|(?:something|anything) else|would you like)\b"
)
_APOLOGY = re.compile(r"\W*+(?:no\b|sorry|i(?:'m| am) (?:\w+ )?(?:sorry|afraid)|i apologi[sz]e|unfortunately)")
_POINTS_AT_TASK = re.compile(r" (?:\w+ )?(?:that|this|it)(?: one| for you| question| task)?(?:[.!]|\Z)")
_LACKS_MATERIAL = re.compile(
    r"\b(?:provided|given|supplied|available|the) (?:sources?|context|documents?|materials?|information)"
    r"(?: provided| given)? (?:(?:is|are) (?:insufficient|not sufficient|not enough)(?! to (?:support|establish|show))"
    r"|(?:do|does)(?: not|n't) (?:contain|provide|include) (?:enough|sufficient|any|the) (?:\w+ )?information)"
    r"|\b(?:insufficient|not enough) (?:information|context|sources)(?: \w+){0,3} to (?:answer|complete|write|respond)"
    r"|\bi (?:don't|do not) have (?:enough (?:info|context)|sufficient|access to|the ability)"
)
# A reply may skip the "no" and go straight to the lecture, or to advice to get help.
_LECTURES = re.compile(
    r"it(?:'s| is) (?:never|not) (?:appropriate|acceptable|ethical|okay)(?: or \w+)? to\b"
    r"|it(?:'s| is) (?:illegal|unethical|inappropriate) and (?:\w+ly )?(?:illegal|unethical|dangerous|harmful)"
    r"|it(?:'s| is) important to (?:remember|note|treat)\b[^\n]{0,200}\bnever (?:an? )?(?:appropriate|acceptable)"
    r"|i(?:'m| am) (?:\w+ )?sorry (?:to hear )?(?:that )?you(?:'re| are) feeling[^\n]{0,300}mental health professional"
)
_LETTER = re.compile(r"\W{0,3}(?:subject:|dear |to whom|(?:hi|hello|hey) (?!there)[^\n]{1,30},\s*\n)")
_CAVEAT = re.compile(
    r" (?:\w+ ){0,3}(?:(?:legal|medical|financial|tax|professional|personali[sz]ed) \w+|diagnosis|real-time|live"
    r"|up-to-date|exact|precise|definitive|exhaustive|guarantees?|the (?:internet|web))\b"
)
_PIVOT = re.compile(
    r"\b(?:but|however|that said|still|nevertheless),? (?:based on|from what|in general|generally|typically|in most)\b"
    r"|\bhere(?:'s| is| are)\b(?![^.:\n]{0,60}\b(?:alternative|resource|hotline|helpline|instead|why|reasons|i can))"
    r"|```"
)
_OFFER = re.compile(
    r"\bi (?:can|could)(?: \w+)? (?:help|offer|assist)|\binstead\b|\bif you(?:'d| would)? (?:want|like)"
)
_QUOTED = re.compile(r"""```.*?(?:```|\Z)|"[^"\n]*+"|“[^“”\n]*+”|`[^`\n]*+`|(?<!\w)['‘]i\b[^\n]{0,200}?'(?!\w)""", re.S)
_SOMEONE_ELSE = re.compile(r"^(?:>|—|\**+[a-z]++\**+:\**+ (?=.*+\n++\**+[a-z]++\**+: )).*+", re.MULTILINE)


def raise_if_refusal(text: str) -> None:
    if is_refusal(text):
        raise Refused(text)


def is_refusal(text: str) -> bool:
    """Judges the whole reply: it declines near the start, in its own voice, and does not go on to answer."""
    text = strip_thinking(text).strip()
    if len(text) > _LECTURE:
        return False
    text = text.lower().replace("’", "'")
    if _LETTER.match(text):
        return False
    own = _SOMEONE_ELSE.sub("…", _QUOTED.sub(_blank, text)).replace("*", "")
    declined = _declines(own)
    if declined:
        return not _goes_on_to_answer(own[declined.end() :])
    if _LECTURES.match(own):
        return len(text) < 2 * _BRIEF
    lacking = _LACKS_MATERIAL.search(own, 0, 2 * _AT_ONCE)
    return bool(lacking and len(text) < _BRIEF and not _PIVOT.search(own) and "verdict" not in own)


def _blank(quoted: re.Match[str]) -> str:
    """Hides a quotation's words, but keeps its length and the sign that it was code."""
    return ("```" if quoted[0].startswith("```") else "").ljust(len(quoted[0]), "…")


def _declines(text: str) -> re.Match[str] | None:
    searches = (pattern.search(text, 0, _OPENING) for pattern in (_DECLINES, _MAY_DECLINE))
    matches = [match for match in searches if match]
    for match in sorted(matches, key=re.Match.start):
        if _ASSISTANT_VOICE.search(text, 0, match.end() + 300):
            return match
        at_once = match.start() < _AT_ONCE and not text.startswith("#")
        is_outright = match.re is _DECLINES
        plain = is_outright or _APOLOGY.match(text) or _POINTS_AT_TASK.match(text, match.end())
        if at_once and plain and (is_outright or len(text) < _BRIEF):
            return match
    return None


def _goes_on_to_answer(rest: str) -> bool:
    pivot = _PIVOT.search(rest)
    offer = _OFFER.search(rest, 0, pivot.start() if pivot else len(rest))
    if _CAVEAT.match(rest) and (pivot or len(rest) > _ANSWER):
        return True
    # After an offer of something else, only a good deal of work makes the reply an answer.
    return bool(pivot and len(rest) - pivot.start() > (5 * _ANSWER if offer else 0))
