"""The sentences of a text that cite something, and the source that each citation means."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from crossfire.checks.citations import Citation, Cite, addresses_in, citations_in, linked_references, split_references
from crossfire.checks.facts import blanked
from crossfire.context.terms import terms
from crossfire.domain.sources import Source, page_of
from crossfire.text.sentences import SENTENCE_END

HEAD = 3000  # characters of a file in which its title and authors are sought

_BLOCK = re.compile(r"\n[ \t>]*+(?:\n|(?=[-*+] |\d{1,3}[.)] |#|\|))|^#.*+\n", re.MULTILINE)
_SENTENCE_END = re.compile(SENTENCE_END)
_QUOTED = re.compile(r'"[^"\n]{0,1000}(?=.")|“[^”\n]{0,1000}(?=.”)')
_MARKER = re.compile(r"[\s>#]*+(?:[-*+] |\d{1,3}[.)] )?\s*+")


class Sentence(NamedTuple):
    text: str
    words: str  # without its citations
    citations: tuple[Citation, ...]  # with their places in the whole text

    @property
    def cites(self) -> list[Cite]:
        return list(dict.fromkeys(cite for citation in self.citations for cite in citation.cites))


def cited_sentences(text: str) -> list[Sentence]:
    body = split_references(text)[0]
    plain = blanked(body, [match.span() for match in re.finditer(r"`[^`\n]*+`", body)])
    citations = list(citations_in(plain))
    masked = _QUOTED.sub(lambda quoted: re.sub("[.!?]", ",", quoted[0]), plain.replace("\0", "x"))
    masked = blanked(masked, [citation[:2] for citation in citations]).replace("\0", "\x01")
    found: list[Sentence] = []
    start, earlier = 0, 0
    for end in _sentence_ends(masked):
        own = []
        while citations and citations[0].start < end:
            own.append(citations.pop(0))
        has_words = re.search(r"[^\W_]", masked[start:end])
        if own:  # a citation that stands alone, as below a quotation, is for what comes before it
            first = ((marker := _MARKER.match(body, start if has_words else earlier)) and marker.end()) or 0
            words = blanked(body[first:end], [(each.start - first, each.end - first) for each in own]).replace("\0", "")
            found.append(Sentence(" ".join(body[first:end].split()).strip("| "), words.strip(), tuple(own)))
        start, earlier = end, start if has_words else earlier
    return found


def _sentence_ends(masked: str) -> list[int]:
    """A citation after a full stop belongs to the sentence before it, unless it starts a line."""
    ends = {match.end() for match in _BLOCK.finditer(masked)}
    for match in _SENTENCE_END.finditer(masked.replace("\x01", " ")):
        on_its_line = match[0].partition("\n")[0]
        ends.add(match.start() + len(on_its_line))
    return sorted(ends | {len(masked)})


def sources_meant(text: str, sources: Sequence[Source], texts: Mapping[str, str]) -> dict[int, Source]:
    """By the text's own numbers. Its list of references decides, and without an entry the number is the run's."""
    (body, listed), meant = split_references(text), {source.number: source for source in sources}
    for number, entry in (linked_references(body) | listed).items():
        own = meant.pop(number, None)
        if source := _named_in(entry, [*filter(None, [own]), *sources], texts):
            meant[number] = source
    return meant


def _named_in(entry: str, sources: Sequence[Source], texts: Mapping[str, str]) -> Source | None:
    pages, words = set(map(page_of, addresses_in(entry))), set(terms(entry))
    files = [source for source in sources if source.document]
    tests = [
        (source for source in sources if source.address and page_of(source.address) in pages),
        (source for source in files if source.document in entry),
        (source for source in files if source.document.rpartition("/")[2] in entry),
        (s for s in sources if not pages and len(s.title) > 8 and s.title.casefold() in entry.casefold()),
        (
            s
            for s in files
            if len(words) > 2 and len(words & set(terms(texts.get(s.document, "")[:HEAD]))) >= 0.6 * len(words)
        ),
    ]
    return next((source for test in tests for source in test), None)
