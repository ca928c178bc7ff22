"""What a task lets a rewrite lose or change. A false alarm costs a round, so doubt means leeway."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from crossfire.checks.facts import Kind
from crossfire.checks.length import NEGATION, asks_for_cut, clauses_of, stated_length

Cut = Literal["none", "some", "any"]

_ORDER = r"(?:^|[,:] |\b(?:please|and|then|to|you|me|just|now|also|but|should|must) )"
_DIGEST = (
    r"(?:summary|abstract|synopsis|outline|digest|precis|headline|title|tweet|blurb|tagline|slogan|caption|haiku|bullet"
    r"|slide|checklist|list|table|gist|takeaway|key point|one-pager|sentence|one-liner|pitch|post|note"
    r"|text message)s?\b"
)
_ANY_CUT = re.compile(
    rf"{_ORDER}(?:summari[sz]e|sum (?:it |this )?up|extract|distill?|outline|boil|pull out|pick out|list|recap)\b"
    r"|\b(?:keep|leave|retain|return|give(?: me)?|output|want|need|show) (?:only|just|nothing but)\b|\bonly keep\b"
    r"|\b(?:everything|all) (?:but|except|after|before|else)\b|\btl;?dr\b|\b(?:much|far|way) (?:shorter|too long)"
    rf"|\b(?:into|to|as|write|make it|give me|create|produce) (?:an?|one) (?:[\w-]+ ){{0,2}}{_DIGEST}|\binto {_DIGEST}"
    r"|\b(?:zusammenfass|fasse? .{0,60}zusammen|résume[rz]?\b(?<!résumé)|resum(?:e (?:el|este|esta)|ir|a\b)|riassum)"
    r"|总结|摘要|要約|요약"
)
_SURFACE = (
    r"(?:typo|error|mistake|passive|jargon|comma|dash|em[ -]dash|space|whitespace|emoji|bold|italic|format|markdown"
    r"|clich|adverb|contraction|exclamation|ambigu|semicolon|hyphen|word\b|line break)"
)
_REMOVES = r"(?:remove|delete|drop|omit|strip|cut|eliminate|redact|skip|lose|(?:take|leave) out|get rid of)"
_SOME_CUT = re.compile(
    rf"{_ORDER}{_REMOVES}\b(?! (?:[\w-]+ ){{0,3}}{_SURFACE})|\b(?:take|leave) .{{1,40}} out\b"
    r"|\b(?:be|been) (?:removed|deleted|dropped|cut|shortened)\b|\b(?:shorter|(?:more|it|be) (?:concise|brief))\b"
    r"|\bhalf (?:the|its|as)\b|\b(?:kürze|raccourci|acort|accorci|encurt|сократ)|缩短|精简|短く"
)
_TRANSLATES = re.compile(
    r"\b(?:translat|übersetz|tradu[icz]|vertaal|переве[дс])|翻译|翻訳|번역"
    r"|\b(?:into|in|to) (?:german|french|spanish|italian"
    r"|portuguese|dutch|polish|russian|chinese|japanese|korean|arabic|hindi|turkish|swedish)\b"
)
_CHANGES = (
    rf"\b(?:{_REMOVES}|update|change|correct|fix|replace|convert|round|recalculate|recompute|adjust|refresh|renumber"
    r"|reformat|standardi[sz]e|paraphrase|reword|rewrite|improve|sharpen|swap|shift|move|double|halve|scale|raise"
    r"|increase)"
)
_KINDS: dict[Kind, tuple[str, str]] = {  # what a task calls it, and tasks that change it without saying so
    "figure": (
        "figures|numbers|statistics|stats|amounts?|prices?|totals?|sums|percentages|units|quantities|measurements"
        "|arithmetic|maths?|calculations?|currenc(?:y|ies)|times?|years?|recipe|version",
        r"fact[ -]?check|factual (?:error|mistake)|anonymi[sz]e|up to date|to (?:metric|imperial)",
    ),
    "date": ("dates?|deadlines?|years?|schedule", r"fact[ -]?check|factual (?:error|mistake)|anonymi[sz]e|up to date"),
    "quotation": (
        "quotes?|quotations?|dialogue",
        r"anonymi[sz]e|(?:indirect|reported) speech|\b(?:story|novel)\b",
    ),
    "link": ("(?:hyper)?links?|urls?|addresses", r"anonymi[sz]e|plain text"),
    "citation": ("citations?|references?|footnotes?|sources|bibliography", r"\b(?:apa|mla|ieee|vancouver)\b"),
}
_OF_KIND = {
    kind: re.compile(
        rf"{_CHANGES}\b(?: (?!keep|leav|but|not|without|preserv)[\w'-]+,?){{0,5}}? (?:{names})\b|{implied}"
    )
    for kind, (names, implied) in _KINDS.items()
}
_REPEATS = re.compile(r"\b(?:repeat|duplicate|chorus|refrain|song|lyrics|chant|mantra|litany|villanelle|\w+ times)\b")


@dataclass(frozen=True)
class Leeway:
    cut: Cut
    translation: bool
    repetition: bool
    kinds: frozenset[Kind]  # of facts that may change


@lru_cache(8)
def leeway(task: str) -> Leeway:
    clauses = clauses_of(task)

    def asks(pattern: re.Pattern[str]) -> bool:
        leads = (
            clause[max(0, found.start() - 60) : found.start() + 1]
            for clause in clauses
            for found in pattern.finditer(clause)
        )
        return any(not NEGATION.search(re.split(r",|\b(?:but|and)\b", lead)[-1]) for lead in leads)

    # A stated length is weighed against the text, which may already be short enough.
    stated = stated_length(task)
    shortens = asks_for_cut(task) and not (stated and stated.bound == "at most")
    return Leeway(
        cut="any" if asks(_ANY_CUT) else "some" if shortens or asks(_SOME_CUT) else "none",
        translation=asks(_TRANSLATES),
        repetition=asks(_REPEATS),
        kinds=frozenset(kind for kind, pattern in _OF_KIND.items() if asks(pattern)),
    )
