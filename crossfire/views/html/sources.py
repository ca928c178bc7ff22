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
    meant, inserts = sources_meant(text, list(state.sources), {}), []
    for sentence in cited_sentences(text) if claims or meant else ():
        claim = claims[number - 1] if (number := numbers.get(sentence.text)) else Claim(text="")
        for citation in sentence.citations:
            source = meant.get(citation.cites[0].number)
            if target := f"#claim-{number}" if claim.source else source and f"#source-{source.number}":
                words = text[citation.start : citation.end].partition("](")[0].removesuffix("]") + "]"
                hover = f"“{claim.quote}”" if claim.quote else claim.reason or None
                link = tag("a", words, href=target, title=hover, class_=f"cite {TONES.get(claim.verdict, '')}")
                is_marked = claim.is_doubtful and citation == sentence.citations[-1]
                inserts.append(
                    (citation.start, citation.end, join(link, *((" ", _verdict(claim)) if is_marked else ())))
                )
    return prose(text, below=below, inserts=inserts)


def source_list(state: RunState) -> Html:
    """The user's files are listed only if the result cites something."""
    claims = list(enumerate(state.best.claims, 1)) if state.best else []
    sources = [
        source for source in state.sources if not source.document or any(c.source == source.label for _, c in claims)
    ]
    lacking = [claim for _, claim in claims if not claim.source]
    return join(
        *(_source(source, [entry for entry in claims if entry[1].source == source.label]) for source in sources),
        folded(
            f"{counted(len(lacking), 'claim')} citing what the run never saw",
            *(paragraph(each.text) for each in lacking),
        ),
    )


def _source(source: Source, claims: Sequence[tuple[int, Claim]]) -> Html:
    is_web = source.address.lower().startswith(("http://", "https://"))
    address = (
        tag("a", source.address, href=source.address, rel="noopener noreferrer nofollow") if is_web else source.address
    )
    page = source.page[:PAGE_SHOWN] + " […]" * (len(source.page) > PAGE_SHOWN)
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
    quote = claim.quote and tag("blockquote", claim.quote, class_="as-written", dir="auto")
    reason = note(claim.reason) if claim.verdict != "supported" else None
    return tag("div", _verdict(claim), paragraph(claim.text), quote, reason, class_="finding", id=f"claim-{number}")


def _verdict(claim: Claim) -> Html:
    return badge(claim.verdict, TONES.get(claim.verdict, ""))
