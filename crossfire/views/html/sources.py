"""A run's sources in its report, and a text whose citations lead to them."""

from collections.abc import Sequence

from crossfire.checks.claims import cited_sentences, sources_meant
from crossfire.domain.results import Claim
from crossfire.domain.sources import Source
from crossfire.domain.state import RunState
from crossfire.text.phrases import counted, one_line
from crossfire.views.html.parts import Html, Tone, badge, card, folded, join, note, paragraph, prose, tag

PAGE_SHOWN = 3000  # characters
TONES: dict[str, Tone] = {"supported": "good", "contradicted": "bad", "unsupported": "warning"}


def cited_text(text: str, claims: Sequence[Claim], state: RunState, *, below: int) -> Html:
    """A citation shows its supporting words on hover, and leads to them. A doubtful claim has its verdict beside it."""
    numbers = {claim.text: number for number, claim in enumerate(claims, 1)}
    meant = sources_meant(text, list(state.sources), {})
    if not claims and not meant:
        return prose(text, below=below)
    inserts = []
    for sentence in cited_sentences(text):
        number = numbers.get(sentence.text)
        claim = claims[number - 1] if number else Claim(text="")
        for citation in sentence.citations:
            source = meant.get(citation.cites[0].number)
            if claim.source:
                target = f"#claim-{number}"
            elif source:
                target = f"#source-{source.number}"
            else:
                continue
            link = _citation_link(text[citation.start : citation.end], target, claim)
            if claim.is_doubtful and citation == sentence.citations[-1]:
                link = join(link, " ", _verdict(claim))
            inserts.append((citation.start, citation.end, link))
    return prose(text, below=below, inserts=inserts)


def _citation_link(written: str, target: str, claim: Claim) -> Html:
    """Of a citation that is written as a Markdown link, only the part in square brackets is shown."""
    words = written.partition("](")[0].removesuffix("]") + "]"
    hover = f"“{claim.quote}”" if claim.quote else claim.reason
    return tag("a", words, href=target, title=hover or None, class_=f"cite {TONES.get(claim.verdict, '')}")


def source_list(state: RunState) -> Html:
    """The user's files are listed only if the result cites something."""
    claims = list(enumerate(state.best.claims, 1)) if state.best else []
    cards = []
    for source in state.sources:
        citing = [(number, claim) for number, claim in claims if claim.source == source.label]
        if citing or not source.document:
            cards.append(_source(source, citing))
    lacking = [paragraph(claim.text) for _, claim in claims if not claim.source]
    return join(*cards, folded(f"{counted(len(lacking), 'claim')} citing what the run never saw", *lacking))


def _source(source: Source, claims: Sequence[tuple[int, Claim]]) -> Html:
    address: Html | str = source.address
    if source.address.lower().startswith(("http://", "https://")):
        address = tag("a", source.address, href=source.address, rel="noopener noreferrer nofollow")
    page = source.page[:PAGE_SHOWN]
    if len(source.page) > PAGE_SHOWN:
        page += " […]"
    passages = [tag("blockquote", text, class_="as-written", dir="auto") for text in (*source.snippets, page) if text]
    whole = card(
        one_line(source.title, 200) or source.address,
        note(address),
        *(_claim(number, claim) for number, claim in claims),
        folded(
            "The page, as it was read" if source.page else "What the search returned",
            *passages,
            unfolded=not claims and len(source.text) < 600,
        ),
        aside=source.date,
    )
    return tag("div", whole, id=f"source-{source.number}")


def _claim(number: int, claim: Claim) -> Html:
    quote = tag("blockquote", claim.quote, class_="as-written", dir="auto") if claim.quote else None
    reason = note(claim.reason) if claim.verdict != "supported" else None
    return tag("div", _verdict(claim), paragraph(claim.text), quote, reason, class_="finding", id=f"claim-{number}")


def _verdict(claim: Claim) -> Html:
    return badge(claim.verdict, TONES.get(claim.verdict, ""))
