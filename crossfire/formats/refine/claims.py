"""Holds a text's cited claims against their sources: first by code, and before it becomes the result, by a judge."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from crossfire.checks.claims import Sentence, cited_sentences, sources_meant
from crossfire.checks.facts import words_of
from crossfire.checks.support import on_pages, stands_in, unfounded
from crossfire.context import Corpus
from crossfire.domain.errors import Unanswered
from crossfire.domain.events import Notice
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Cut, Part, Place, Prompt, Question
from crossfire.domain.record import Record
from crossfire.domain.results import Claim
from crossfire.domain.sources import Source
from crossfire.domain.spec import Document
from crossfire.formats.refine import events
from crossfire.formats.refine.options import RefineOptions
from crossfire.formats.shared.seats import in_turn
from crossfire.replies.reviews import numbered_entries
from crossfire.replies.structured_output import TEXT, closed, list_of, one_of, titled
from crossfire.text.phrases import one_line
from crossfire.text.tokens import rough_count

PHASE = "verification"
BATCH, MOST_JUDGED, USUAL = 8, 120, 16  # claims
PASSAGE_TOKENS, MOST_SOURCES = 600, 4  # for one claim
RULING_TOKENS = 110
LEAST_QUOTE = 3  # words
VERDICTS = ("supported", "contradicted", "unsupported")
NO_JUDGE = "No judge answered, so some claims are unchecked."
_SCHEMA = titled(
    "claims", claims=list_of(closed(claim={"type": "integer"}, quote=TEXT, reason=TEXT, verdict=one_of(*VERDICTS)))
)


class Ruling(Record):
    verdict: str = ""  # empty if the judge gave none
    quote: str = ""
    reason: str = ""


class Cited(Record):
    """A claim with what the run has of its sources. It is stored, since more of them may come in later."""

    text: str
    sources: tuple[int, ...] = ()  # the run's numbers of those that have a text
    label: str = ""  # of the first that it cites
    faults: tuple[str, ...] = ()
    passages: tuple[tuple[str, str], ...] = ()  # each under the number by which the text cites it


@dataclass(frozen=True)
class Reading:
    """The run's sources as they stand. Only the work of a step may make one."""

    run: Run
    options: RefineOptions

    def cited(self, text: str, *, with_passages: bool = False) -> list[Cited]:
        texts = {document.name: document.text for document in (*self.run.documents, *self.options.subject)}
        meant = sources_meant(text, self.run.sources, texts)
        return [self._one(sentence, meant, texts, with_passages) for sentence in cited_sentences(text)]

    def _one(self, sentence: Sentence, meant: dict[int, Source], texts: dict[str, str], with_passages: bool) -> Cited:
        cited = [(cite, meant[cite.number]) for cite in sentence.cites if cite.number in meant]
        with_texts = [(cite, source, texts.get(source.document) or source.text) for cite, source in cited]
        whole = [(cite, source, text) for cite, source, text in with_texts if text]
        shown = [(cite.number, on_pages(text, cite.pages)) for cite, _, text in whole]
        faults = []
        if len(whole) == len(sentence.cites):  # or what is missing may stand in the source that was never seen
            given = ""
            if self.options.mode == "check":  # a fact-check repeats what it corrects
                given = "\n".join([self.options.instruction, *(each.text for each in self.options.subject)])
            elsewhere = unfounded(sentence.words, [text for _, _, text in whole], given)
            names = "".join(f"[{number}]" for number in dict(shown))
            is_part = any(not (source.document or source.page) for _, source, _ in whole)
            for words in unfounded(sentence.words, [text for _, text in shown], given):
                if words not in elsewhere:
                    how = f"is in {names}, but on another page"
                elif is_part:
                    how = f"is not in the snippets of {names}"
                else:
                    how = f"is not in {names}"
                faults.append(f"{one_line(words, 200)} {how}. It stands in: {one_line(sentence.text, 120)}")
        share = PASSAGE_TOKENS if len(shown) < 2 else PASSAGE_TOKENS * 2 // min(len(shown), MOST_SOURCES)
        passages = []
        if with_passages:
            passages = [(str(number), _passages(text, sentence.words, share)) for number, text in shown[:MOST_SOURCES]]
        return Cited(
            text=sentence.text,
            sources=tuple(source.number for _, source, _ in whole),
            label=cited[0][1].label if cited else "",
            faults=tuple(faults),
            passages=tuple(passages),
        )


async def code_faults(run: Run, options: RefineOptions, key: str, text: str) -> list[str]:
    async def find() -> list[str]:
        return [fault for cited in Reading(run, options).cited(text) for fault in cited.faults]

    return await run.step(f"{key}/claims", list[str], find, [text])


class Verifier:
    """No claim is put to the judge twice with the same passages."""

    def __init__(self, run: Run, options: RefineOptions) -> None:
        self._run, self._options = run, options
        self._ruled: dict[Cited, Claim] = {}

    async def claims(self, key: str, number: int, text: str) -> tuple[Claim, ...]:
        async def read() -> list[Cited]:
            return Reading(run, self._options).cited(text, with_passages=True)

        run = self._run
        cited = await run.step(f"{key}/cited", list[Cited], read, [text])
        new = list(dict.fromkeys(each for each in cited if each.passages and each not in self._ruled))[:MOST_JUDGED]
        if run.is_simulated and (run.can_search or run.sources):  # so that the estimate holds these calls
            new = [Cited(text=f"Claim {n}.", passages=(("1", "word " * PASSAGE_TOKENS),)) for n in range(USUAL)]
        if new and await run.pool(f"{key}/deal", "judge"):
            lanes = [
                partial(self._judge, Place(f"{key}/{at}", number, PHASE), new[at : at + BATCH])
                for at in range(0, len(new), BATCH)
            ]
            await run.each(key, lanes, need=0)
        claims = tuple(self._ruled.get(each) or _unchecked(each) for each in cited)
        if claims:
            run.note(f"{key}/told", events.ClaimsChecked(round=number, claims=claims))
        return claims

    async def _judge(self, place: Place, batch: Sequence[Cited]) -> None:
        async def settled() -> list[Claim]:
            texts = {document.name: document.text for document in (*run.documents, *self._options.subject)}
            sources = {
                source.number: (source.label, texts.get(source.document) or source.text) for source in run.sources
            }
            return [
                _settled(each, ruling, [sources[n] for n in each.sources])
                for each, ruling in zip(batch, rulings, strict=True)
            ]

        run = self._run
        chain = in_turn("judge", await run.pool(f"{place.key}/deal", "judge"), 0)
        try:
            rulings = (await run.ask(place, chain, _question(self._options, batch))).value
        except Unanswered:
            run.note(place.key, Notice(message=NO_JUDGE, degraded=True))
            return
        inputs = [each.model_dump_json() for each in (*batch, *rulings)]
        claims = await run.step(f"{place.key}/settled", list[Claim], settled, inputs)
        self._ruled |= dict(zip(batch, claims, strict=True))


def _unchecked(cited: Cited) -> Claim:
    return Claim(
        text=cited.text,
        source=cited.label,
        reason="No judge ruled on it." if cited.passages else "The run has no text of its source.",
    )


def _settled(cited: Cited, ruling: Ruling, sources: Sequence[tuple[str, str]]) -> Claim:
    """The judge's word counts only with a quotation that code finds, and never against what code has found."""
    if not ruling.verdict:
        return _unchecked(cited)
    is_long = len(words_of(ruling.quote)) >= LEAST_QUOTE
    holder = next(
        (
            label
            for label, text in sources
            if stands_in(ruling.quote, text) and (is_long or stands_in(text, ruling.quote))
        ),
        None,
    )
    verdict, reason = ruling.verdict, ruling.reason
    if verdict != "unsupported" and not holder:
        verdict, reason = "unsupported", f"The judge called it {verdict}, but its quotation is not in the source."
    elif verdict == "supported" and cited.faults:
        verdict, reason = "unsupported", cited.faults[0].partition(" It stands in:")[0]
    given = {
        "verdict": verdict,
        "source": holder or cited.label,
        "quote": ruling.quote if holder else "",
        "reason": reason,
    }
    return Claim.model_validate({"text": cited.text, **given})


def _question(options: RefineOptions, batch: Sequence[Cited]) -> Question[list[Ruling]]:
    claims = [
        {
            "text": Part("claim", one_line(each.text, 1500), attributes={"number": str(number)}),
            "passages": [Part("passages", text, Cut.REVIEW, {"source": f"[{name}]"}) for name, text in each.passages],
        }
        for number, each in enumerate(batch, 1)
    ]
    values = {"claims": claims, "mode": options.mode, "task": Part("task", one_line(options.instruction, 600))}
    return Question(
        Prompt("refine/claims", values, shows_context=False),
        list[Ruling],
        partial(_rulings_in, count=len(batch)),
        lambda tag: json.dumps(
            {"claims": [{"claim": n + 1, "reason": tag, "verdict": "unsupported"} for n in range(len(batch))]}
        ),
        RULING_TOKENS * len(batch),
        inputs=tuple(each.text for each in batch),
        schema=_SCHEMA,
        salvage=partial(_rulings_in, count=len(batch), may_lack=True),
        takes_guidance=False,
        tool_free=True,
        optional="always",
    )


def _rulings_in(reply: str, count: int, may_lack: bool = False) -> list[Ruling]:
    entries = numbered_entries(reply, "claims", "claim", VERDICTS, count, may_lack=may_lack)
    return [Ruling(**{name: str(entry.get(name) or "") for name in Ruling.model_fields}) for entry in entries]


def _passages(text: str, claim: str, tokens: int) -> str:
    if not text:
        return "[The source has no such page.]"
    return _corpus(text).extract(claim, tokens).text.partition("\n")[2].rpartition("\n")[0]


@lru_cache(16)
def _corpus(text: str) -> Corpus:
    return Corpus([Document(name="source.md", text=text)], rough_count)
